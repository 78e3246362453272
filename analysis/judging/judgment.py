"""What became of each problem, under a stored certificate or before there is one."""

import msgspec

from refold.analysis.judging.breakdowns import Coverage, coverage
from refold.analysis.judging.certification import abstentions
from refold.analysis.judging.decisions import Certificate, Decision, decide
from refold.analysis.judging.evidence import Evidence, evidence_of, judge_run
from refold.events.base import Record
from refold.events.judging import CertificateApplied, ProblemDecided
from refold.events.reader import Reader
from refold.projections.coverage import Diagnostics, diagnose
from refold.projections.judging import Refold


class Judgment(Record, frozen=True):
    source: str
    unfinished: int
    samples_per_problem: float | None
    certificate: Certificate | None
    coverage: Coverage
    abstentions: dict[str, int]
    decisions: list[Decision]
    diagnostics: dict[str, Diagnostics]


def judgment(
    evidence: Evidence, certificate: Certificate | None = None, *, fallback: bool = False
) -> Judgment:
    """Raises RefoldError if the certificate is for other models or settings."""
    return _judgment(evidence, certificate, decide(evidence, certificate, fallback=fallback))


def recorded_judgment(reader: Reader, run: str | None = None, *, fallback: bool = False) -> Judgment:
    """The decisions that a run records. `fallback` is for a run to which no certificate was applied."""
    found, states = judge_run(reader, run)
    certificate, _ = applied_certificate(reader, found.id)
    evidence = evidence_of(reader, found, states, certificate.refold if certificate else Refold())
    if certificate is None:
        return judgment(evidence, fallback=fallback)
    decisions = [
        Decision(name, each.outcome, each.answer, each.outcome == "accepted", each.reason, each.correct)
        for name, state in states.items()
        if state.judged and (each := state.decided)
    ]
    return _judgment(evidence, certificate, decisions)


def applied_certificate(reader: Reader, run: str) -> tuple[Certificate | None, bool]:
    """The last that was applied to a run, and whether with a fallback."""
    applied = [at.event for at in reader.events(run, CertificateApplied)]
    if not applied:
        return None, False
    return msgspec.convert(applied[-1].certificate, Certificate), applied[-1].fallback


def as_event(decision: Decision) -> ProblemDecided:
    return ProblemDecided(decision.outcome, decision.answer, decision.reason, decision.correct)


def _judgment(evidence: Evidence, certificate: Certificate | None, decisions: list[Decision]) -> Judgment:
    return Judgment(
        source=evidence.source,
        unfinished=evidence.unfinished,
        samples_per_problem=evidence.samples_per_problem,
        certificate=certificate,
        coverage=coverage("all", evidence.observations),
        abstentions=abstentions(decisions),
        decisions=decisions,
        diagnostics={each.id: diagnose(each) for each in evidence.observations},
    )
