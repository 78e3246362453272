"""The lines between declarations that set the scene for one: imports, open namespaces, variables."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.verifiers.base import Declaration

Span = tuple[int, int]

HEADER_CHARS = 2_000

# A command with its indented continuation lines.
_LEAN_COMMAND = re.compile(
    r"^(?:@\[\w+\] )?(?:(?:public|private|meta|noncomputable|local|scoped) )*"
    r"(module|prelude|import|open|namespace|section|mutual|end|variable|universe|include|omit|set_option"
    r"|attribute|notation|infix[lr]?|prefix|postfix)\b.*(?:\n[ \t]+\S.*)*",
    re.MULTILINE,
)
_DAFNY_LINE = re.compile(
    r"^[ \t]*+(?:(?:abstract |ghost )?(?:include|import|module|class|trait|var|const)\b|[{}]).*", re.MULTILINE
)


def scope_lines(
    language: str, text: str, declarations: Sequence[Declaration], targets: Sequence[Declaration]
) -> list[Span]:
    gaps = _gaps(declarations, targets[-1].start)
    if language == "lean":
        commands = (found for gap in gaps for found in _LEAN_COMMAND.finditer(text, *gap))
        return _still_in_force(commands, targets[0].start)
    if language == "dafny":
        return [found.span() for gap in gaps for found in _DAFNY_LINE.finditer(text, *gap)]
    return [(0, min(declarations[0].start, HEADER_CHARS))]


def _gaps(declarations: Sequence[Declaration], stop: int) -> Iterator[Span]:
    position = 0
    for declaration in declarations:
        if position < declaration.start <= stop:
            yield position, declaration.start
        position = max(position, declaration.end)


def _still_in_force(commands: Iterator[re.Match[str]], first_target: int) -> list[Span]:
    """Leave out every section that ends before the first target."""
    spans: list[Span] = []
    opened: list[int] = []
    for command in commands:
        if command[1] in ("namespace", "section", "mutual"):
            opened.append(len(spans))
        if command[1] == "end" and opened and command.start() < first_target:
            del spans[opened.pop() :]
        elif not command[0].rstrip().endswith(" in"):
            spans.append(command.span())
    return spans
