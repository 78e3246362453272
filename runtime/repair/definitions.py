"""A hole in a Lean definition may stand for data, which no check could tell right from wrong."""

from refold.events.checks import Check, Limits, Stage, Task
from refold.runtime.repair.pruning import Change, changed
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.lean.data import ANY_PROOF
from refold.runtime.verifiers.lean.definitions import holes
from refold.runtime.verifiers.lean.outline import CLAUSES, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.tokens import words

_ANYTHING = "(by sorry)"
_ANY_PROOF = f"(by {ANY_PROOF})"


async def why_not_to_repair(task: Task, checker: Checker, limits: Limits) -> str:
    """Why a required definition must be left to its author. Empty if only proofs are at stake."""
    commands = outline(task.text) if task.language == "lean" else ()
    definitions = [each for each in commands if each.name in task.required and each.kind not in THEOREMS]
    if not definitions:
        return ""
    as_anything = await checker.check(task, _filled(task.text, definitions, _ANYTHING), limits)
    as_proofs = await checker.check(task, _filled(task.text, definitions, _ANY_PROOF), limits)
    if as_proofs.stage in (Stage.UNCHECKED, Stage.SYNTAX):
        return "refold cannot tell its proofs from its data, which a repair must not change"
    if as_proofs.errors > as_anything.errors:
        return "a `sorry` or `by` block in it stands for a value, not a proof, and any value would verify"
    has_theorems = len(definitions) < len(task.required)
    if not has_theorems and (error := _fixed_error(definitions, as_anything)):
        return (
            "its error lies outside its `by` blocks, and the rest of a definition may not change. "
            f"If a proof term is at fault, put `sorry` in its place: {error}"
        )
    return ""


def _filled(text: str, definitions: list[Command], filling: str) -> str:
    spans = (hole for command in definitions for hole in holes(command))
    return changed(text, [Change(hole[0].start, hole[-1].end, filling) for hole in spans])


def _fixed_error(definitions: list[Command], blanked: Check) -> str:
    """An error that neither a hole nor a termination clause can be to blame for."""
    if any((CLAUSES - {"where"}).intersection(words(command.tokens)) for command in definitions):
        return ""
    errors = (each.message.partition("\n")[0] for each in blanked.diagnostics if each.severity == "error")
    return next((error for error in errors if "termination" not in error), "")
