"""For a tactic that fails: do without it or one of its lemmas, or turn a rewrite round."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Mend, put, quoted
from refold.runtime.repair.mending.uses import is_about_a_name
from refold.runtime.repair.pruning import Change

_CLOSERS = ("rfl", "simp", "omega", "simp_all", "grind")
_IDLE = re.compile(r"(?i)made no progress|no goals")
_BACKWARDS = re.compile(r"(←|<-) *")
_THEN = re.compile(r"\s*<;>\s*")
_AFTER_ITEM = re.compile(r"\s*,\s*")


def steps(command: Command, fault: Fault, *, is_name: bool) -> Iterator[Mend]:
    """`is_name`: the fault is a name that Lean does not know."""
    is_unfinished = fault.message.startswith("unsolved goals")
    found = command.step_at(Span(fault.span.end - 1, fault.span.end) if is_unfinished else fault.span)
    if not found or not command.is_proof(step := found[0][found[1]]):
        return
    block, index = found
    if is_unfinished:
        yield from _continued(command, fault)
        return
    # Lean runs `simp` without a name that it does not know. If nothing else fails, any name would pass.
    is_spare = all(map(is_about_a_name, command.errors)) and fault.kind == "error"
    for item in command.of_kind("simpLemma", "rwRule"):
        if step.holds(item.span) and item.span.meets(fault.span) and item.span.size >= fault.span.size:
            written = command.source(item.span)
            cost = 2.4 if item.kind == "rwRule" else 1.05 if is_spare else 1.7
            yield Mend([_without_item(command, item.span)], cost, f"dropped {quoted(written)}")
            if item.kind == "rwRule" and not is_name:
                turned = _BACKWARDS.sub("", written, count=1) if _BACKWARDS.match(written) else f"← {written}"
                yield Mend([put(item.span, turned)], 2, f"{quoted(written)} is now {quoted(turned)}")
    if command.is_simple(step):
        yield from _respelled(command, step)
    is_idle = bool(_IDLE.search(fault.message))
    if is_idle and fault.span != step:
        yield from _idle_part(command, fault.span)
    if len(block) > 1:
        said = f"dropped {quoted(command.source(step))}"
        yield Mend(
            [_without_steps(command, block, index, index)], 1.5 if is_idle else 4, said, is_blunt=not is_idle
        )
    if index and index < len(block) - 1 and "no goals" in fault.message.lower():
        said = f"dropped {quoted(command.source(step))} and the steps after it"
        yield Mend([_without_steps(command, block, index, len(block) - 1)], 1.4, said)


def _idle_part(command: Command, part: Span) -> Iterator[Mend]:
    """For a tactic beside a `<;>` that has nothing to do, on every goal or on some."""
    said = quoted(command.source(part))
    before, after = command.text[command.start : part.start].rstrip(), _THEN.match(command.text, part.end)
    if before.endswith("<;>"):
        start = command.start + len(before.removesuffix("<;>").rstrip())
        yield Mend([Change(start, part.end)], 1.3, f"dropped {said}")
        forgiving = f"(try {command.source(part)})" if after else f"try {command.source(part)}"
        yield Mend([put(part, forgiving)], 1.45, f"{said} may now do nothing")
    elif after:
        yield Mend([Change(part.start, after.end())], 1.3, f"dropped {said}")


def _respelled(command: Command, step: Span) -> Iterator[Mend]:
    """Under a more forgiving tactic."""
    written = command.source(step)
    for pattern, replacement in TABLES.respellings:
        if "\\n" not in replacement and (new := re.sub(pattern, replacement, written, count=1)) != written:
            yield Mend([put(step, new)], 3.2, f"{quoted(written)} is now {quoted(new)}")


def _continued(command: Command, fault: Fault) -> Iterator[Mend]:
    """For a block that leaves goals: a stronger last step, or one more."""
    blocks = [each for each in command.of_kind("tacticSeq1Indented") if fault.span.holds(each.span)]
    if not (block := max(blocks, key=lambda each: each.span.size, default=None)):
        return
    last, first = block.parts[-1], block.parts[0]
    line = command.text.rfind("\n", 0, first.start) + 1
    is_inline = "\n" not in command.source(block.span) and command.text[line : first.start].strip(" ·")
    gap = "; " if is_inline else command.line_break(first.start)
    for rank, closer in enumerate(_CLOSERS):
        yield Mend([Change(last.end, last.end, gap + closer)], 3 + 0.15 * rank, f"added {quoted(closer)}")
    yield from _respelled(command, last)


def _without_item(command: Command, item: Span) -> Change:
    if following := _AFTER_ITEM.match(command.text, item.end):
        return Change(item.start, following.end())
    before = command.text[command.start : item.start].rstrip()
    if before.endswith("[") and command.text.startswith("]", item.end):
        return Change(command.start + len(before[:-1].rstrip()), item.end + 1)
    return Change(command.start + len(before.removesuffix(",")), item.end)


def _without_steps(command: Command, block: Sequence[Span], first: int, last: int) -> Change:
    """Comments around them stay."""
    if first:
        gap = command.text[block[first - 1].end : block[first].start]
        return Change(block[first - 1].end + len(gap.rstrip("; \r\n")), block[last].end)
    gap = command.text[block[last].end : block[last + 1].start]
    return Change(block[0].start, block[last + 1].start - len(gap.lstrip("; \r\n")))
