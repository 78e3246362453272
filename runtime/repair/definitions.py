"""A `sorry` in a Lean definition may stand for data, which no check could tell right from wrong."""

from refold.events.checks import Task
from refold.runtime.models.tactics.lean.blocks import read_blocks, steps_of
from refold.runtime.repair.pruning import Change, changed
from refold.runtime.verifiers.lean.outline import THEOREMS, outline
from refold.runtime.verifiers.lean.screening import placeholders

_ANY_PROOF = "(sorry : (_ : Prop))"


def with_holes_as_proofs(task: Task) -> str:
    """The task's text, changed so that a placeholder in a required definition fails unless it is a proof."""
    changes = []
    for command in outline(task.text) if task.language == "lean" else ():
        if command.name in task.required and command.kind not in THEOREMS:
            body = command.tokens[command.body :]
            tactics = {
                step.start for step in steps_of(read_blocks(task.text, body)) if not step.block.is_term
            }
            for hole in placeholders(body):
                changes.append(Change(hole.start, hole.end, "exact " * (hole.start in tactics) + _ANY_PROOF))
    return changed(task.text, changes)
