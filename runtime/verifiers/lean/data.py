"""Whether what a candidate changed in a definition was a proof. Only Lean can tell one from data."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from refold.events.checks import Check, Stage
from refold.runtime.verifiers.lean.baseline import Subject
from refold.runtime.verifiers.lean.definitions import Bodies, Part, new_clauses
from refold.runtime.verifiers.lean.edit import Edit
from refold.runtime.verifiers.lean.integrity import compare, title
from refold.runtime.verifiers.lean.report import Question
from refold.runtime.verifiers.lean.shadowing import names_in_scope
from refold.runtime.verifiers.lean.text.outline import THEOREMS, outline
from refold.runtime.verifiers.lean.text.tokens import Lines
from refold.runtime.verifiers.lean.verdict import Findings

# A goal whose sort is still open could be data too. A decision is data, but all of one claim are equal.
ANY_PROOF = (
    "first | ((fail_if_success exact (sorry : (_ : Type _))); exact (sorry : (_ : Prop)))"
    " | ((repeat intro _); exact (sorry : Decidable _))"
)
# What is put in a part's place. A part that proves `False` is never reached, so it may be data.
_STAND_INS = {
    "body": ":= by {any}",
    "term": "(by {any} | exact False.elim ({part}))",
    "tactics": "(first | (all_goals {any}) | ((all_goals exfalso); ({part})))",
    "unit": "({part})",
}


async def with_data_kept(subject: Subject, findings: Findings, check: Check) -> Check:
    """The check, rejected if its proofs hold and a required definition has come to mean something else."""
    edit = findings.edit
    if check.stage < Stage.CONTEXT:
        return check
    for index, command in edit.required.items():
        if command.kind not in THEOREMS and (offset := await _first_change(subject, edit, index)) is not None:
            line, _ = Lines(edit.text).place(offset)
            reason = f"line {line}: changes {title(command)} outside its proofs and placeholders"
            return replace(check, verdict="rejected", stage=Stage.GOALS, reasons=(reason,), axioms=())
    return check


async def _first_change(subject: Subject, edit: Edit, index: int) -> int | None:
    old, new = outline(edit.source)[index], edit.required[index]
    holds = partial(_holds, subject, edit, index)
    if (clauses := new_clauses(old, new)) and not await holds(clauses):
        return clauses[0].start
    bodies = Bodies(old, new, names_in_scope(edit, new))
    # Where only placeholders were filled, Lean need not be asked.
    change = await bodies.first_change(_never_holds) and await bodies.first_change(holds)
    return change.start if change else None


async def _never_holds(_: Sequence[Part]) -> bool:
    return False


async def _holds(subject: Subject, edit: Edit, index: int, parts: Sequence[Part]) -> bool:
    """Whether the definition still elaborates with a stand-in for each part."""
    text, lines = edit.text, Lines(edit.text)
    for part in reversed(parts):
        _, column = lines.place(part.start)
        in_its_column = "\n" + " " * column + text[part.start : part.end]
        stand_in = _STAND_INS[part.kind].format(any=ANY_PROOF, part=in_its_column)
        text = text[: part.start] + stand_in + text[part.end :]
    trial = compare(edit.source, list(edit.required), text)
    if trial.violations:
        return False
    report = await subject.engine.ask(Question(subject.setting, trial, subject.limits, whole=False))
    return Findings(trial, report).elaborates(index)
