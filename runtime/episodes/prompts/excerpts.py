"""The parts of a long file that bear on the proofs to repair."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from refold.events.checks import Check, Task
from refold.runtime.episodes.prompts.messages import clip
from refold.runtime.episodes.prompts.scopes import Span, scope_lines
from refold.runtime.episodes.prompts.templates import wording
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.languages import language

NEIGHBOURS = 4
RELATED_STATEMENTS = 40
MARKER_CHARS = 40  # the most that saying what is left out takes
LEMMAS = ("theorem", "lemma", "method")  # whose statement is all that a user of them needs

_WORD = re.compile(r"[^\W\d][\w'?!]*")


def excerpts(task: Task, text: str, check: Check, room: int) -> str:
    """At most `room` characters: the required declarations, then the rest in order of relevance."""
    declarations = language(task.language).syntax.declarations(text)
    targets = [declaration for declaration in declarations if declaration.name in task.required]
    if not targets:
        return _around_first_error(text, check, room)
    chosen = [(target.start, target.end) for target in targets]
    left = room - MARKER_CHARS - sum(end - start + MARKER_CHARS for start, end in chosen)
    for start, end in _context(task.language, text, check, declarations, targets):
        if (size := end - start + MARKER_CHARS) <= left:
            chosen.append((start, end))
            left -= size
    return clip(_joined(text, chosen, wording(task.language)["comment"]), room)


def _context(
    language: str, text: str, check: Check, declarations: Sequence[Declaration], targets: list[Declaration]
) -> Iterator[Span]:
    yield from scope_lines(language, text, declarations, targets)
    others = [declaration for declaration in declarations if declaration not in targets]
    earlier = [declaration for declaration in others if declaration.end <= targets[-1].start]
    usable = earlier if language == "lean" else others
    statement = _words(*(text[target.start : target.body] for target in targets))
    proof = _words(*(text[target.body : target.end] for target in targets))
    errors = _words(*(part for found in check.diagnostics for part in (found.message, *found.goals)))

    definitions = _named(usable, statement)
    yield from map(_essence, definitions)
    yield from map(_essence, _named(usable, (proof | errors) - statement))
    yield from ((near.start, near.end) for near in reversed(earlier[-NEIGHBOURS:]))
    underlying = _words(*(text[slice(*_essence(definition))] for definition in definitions))
    yield from map(_essence, _named(usable, underlying - statement - proof - errors))
    yield from map(_essence, _related(text, usable, statement))


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def _named(declarations: list[Declaration], words: set[str]) -> list[Declaration]:
    """Nearest the end first, as the likeliest meaning of a name that several namespaces use."""
    return [found for found in reversed(declarations) if found.name.rpartition(".")[2] in words]


def _related(text: str, declarations: list[Declaration], words: set[str]) -> list[Declaration]:
    """The lemmas whose statements share the most words with ours, a rare word counting for more."""
    lemmas = [found for found in reversed(declarations) if found.kind in LEMMAS]
    shared = {lemma: sorted(_words(text[lemma.start : lemma.body]) & words) for lemma in lemmas}
    uses = Counter(word for common in shared.values() for word in common)
    lemmas.sort(key=lambda lemma: -sum(1 / uses[word] for word in shared[lemma]))
    return lemmas[:RELATED_STATEMENTS]


def _essence(declaration: Declaration) -> Span:
    return declaration.start, declaration.body if declaration.kind in LEMMAS else declaration.end


def _joined(text: str, spans: list[Span], comment: str) -> str:
    """The spans in file order, with a comment for each gap."""
    parts = []
    position, line = 0, 1
    for start, end in [*sorted(spans), (len(text), len(text))]:
        gap = text[position:start]
        if gap.strip():
            last = line + gap.rstrip().count("\n")
            indent = gap[len(gap.rstrip(" \t")) :][:8]
            parts.append(f"\n{comment} … left out, to line {last}\n{indent}")
        elif gap:
            parts.append(gap[-MARKER_CHARS:])
        parts.append(text[max(start, position) : end])
        line += text.count("\n", position, end)
        position = max(position, end)
    return "".join(parts).lstrip("\n")


def _around_first_error(text: str, check: Check, room: int) -> str:
    line = next((found.line for found in check.diagnostics if found.severity == "error"), 1)
    offset = len(text) - len(text.split("\n", max(line - 1, 0))[-1])
    start = max(offset - room // 2, 0)
    return text[start : start + room]
