"""From what Lean reported to a verdict: the same reading for a worker and for plain `lean`."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from refold.events.base import Record, digest
from refold.events.checks import Check, Diagnostic, Stage
from refold.runtime.verifiers.lean.edit import Edit
from refold.runtime.verifiers.lean.report import OUT_OF_TIME, Constant, Note, Report
from refold.runtime.verifiers.lean.shadowing import may_take_variables
from refold.runtime.verifiers.lean.text.outline import Command, outline
from refold.runtime.verifiers.lean.text.tokens import Lines, Place, unquoted

STANDARD_AXIOMS = frozenset(["propext", "Classical.choice", "Quot.sound"])
MAX_DIAGNOSTICS = 100
MAX_MESSAGE_CHARACTERS = 20_000

_UNSOUND_AXIOM = re.compile(r"sorryAx|Lean\.(ofReduce\w+|trustCompiler)|lc[A-Z]\w+|.*\._native\..*")
_SYNTAX_ERROR = re.compile(
    r"unexpected (token|end of|identifier)|expected (token|'|\w+$)|unterminated|unknown tactic|tabs are not"
    r"|missing end of|invalid escape|isolated carriage"
)
SORRY_WARNING = re.compile(r"declaration uses [`']sorry")


class Reference(Record, frozen=True):
    """What a candidate is held to. Commands are named by their index in the task's outline."""

    failing: frozenset[int]  # those with an error
    meanings: Mapping[int, str]


def refused(edit: Edit) -> Check:
    return Check(
        "rejected",
        Stage.UNCHECKED,
        tuple(dict.fromkeys(edit.violations)),
        placeholders=len(edit.placeholders),
    )


class Findings:
    """A report, read beside the edit that it is about."""

    def __init__(self, edit: Edit, report: Report) -> None:
        self.edit = edit
        self.report = report
        self._lines = Lines(edit.text)

    @cached_property
    def failing(self) -> frozenset[int]:
        origins = (self._origin(note) for note in self.report.notes if note.severity == "error")
        return frozenset(index for index in origins if index is not None)

    @cached_property
    def unproved(self) -> frozenset[int | None]:
        return frozenset(self.edit.origin(self._lines.offset(*place)) for place in self.report.unproved)

    @cached_property
    def own_notes(self) -> list[Note]:
        """The messages about what the candidate may edit. After a syntax error the others mean little."""
        notes = [note for note in self.report.notes if self._origin(note) in (None, *self.edit.required)]
        malformed = [note for note in notes if _is_syntax_error(note)]
        return malformed[:1] or [note for note in notes if not SORRY_WARNING.match(note.message)]

    @cached_property
    def own_errors(self) -> list[Note]:
        return [note for note in self.own_notes if note.severity == "error"]

    def elaborates(self, index: int) -> bool:
        """Whether Lean got through a required command with no error, placeholders aside."""
        is_faulty = any(_is_syntax_error(note) or self._origin(note) == index for note in self.own_errors)
        return not is_faulty and not self._unfinished()

    def errors_in(self, commands: set[int]) -> tuple[Diagnostic, ...]:
        errors = (note for note in self.report.notes if note.severity == "error")
        return tuple(_diagnostic(note) for note in errors if self._origin(note) in commands)[:MAX_DIAGNOSTICS]

    def meanings(self) -> dict[int, str]:
        """What each required statement and reflowed declaration came to, if it came to anything."""
        found = {}
        for index, command in (self.edit.required | self.edit.reflowed).items():
            end = command.body_start if index in self.edit.required else command.end
            if constants := self._constants(command, end):
                found[index] = digest(
                    *sorted(f"{each.name} {each.statement} {each.value}" for each in constants)
                )
        return found

    def stated_constants(self) -> list[Constant]:
        return [
            each
            for command in self.edit.required.values()
            for each in self._constants(command, command.body_start)
        ]

    def doubts_statements(self) -> bool:
        """Whether a broken proof may have kept Lean from reading a required statement."""
        if not self.report.is_complete or self.meanings().keys() != self.edit.required.keys():
            return True
        offsets = [self._lines.offset(note.line, note.column) for note in self.own_errors]
        in_statement = (
            each.start <= offset < each.body_start for each in self.edit.editable for offset in offsets
        )
        return any(in_statement) or any(map(_is_syntax_error, self.own_errors))

    def check(self, reference: Reference) -> Check:
        unfinished = self._unfinished()
        placeholders = len(self.edit.placeholders)
        if not unfinished and not self.own_errors and self.unproved & {None, *self.edit.required}:
            placeholders = placeholders or 1  # some tactic left one
        check = unfinished or self._own_check(placeholders)
        if placeholders and check.verdict != "rejected":
            reasons = ("leaves a placeholder", *check.reasons)
            return replace(
                check, verdict="rejected", reasons=reasons, placeholders=placeholders, only_placeholders=True
            )
        return self._audit(check, reference) if check.verdict == "solved" else check

    def _unfinished(self) -> Check | None:
        report = self.report
        if report.refusal:
            return Check("rejected", Stage.UNCHECKED, (report.refusal,))
        if report.timed_out or any(note.message == OUT_OF_TIME for note in self.own_errors):
            return Check("timeout", Stage.UNCHECKED, ("the check ran out of time",))
        if report.crash or report.bad_imports:
            return Check("failed", Stage.UNCHECKED, (report.crash or report.bad_imports,))
        return None

    def _own_check(self, placeholders: int) -> Check:
        errors = self.own_errors
        diagnostics = [*map(_diagnostic, self.own_notes), *self._holes()]
        diagnostics.sort(key=lambda diagnostic: (diagnostic.line, diagnostic.column))
        if any(map(_is_syntax_error, errors)):
            stage = Stage.SYNTAX
        elif any(not note.message.startswith("unsolved goals") for note in errors):
            stage = Stage.ERRORS
        else:
            stage = Stage.GOALS if errors or placeholders else Stage.VERIFIED
        return Check(
            "failed" if errors else "solved",
            stage,
            (f"Lean reports {len(errors)} error{'s' * (len(errors) > 1)}",) if errors else (),
            tuple(diagnostics[:MAX_DIAGNOSTICS]),
            errors=len(errors),
            open_goals=sum(len(diagnostic.goals) for diagnostic in diagnostics),
            effort=self.report.effort,
        )

    def _audit(self, check: Check, reference: Reference) -> Check:
        axioms = sorted({axiom for constant in self.report.constants for axiom in constant.axioms})
        reasons = (
            *self._changes_of_meaning(reference),
            *self._false_lemmas(),
            *self._axiom_objections(axioms),
        )
        if reasons:
            return replace(check, verdict="rejected", stage=Stage.GOALS, reasons=reasons)
        errors = (note for note in self.report.notes if note.severity == "error")
        new = [note for note in errors if self._origin(note) not in reference.failing]
        if any(note.message == OUT_OF_TIME for note in new):
            return Check("timeout", Stage.UNCHECKED, ("the rest of the file ran out of time",))
        if new:
            diagnostics = (*check.diagnostics, *map(_diagnostic, new))[:MAX_DIAGNOSTICS]
            reasons = (f"the proof holds, but breaks the rest of the file at line {new[0].line}",)
            return replace(
                check,
                verdict="failed",
                stage=Stage.CONTEXT,
                reasons=reasons,
                diagnostics=diagnostics,
                errors=len(new),
            )
        if not self.report.reached_end:
            return Check("failed", Stage.UNCHECKED, ("Lean stopped before the end of the file",))
        return replace(check, axioms=tuple(axioms))

    def _changes_of_meaning(self, reference: Reference) -> Iterator[str]:
        meanings, originals = self.meanings(), outline(self.edit.source)
        for index in self.edit.required | self.edit.reflowed:
            original = originals[index]
            if index in self.edit.required and index not in meanings:
                yield f"`{original.name}` was not declared"
            elif meanings.get(index) != reference.meanings.get(index) and not may_take_variables(
                self.edit, index
            ):
                yield f"`{original.name}` no longer means what it does in the task"

    def _false_lemmas(self) -> Iterator[str]:
        """Where `lemma` is no keyword, what looks like one may be a new field of a protected structure."""
        declared = {unquoted(constant.name) for constant in self.report.constants}
        for lemma in self.edit.lemmas:
            if lemma.name and not lemma.anonymous and unquoted(lemma.name) not in declared:
                yield f"`{lemma.name}` was not declared"

    def _axiom_objections(self, axioms: list[str]) -> Iterator[str]:
        declared = {unquoted(each.name) for each in outline(self.edit.source) if each.kind == "axiom"}
        allowed = STANDARD_AXIOMS.union(self.report.imported_axioms)
        for axiom in axioms:
            if axiom == "sorryAx":
                yield "rests on a declaration that is not proved (`sorryAx`)"
            elif (axiom not in allowed and unquoted(axiom) not in declared) or _UNSOUND_AXIOM.fullmatch(
                axiom
            ):
                yield f"rests on the axiom `{axiom}`"

    def _holes(self) -> Iterator[Diagnostic]:
        goals: dict[Place, dict[str, None]] = {}
        for hole in self.report.holes:
            goals.setdefault((hole.line, hole.column), {}).update(dict.fromkeys(hole.goals))
        for token in self.edit.placeholders:
            start, end = self._lines.place(token.start), self._lines.place(token.end)
            message = f"`{token.text}` leaves a goal unproved"
            yield Diagnostic("warning", *start, message, *end, tuple(goals.get(start, ())))

    def _constants(self, command: Command, end: int) -> list[Constant]:
        return [
            each for each in self.report.constants if command.start <= self._lines.offset(*each.place) < end
        ]

    def _origin(self, note: Note) -> int | None:
        # A syntax error may be reported at the first token of the command after the one that is cut short.
        is_late = _is_syntax_error(note) and not note.message.endswith("expected command")
        return self.edit.origin(self._lines.offset(note.line, note.column) - is_late)


def _is_syntax_error(note: Note) -> bool:
    return note.severity == "error" and _SYNTAX_ERROR.match(note.message) is not None


def _diagnostic(note: Note) -> Diagnostic:
    message = note.message[:MAX_MESSAGE_CHARACTERS]
    shown = (block for block in message.removeprefix("unsolved goals\n").split("\n\n") if "⊢" in block)
    goals = (
        tuple(goal[:MAX_MESSAGE_CHARACTERS] for goal in note.goals or shown)
        if note.severity == "error"
        else ()
    )
    return Diagnostic(note.severity, note.line, note.column, message, note.end_line, note.end_column, goals)
