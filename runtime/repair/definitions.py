"""A hole in a Lean definition may stand for data, which no check could tell right from wrong."""

from collections.abc import Callable, Sequence

from refold.events.checks import Check, Limits, Stage, Task
from refold.runtime.repair.pruning import Change, changed
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.lean.data import ANY_PROOF
from refold.runtime.verifiers.lean.definitions import holes
from refold.runtime.verifiers.lean.text.extents import argument_at, term_around
from refold.runtime.verifiers.lean.text.outline import TERMINATION, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import Lines, Token, words

_ANYTHING = "(by sorry)"
_ANY_PROOF = f"(by {ANY_PROOF})"
_CANNOT_TELL = "refold cannot tell its proofs from its data, which a repair must not change"

Gap = Sequence[Token]


async def why_not_to_repair(task: Task, broken: Check, checker: Checker, limits: Limits) -> str:
    """Why a required definition must be left to its author. Empty if only proofs are at stake."""
    commands = outline(task.text) if task.language == "lean" else ()
    definitions = [each for each in commands if each.name in task.required and each.kind not in THEOREMS]
    if not definitions:
        return ""
    around = _gaps(task.text, definitions, broken, term_around)
    reason = await _objection(task, definitions, broken, around, checker, limits)
    # In `xs.head h` the whole is a value, and the argument at fault is a proof.
    within = _gaps(task.text, definitions, broken, lambda *place: argument_at(*place) or term_around(*place))
    if not reason or within == around:
        return reason
    return reason if await _objection(task, definitions, broken, within, checker, limits) else ""


async def _objection(
    task: Task, definitions: list[Command], broken: Check, gaps: list[Gap], checker: Checker, limits: Limits
) -> str:
    as_anything = await checker.check(task, _filled(task.text, gaps, _ANYTHING), limits)
    as_proofs = await checker.check(task, _filled(task.text, gaps, _ANY_PROOF), limits)
    if as_proofs.stage in (Stage.UNCHECKED, Stage.SYNTAX):
        return _CANNOT_TELL
    if as_proofs.errors > as_anything.errors:
        return "a `sorry`, `by` block or broken term in it stands for a value, and any value would verify"
    has_theorems = len(definitions) < len(task.required)
    if has_theorems or not (error := _fixed_error(definitions, as_anything)):
        return ""
    if not any(each.message.startswith(error) for each in broken.diagnostics):  # a filling caused it
        return _CANNOT_TELL
    return f"its error lies outside its proofs, and the rest of a definition may not change: {error}"


def _gaps(
    text: str, definitions: list[Command], broken: Check, term_at: Callable[[Command, int], Gap]
) -> list[Gap]:
    """Their `by` blocks and placeholders, and the terms outside those in which Lean finds an error."""
    found, lines = [hole for command in definitions for hole in holes(command)], Lines(text)
    errors = (lines.offset(each.line, each.column) for each in broken.diagnostics if each.severity == "error")
    outside = [at for at in errors if not any(hole[0].start <= at < hole[-1].end for hole in found)]
    return found + list(filter(None, (term_at(command, at) for command in definitions for at in outside)))


def _filled(text: str, gaps: list[Gap], filling: str) -> str:
    return changed(text, [Change(gap[0].start, gap[-1].end, filling) for gap in gaps])


def _fixed_error(definitions: list[Command], blanked: Check) -> str:
    """An error that neither a hole nor a termination clause can be to blame for."""
    if any(TERMINATION.intersection(words(command.tokens)) for command in definitions):
        return ""
    errors = (each.message.partition("\n")[0] for each in blanked.diagnostics if each.severity == "error")
    return next((error for error in errors if "termination" not in error), "")
