"""Certifying a bound on the error rate of accepted answers, and applying a stored certificate."""

from pathlib import Path

from refold.analysis.judging import certification
from refold.analysis.judging.certification import Certification
from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.judgment import Judgment
from refold.analysis.judging.regimes import Target
from refold.arguments import LOG, Place
from refold.projections.judging import Refold
from refold.runtime.judge.certifying import Source, apply_certificate, record_decisions
from refold.runtime.judge.storing import answer_sheet, save_certificate, write_answers

__all__ = ["certify", "decide", "save_certificate"]


def certify(
    observations: Place | None = None,
    target: Target = Target(),
    *,
    refold: Refold = Refold(),
    seed: int = 0,
    reshuffles: int = 0,
    all_labels: bool = False,
    fallback: bool = False,
    save: Place | None = None,
    selector: SelectorName = "covcal",
    out: Place | None = None,
    log: Place = LOG,
    run: str | None = None,
) -> Certification:
    """Certify a judge run, or a file of observations.

    `save` stores the selector's certificate, and raises if there is none. `out` takes the answers, as CSV.
    """
    sheet, evidence = answer_sheet(out), _source(observations, log, run, refold).evidence()
    found = certification.certify(
        evidence, target, seed=seed, reshuffles=reshuffles, fallback=fallback, all_labels=all_labels
    )
    write_answers(found, sheet)
    if save:
        save_certificate(found, Path(save), selector)
    return found


async def decide(
    certificate: Place,
    observations: Place | None = None,
    *,
    refold: Refold = Refold(),
    fallback: bool = False,
    out: Place | None = None,
    log: Place = LOG,
    run: str | None = None,
) -> Judgment:
    """Apply a stored certificate to a file of observations, or to a run, which records the decisions."""
    sheet, source = answer_sheet(out), _source(observations, log, run, refold)
    found = apply_certificate(Path(certificate), source, fallback=fallback)
    if not source.file:
        await record_decisions(source.log, found, fallback=fallback)
    write_answers(found, sheet)
    return found


def _source(observations: Place | None, log: Place, run: str | None, refold: Refold) -> Source:
    return Source(Path(log), run, refold, Path(observations) if observations else None)
