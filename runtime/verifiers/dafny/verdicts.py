"""From Dafny's findings to a check."""

from collections.abc import Collection, Sequence
from typing import Literal

from refold.events.checks import Check, Diagnostic, Stage, Verdict
from refold.runtime.verifiers.dafny.assumptions import placeholders
from refold.runtime.verifiers.dafny.holes import holes
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.tree import Node

_OBLIGATIONS = ("assert", "invariant", "requires", "ensures", "decreases")


def refusal(reasons: Sequence[str]) -> Check:
    return Check("rejected", Stage.UNCHECKED, tuple(reasons))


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
    problems, owned = report.problems, {member.name for member in own}
    findings = [each for each in report.findings if each.kind != "warning" or each.member in owned]
    diagnostics = {diagnostic_of(program, finding) for finding in findings}
    ordered = tuple(sorted(diagnostics, key=lambda d: (d.line, d.column, d.message, d.goals)))
    errors = [diagnostic for diagnostic in ordered if diagnostic.severity == "error"]
    open_goals = sum("postcondition" in error.message for error in errors)
    left = _placeholders(program, required)
    reasons = list(left)
    verdict: Verdict = "failed"
    if any(problem.kind == "limit" for problem in problems):
        verdict, stage = "timeout", Stage.UNCHECKED
        reasons += sorted({problem.message for problem in problems if problem.kind == "limit"})
    elif report.fault:
        stage = Stage.UNCHECKED
        reasons.append(report.fault)
    elif any(problem.kind in ("syntax", "resolution") for problem in problems):
        stage = Stage.SYNTAX
    elif (
        problems and not left and all(problem.member and problem.member not in owned for problem in problems)
    ):
        stage = Stage.CONTEXT
        reasons += sorted({f"{problem.member} no longer verifies" for problem in problems})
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
        effort=report.effort,
        only_placeholders=bool(left),
    )


def _placeholders(program: Program, required: Collection[Member]) -> list[str]:
    stubs = holes(program, required)
    return [
        f"line {program.source.place(node.start)[0]}: {member.name} still has {what}"
        + ", and needs its code" * (member in stubs and node.kind != "attribute")
        for member in required
        for node, what in placeholders(program, member)
    ]


def resource_counts(program: Program, report: Report, members: Collection[Member]) -> list[Diagnostic]:
    found = []
    for member in sorted(members, key=lambda member: member.node.start):
        if count := sum(
            outcome.resources for outcome in report.outcomes or () if outcome.member == member.name
        ):
            place = program.source.place(member.node.start)
            found.append(Diagnostic("info", *place, f"{member.name}: resource count {count}"))
    return found


def diagnostic_of(program: Program, finding: Finding) -> Diagnostic:
    """Its goals are the clauses that Dafny points at."""
    line, column = program.source.place(finding.offset or 0)
    places = [] if finding.offset is None or finding.kind != "error" else [finding.offset, *finding.related]
    clauses = (obligation_at(program, offset) for offset in places)
    goals = dict.fromkeys(clause.text.split(" by {")[0].rstrip(";") for clause in clauses if clause)
    severity: Literal["error", "warning"] = "warning" if finding.kind == "warning" else "error"
    return Diagnostic(severity, line, column, finding.message, goals=tuple(goals))
