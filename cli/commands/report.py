from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.analysis.judging.regimes import Regime, Target
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.output import note, print_json
from refold.reading import Log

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
    """Write a run as one HTML page, with its results and every episode. The page needs no network.

    Example: refold report --out report.html --figures figures

    Parameters
    ----------
    out
        The file to write.
    figures
        Also write each figure into this folder, as SVG and PDF.
    score
        The field whose effect the page examines, as for `audit`; by default credit.
    controller
        The controller whose episodes it examines for that.
    rule
        For an imported run: the rule by which its candidates were chosen.
    regime
        For a judge run, as for `certify`: how a rule is chosen and tested.
    epsilon
        For a judge run: the highest error rate to allow among accepted answers.
    delta
        For a judge run: the chance to allow that the error rate is in fact higher.
    """
    target = Target(regime, epsilon, delta)
    written = Log(log).report(
        out, run=run, figures=figures, score=score, controller=controller, rule=rule, target=target
    )
    if json:
        print_json(written)
    else:
        note(written.conclusion)
        note(f"Wrote {out}" + (f", and {len(written.figures)} files in {figures}." if figures else "."))
