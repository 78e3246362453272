"""From what Lean's processes reported to a `Check`. Only an audit's report can make one `solved`."""

from collections.abc import Sequence

from msgspec.structs import replace

from refold.events.checks import Check, Diagnostic, Stage
from refold.runtime.verifiers.lean.messages import Note, Report

MAX_DIAGNOSTICS = 100
MAX_MESSAGE_CHARACTERS = 20_000
OUT_OF_TIME = "ran out of time"


def refused(*reasons: str) -> Check:
    return Check("rejected", Stage.UNCHECKED, tuple(dict.fromkeys(reasons)))


def unfinished(report: Report) -> Check | None:
    if report.crash or report.bad_imports:
        return Check("failed", Stage.UNCHECKED, (report.crash or report.bad_imports,))
    if report.work.timed_out:
        return Check("timeout", Stage.UNCHECKED, ("the check ran out of time",))
    return None


def fault_in(report: Report) -> Check | None:
    """What is wrong with the commands that the candidate may write, if anything is."""
    if check := unfinished(report):
        return check
    work, notes = report.work, _notes(report)
    errors = [note for note in notes if note.severity == "error"]
    placeholders = len(work.placeholders) or int(work.unproved and not errors)
    if not errors and not placeholders:
        return None
    if any(note.is_syntax for note in errors):
        stage = Stage.SYNTAX
    else:
        stage = (
            Stage.GOALS if all(note.message.startswith("unsolved goals") for note in errors) else Stage.ERRORS
        )
    shown = diagnostics(sorted([*notes, *work.placeholders], key=lambda note: (note.line, note.column)))
    reasons = [f"Lean reports {len(errors)} error{'s' * (len(errors) > 1)}"] if errors else []
    return Check(
        "rejected" if placeholders else "failed",
        stage,
        ("leaves a placeholder", *reasons) if placeholders else tuple(reasons),
        shown,
        errors=len(errors),
        placeholders=placeholders,
        open_goals=sum(len(each.goals) for each in shown),
        effort=work.effort,
        only_placeholders=bool(placeholders),
    )


def decided(attempt: Report, audit: Report) -> Check:
    """For a candidate with no fault of its own."""
    check = Check("solved", Stage.VERIFIED, (), diagnostics(_notes(attempt)), effort=attempt.work.effort)
    if stopped := unfinished(audit):
        return stopped
    if audit.objections:
        return replace(check, verdict="rejected", stage=Stage.GOALS, reasons=audit.objections)
    return broken_by(check, attempt.elsewhere) or replace(check, axioms=tuple(sorted(audit.axioms)))


def broken_by(check: Check, errors: Sequence[Note]) -> Check | None:
    """A proof that holds, if it brings new errors to the rest of its file."""
    if not errors:
        return None
    if any(note.message == OUT_OF_TIME for note in errors):
        return Check("timeout", Stage.UNCHECKED, ("the rest of the file ran out of time",))
    reasons = (f"the proof holds, but breaks the rest of the file at line {errors[0].line}",)
    shown = (*check.diagnostics, *diagnostics(errors))[:MAX_DIAGNOSTICS]
    return Check("failed", Stage.CONTEXT, reasons, shown, errors=len(errors), effort=check.effort)


def diagnostics(notes: Sequence[Note]) -> tuple[Diagnostic, ...]:
    return tuple(map(_diagnostic, notes[:MAX_DIAGNOSTICS]))


def _notes(report: Report) -> Sequence[Note]:
    """After a syntax error the other messages mean little."""
    return [note for note in report.work.notes if note.is_syntax][:1] or report.work.notes


def _diagnostic(note: Note) -> Diagnostic:
    message = note.message[:MAX_MESSAGE_CHARACTERS]
    blocks = message.removeprefix("unsolved goals\n").split("\n\n") if note.severity == "error" else ()
    goals = tuple(goal[:MAX_MESSAGE_CHARACTERS] for goal in note.goals or (b for b in blocks if "⊢" in b))
    return Diagnostic(note.severity, note.line, note.column, message, note.end_line, note.end_column, goals)
