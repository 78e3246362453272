"""Whose fault each finding is. The log decides which members fail; a finding's place only says where."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from refold.runtime.verifiers.dafny.assumptions import is_refinement, waivers
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.report import Finding, Outcome, Report


def attributed(program: Program, report: Report) -> Report:
    """Every finding names its member, and every member that the log does not call correct has a finding."""
    failed = {outcome.member: outcome for outcome in report.outcomes or () if outcome.result != "correct"}
    heirs = [at for name in failed if (at := program.named.get(name)) and is_refinement(program, at)]
    findings = [_owned(program, finding, failed, heirs) for finding in report.findings]
    if failed.keys() - program.named.keys():  # the log names those of other files, and their places do not
        findings = [
            each
            for each in findings
            if not (each.file and each.kind in ("error", "limit") and not each.member)
        ]
    explained = {finding.member for finding in findings if finding.kind != "warning"}
    findings += (_unproved(program, outcome) for name, outcome in failed.items() if name not in explained)
    return replace(report, findings=tuple(_counted(finding, failed) for finding in findings))


def unlogged(report: Report, program: Program, members: Iterable[Member]) -> Iterator[Finding]:
    """Silence proves nothing: a member with a postcondition must be in the log, unless the task waives it."""
    logged = {(outcome.member, outcome.part) for outcome in report.outcomes or ()}
    for member in members:
        part = "well-formedness" if member.kind in FUNCTIONS else "correctness"
        claims = any(clause.name != "free" for clause in member.node.all("ensures"))
        has_proof = member.body or is_refinement(program, member)
        if claims and has_proof and (member.name, part) not in logged and not waivers(program, member):
            message = f"Dafny did not verify {member.name}: its log has no entry for it"
            yield Finding("error", member.node.start, message, member=member.name)


def _owned(program: Program, finding: Finding, failed: dict[str, Outcome], heirs: list[Member]) -> Finding:
    owner = None if finding.offset is None else program.member_at(finding.offset)
    if finding.kind in ("error", "limit") and not (owner and owner.name in failed):
        # An error in inherited text is placed in the base module, which may be in another file.
        for heir in heirs:
            inside = [offset for offset in finding.related if program.member_at(offset) is heir]
            if inside or (owner and owner.simple == heir.simple):
                offset = next(iter(inside), heir.node.start)
                return replace(finding, offset=offset, related=(), file="", member=heir.name)
    return replace(finding, member=owner.name if owner else "")


def _unproved(program: Program, outcome: Outcome) -> Finding:
    member = program.named.get(outcome.member)
    offset = member.node.start if member else None
    if outcome.result == "limit":
        return Finding("limit", offset, f"the solver gave up on {outcome.member}", member=outcome.member)
    return Finding("error", offset, f"{outcome.member} does not verify", member=outcome.member)


def _counted(finding: Finding, failed: dict[str, Outcome]) -> Finding:
    outcome = failed.get(finding.member)
    if outcome and outcome.resources and finding.message.endswith("out of resource"):
        return replace(finding, message=f"{finding.message} (resource count {outcome.resources})")
    return finding
