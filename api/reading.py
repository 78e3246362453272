"""All that reads a log. Each call opens it afresh, and sees what has been recorded by then."""

from pathlib import Path
from typing import TYPE_CHECKING

from refold.analysis import comparison, fork_outcomes, lookup, prediction
from refold.analysis.judging import certification
from refold.analysis.judging.certification import Certification
from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.judgment import Judgment, recorded_judgment
from refold.analysis.judging.regimes import Target
from refold.arguments import Place
from refold.projections.judging import Refold
from refold.querying import method
from refold.replaying import Replays
from refold.runtime.exports.training import Kind, export_rows
from refold.runtime.judge.certifying import Source, apply_certificate
from refold.runtime.judge.observations import read_observations
from refold.runtime.judge.storing import save_certificate

if TYPE_CHECKING:
    from refold.runtime.exports.report import Written


class Log(Replays):
    """A log on disk, finished or still being written."""

    show = method(lookup.find_tree)
    compare = method(comparison.compare)
    predict = method(prediction.predict)
    forks = method(fork_outcomes.fork_results)
    judgment = method(recorded_judgment)

    def certify(
        self,
        target: Target = Target(),
        *,
        run: str | None = None,
        refold: Refold = Refold(),
        seed: int = 0,
        reshuffles: int = 0,
        save: Place | None = None,
        selector: SelectorName = "covcal",
    ) -> Certification:
        """Certify a judge run. `save` stores the selector's certificate, and raises if there is none."""
        evidence = Source(self.path, run, refold).evidence()
        found = certification.certify(evidence, target, seed=seed, reshuffles=reshuffles)
        if save:
            save_certificate(found, Path(save), selector)
        return found

    def decide(self, certificate: Place, *, run: str | None = None, fallback: bool = False) -> Judgment:
        """Apply a stored certificate to a judge run."""
        return apply_certificate(Path(certificate), Source(self.path, run), fallback=fallback)

    def report(
        self,
        out: Place,
        *,
        run: str | None = None,
        figures: Place | None = None,
        score: str | None = None,
        controller: str | None = None,
        rule: str | None = None,
        target: Target = Target(),
    ) -> "Written":
        """Write a run as one HTML page, and its figures in the folder `figures`.

        `score`, `controller` and `rule` are as for `audit`, and `target` is for a judge run.
        """
        from refold.analysis.report.audits import Audited
        from refold.runtime.exports.report import write_report

        folder, audited = Path(figures) if figures else None, Audited(score, controller, rule)
        return write_report(self.path, Path(out), run=run, figures=folder, audited=audited, target=target)

    def export(self, kind: Kind, out: Place, *, run: str | None = None) -> int:
        """Write verified repairs or preference pairs as JSON Lines, and say how many."""
        return export_rows(self.path, kind, Path(out), run=run)


def certify_file(
    observations: Place, target: Target = Target(), *, seed: int = 0, reshuffles: int = 0
) -> Certification:
    """Certify observations that were made elsewhere."""
    return certification.certify(
        read_observations(Path(observations)), target, seed=seed, reshuffles=reshuffles
    )
