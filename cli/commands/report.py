from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.analysis.judging.regimes import Regime, Target
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.output import note, print_json

_DEFAULTS = Target()


def command(
    *,
    out: Path = Path("report.html"),
    figures: Path | None = None,
    score: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    controller: str | None = None,
    rule: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    regime: Regime = _DEFAULTS.regime,
    epsilon: float = _DEFAULTS.epsilon,
    delta: float = _DEFAULTS.delta,
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
) -> None:
    """Write a run as one HTML page that needs no network: its results, and all that led to them.

    Example: refold report --out report.html --figures figures

    Parameters
    ----------
    out
        The page.
    figures
        Also write each figure into this folder, as SVG and PDF.
    score
        The field to audit, as for `audit`; by default credit.
    controller
        Whose episodes to audit.
    rule
        The rule that made the commitments, for an imported run.
    regime
        For a judge run, as for `certify`: how a rule is chosen and tested.
    epsilon
        The error rate that accepted answers may have.
    delta
        The chance that the certificate is wrong.
    """
    from refold.analysis.report.audits import Audited
    from refold.runtime.exports.report import write_report

    audited, target = Audited(score, controller, rule), Target(regime, epsilon, delta)
    written = write_report(log, out, run=run, figures=figures, audited=audited, target=target)
    if json:
        print_json(written)
    else:
        note(written.conclusion)
        note(f"Wrote {out}" + (f", and {len(written.figures)} files in {figures}." if figures else "."))
