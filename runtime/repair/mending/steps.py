"""For a tactic that fails: do without it or one of its lemmas, or turn a rewrite round."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Mend, put, quoted
from refold.runtime.repair.pruning import Change

_IDLE = re.compile(r"(?i)made no progress|no goals")
_BACKWARDS = re.compile(r"(←|<-) *")
_AFTER_ITEM = re.compile(r"\s*,\s*")


def steps(command: Command, fault: Fault, *, is_name: bool) -> Iterator[Mend]:
    """`is_name`: the fault is a name that Lean does not know."""
    if not (found := command.step_at(fault.span)) or fault.message.startswith("unsolved goals"):
        return
    block, index = found
    step = block[index]
    if not command.is_proof(step):
        return
    for item in command.of_kind("simpLemma", "rwRule"):
        if step.holds(item.span) and item.span.meets(fault.span) and item.span.size >= fault.span.size:
            written = command.source(item.span)
            yield Mend([_without_item(command, item.span)], 2.4, f"dropped {quoted(written)}")
            if item.kind == "rwRule" and not is_name:
                turned = _BACKWARDS.sub("", written, count=1) if _BACKWARDS.match(written) else f"← {written}"
                yield Mend([put(item.span, turned)], 2, f"{quoted(written)} is now {quoted(turned)}")
    is_idle = bool(_IDLE.search(fault.message))
    if len(block) > 1:
        said = f"dropped {quoted(command.source(step))}"
        yield Mend(
            [_without_steps(command, block, index, index)], 1.5 if is_idle else 4, said, is_blunt=not is_idle
        )
    if index and index < len(block) - 1 and "no goals" in fault.message.lower():
        said = f"dropped {quoted(command.source(step))} and the steps after it"
        yield Mend([_without_steps(command, block, index, len(block) - 1)], 1.4, said)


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
