"""What became of each problem, under a stored certificate or before there is one."""

from refold.analysis.judging.breakdowns import Coverage, coverage
from refold.analysis.judging.certification import abstentions
from refold.analysis.judging.decisions import Certificate, Decision, decide
from refold.analysis.judging.evidence import Evidence
from refold.events.base import Record
from refold.projections.coverage import Diagnostics, diagnose


class Judgment(Record, frozen=True):
    source: str
    unfinished: int
    certificate: Certificate | None
    coverage: Coverage
    abstentions: dict[str, int]
    decisions: list[Decision]
    diagnostics: dict[str, Diagnostics]


def judgment(
    evidence: Evidence, certificate: Certificate | None = None, *, fallback: bool = False
) -> Judgment:
    """Raises RefoldError if the certificate is for other models or settings."""
    decisions = decide(evidence, certificate, fallback=fallback)
    return Judgment(
        source=evidence.source,
        unfinished=evidence.unfinished,
        certificate=certificate,
        coverage=coverage("all", evidence.observations),
        abstentions=abstentions(decisions),
        decisions=decisions,
        diagnostics={each.id: diagnose(each) for each in evidence.observations},
    )
