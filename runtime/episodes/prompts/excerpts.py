"""The parts of a long file that bear on the proofs to repair."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from refold.events.checks import Check, Task
from refold.runtime.episodes.prompts.base import Sizes
from refold.runtime.episodes.prompts.messages import clip
from refold.runtime.episodes.prompts.scopes import Span, scope_lines
from refold.runtime.episodes.prompts.targets import declarations_of
from refold.runtime.episodes.prompts.wording import wording
from refold.runtime.verifiers.base import Declaration

NEIGHBOURS = 4
RELATED_STATEMENTS = 60
MARKER_CHARS = 40  # the most that saying what is left out takes
LEMMAS = ("theorem", "lemma", "method")  # whose statement is all that a user of them needs

_WORD = re.compile(r"[^\W\d][\w'?!]*")


def shown_file(task: Task, targets: Sequence[Declaration], check: Check, sizes: Sizes) -> str:
    """The targets and the definitions in their statements, then as much else as fits, by relevance.

    Lean can use nothing that comes after the targets, so that is never shown.
    """
    text = task.text
    if not targets:
        return text if len(text) <= sizes.file else _around_first_error(text, check, sizes.file)
    end = targets[-1].end
    if task.language == "lean" and text[end:].strip():
        text = text[:end]
    own = sum(target.end - target.start for target in targets)
    if len(text) <= min(own + sizes.excerpt, sizes.file):
        return text
    chosen = {(target.start, target.end) for target in targets}
    used = MARKER_CHARS + own + len(chosen) * MARKER_CHARS
    usual = min(used + sizes.excerpt, sizes.file)
    for (start, end), is_needed in _context(task, check, targets):
        size = end - start + MARKER_CHARS
        if (start, end) not in chosen and used + size <= (sizes.file if is_needed else usual):
            chosen.add((start, end))
            used += size
    return clip(_joined(text, chosen, wording(task.language)["comment"]), sizes.file)


def _context(task: Task, check: Check, targets: Sequence[Declaration]) -> Iterator[tuple[Span, bool]]:
    """Spans in order of relevance, each with whether the statement cannot be understood without it."""
    text, declarations = task.text, declarations_of(task)
    others = [declaration for declaration in declarations if declaration not in targets]
    earlier = [declaration for declaration in others if declaration.end <= targets[-1].start]
    usable = earlier if task.language == "lean" else others
    statement = _words(*(text[target.start : target.body] for target in targets))
    proof = _words(*(text[target.body : target.end] for target in targets))
    errors = _words(*(part for found in check.diagnostics for part in (found.message, *found.goals)))
    definitions = _named(usable, statement)
    underlying = _words(*(text[slice(*_essence(definition))] for definition in definitions))

    yield from ((span, False) for span in scope_lines(task.language, text, declarations, targets))
    yield from ((_essence(each), each.kind not in LEMMAS) for each in definitions)
    helpful = chain(
        map(_essence, _named(usable, (proof | errors) - statement)),
        ((near.start, near.end) for near in reversed(earlier[-NEIGHBOURS:])),
        map(_essence, _named(usable, underlying - statement - proof - errors)),
        map(_essence, _related(text, usable, statement)),
    )
    yield from ((span, False) for span in helpful)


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


def _joined(text: str, spans: set[Span], comment: str) -> str:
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
