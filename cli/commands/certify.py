from pathlib import Path

from refold.analysis.judging.certification import Certification, certify
from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.judgment import Judgment
from refold.analysis.judging.regimes import Regime, Target
from refold.analysis.judging.tables import certification_tables, decision_table, judgment_tables
from refold.cli import options
from refold.cli.tables import Format, print_result
from refold.events.errors import RefoldError
from refold.projections.judging import Refold
from refold.runtime.judge.certifying import Source, apply_certificate
from refold.runtime.judge.storing import answer_sheet, save_certificate, write_sheet

_DEFAULTS = Target()


def command(
    observations: Path | None = None,
    /,
    *,
    regime: Regime = _DEFAULTS.regime,
    epsilon: float = _DEFAULTS.epsilon,
    delta: float = _DEFAULTS.delta,
    seed: int = 0,
    reshuffles: int = 0,
    tables: bool = False,
    save: Path | None = None,
    selector: SelectorName = "covcal",
    certificate: Path | None = None,
    fallback: bool = False,
    out: Path | None = None,
    samples: int | None = None,
    classes: int | None = None,
    timeout: float | None = None,
    keep_flagged: bool = False,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    json: options.Json = False,
    form: Format = "table",
) -> None:
    """Certify a bound on the error rate of accepted answers, or apply a stored certificate.

    Example: refold certify --epsilon 0.1 --tables --save certificate.json

    Parameters
    ----------
    observations
        A JSON Lines file of answer classes. By default, the log's latest judge run.
    regime
        How a rule is chosen and tested.
    epsilon
        The error rate that accepted answers may have.
    delta
        The chance that the certificate is wrong.
    seed
        Of the split into dev, cal and test.
    reshuffles
        Also try every regime on this many splits.
    tables
        Also print the nine selectors, the coverage cliff and coverage by subject.
    save
        Store the certificate.
    selector
        Whose certificate to store.
    certificate
        Apply this stored certificate instead of making one.
    fallback
        Give the commonest answer in place of an abstention, marked as outside the guarantee.
    out
        Write each problem's answer or abstention as CSV.
    samples
        Re-fold with only the first so many samples.
    classes
        Re-fold with fewer classes formalized.
    timeout
        Re-fold with fewer seconds for each statement.
    keep_flagged
        Count the proofs that a probe flags, as the paper does.
    """
    target, sheet = Target(regime, epsilon, delta), answer_sheet(out)
    source = Source(log, run, Refold(samples, classes, timeout, keep_flagged), observations)
    found: Judgment | Certification
    if certificate:
        if target != _DEFAULTS or save or reshuffles or tables:
            raise RefoldError(f"{certificate}: its bound is fixed. To make another, leave out --certificate.")
        found = apply_certificate(certificate, source, fallback=fallback)
        print_result(found, judgment_tables(found), json=json, form=form)
    else:
        found = certify(source.evidence(), target, seed=seed, reshuffles=reshuffles, fallback=fallback)
        print_result(found, certification_tables(found, full=tables), json=json, form=form)
    if sheet:
        write_sheet(decision_table(found.decisions, found.diagnostics), sheet)
    if save and isinstance(found, Certification):
        save_certificate(found, save, selector)
