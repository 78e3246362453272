"""From Dafny's findings to a check."""

from collections.abc import Collection, Sequence
from typing import Literal

from refold.events.checks import Check, Diagnostic, Stage, Verdict
from refold.runtime.verifiers.dafny.assumptions import is_trusted, placeholders
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.tree import Node

_OBLIGATIONS = ("assert", "invariant", "requires", "ensures", "decreases")
_EFFORT_PER_OBLIGATION = 2


def refusal(reasons: Sequence[str]) -> Check:
    return Check("rejected", Stage.UNCHECKED, tuple(reasons))


def owner(program: Program, finding: Finding) -> Member | None:
    return None if finding.offset is None else program.member_at(finding.offset)


def obligation_at(program: Program, offset: int) -> Node | None:
    """The innermost clause or assertion around an offset."""
    member = program.member_at(offset)
    node, found = member.node if member else None, None
    while node:
        found = node if node.kind in _OBLIGATIONS else found
        node = next((child for child in node.children if child.start <= offset < child.end), None)
    return found


def conclude(
    program: Program, report: Report, required: Collection[Member], own: Collection[Member]
) -> Check:
    """The check of a candidate that keeps the contract. `own` are the members it edited or must prove."""
    problems = report.problems
    findings = [f for f in report.findings if f.kind != "warning" or owner(program, f) in own]
    diagnostics = {diagnostic_of(program, finding) for finding in findings}
    ordered = tuple(sorted(diagnostics, key=lambda d: (d.line, d.column, d.message, d.goals)))
    errors = [diagnostic for diagnostic in ordered if diagnostic.severity == "error"]
    open_goals = sum("postcondition" in error.message for error in errors)
    left = [(member, *found) for member in required for found in placeholders(program, member)]
    reasons = [
        f"line {program.source.place(node.start)[0]}: {m.name} still has {what}" for m, node, what in left
    ]
    verdict: Verdict = "failed"
    if any(problem.kind == "limit" for problem in problems):
        verdict, stage = "timeout", Stage.UNCHECKED
        reasons += sorted({problem.message for problem in problems if problem.kind == "limit"})
    elif not report.concluded:
        stage = Stage.UNCHECKED
        reasons.append("Dafny stopped before it gave a result")
    elif any(problem.kind in ("syntax", "resolution") for problem in problems):
        stage = Stage.SYNTAX
    elif problems and not left and all(owner(program, problem) not in (None, *own) for problem in problems):
        stage = Stage.CONTEXT
        reasons += sorted({f"{m.name} no longer verifies" for p in problems if (m := owner(program, p))})
    elif problems or left:
        stage = Stage.GOALS if open_goals == len(errors) else Stage.ERRORS
    else:
        verdict, stage = "solved", Stage.VERIFIED
    return Check(
        verdict="rejected" if left else verdict,
        stage=stage,
        reasons=tuple(reasons),
        diagnostics=ordered,
        errors=len(errors),
        placeholders=len(left),
        open_goals=open_goals + len(left),
        effort=report.effort * _EFFORT_PER_OBLIGATION,
        axioms=_axioms(program, required) if verdict == "solved" else (),
        only_placeholders=bool(left),
    )


def _axioms(program: Program, required: Collection[Member]) -> tuple[str, ...]:
    return tuple(sorted(member.name for member in program.reach(required) if is_trusted(member)))


def diagnostic_of(program: Program, finding: Finding) -> Diagnostic:
    """Its goals are the clauses that Dafny points at."""
    line, column = program.source.place(finding.offset or 0)
    places = [] if finding.offset is None or finding.kind != "error" else [finding.offset, *finding.related]
    clauses = (obligation_at(program, offset) for offset in places)
    goals = dict.fromkeys(clause.text.split(" by {")[0].rstrip(";") for clause in clauses if clause)
    severity: Literal["error", "warning"] = "warning" if finding.kind == "warning" else "error"
    return Diagnostic(severity, line, column, finding.message, goals=tuple(goals))
