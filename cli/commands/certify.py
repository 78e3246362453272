from functools import partial
from pathlib import Path

import anyio

from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.regimes import Regime, Target
from refold.analysis.judging.tables import certification_tables, judgment_tables
from refold.certifying import certify, decide, save_certificate
from refold.cli import options
from refold.cli.tables import Format, print_result
from refold.events.errors import RefoldError
from refold.projections.judging import Refold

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
    all_labels: bool = False,
    tables: bool = False,
    save: Path | None = None,
    selector: SelectorName = "covcal",
    certificate: Path | None = None,
    fallback: bool = False,
    out: Path | None = None,
    samples: int | None = None,
    stop_early: bool = False,
    classes: int | None = None,
    timeout: float | None = None,
    keep_flagged: bool = False,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    json: options.Json = False,
    form: Format = "table",
) -> None:
    """Find a rule for accepting answers whose error rate is bounded, or apply a stored one.

    It reads a run of `refold judge` on problems with gold answers, and calls neither a model nor Lean.

    Example: refold certify --epsilon 0.1 --tables --save certificate.json

    Parameters
    ----------
    observations
        A JSON Lines file of answers that were judged elsewhere. By default, the log's latest judge run.
    regime
        How a rule is chosen and tested.
    epsilon
        The highest error rate to allow among accepted answers.
    delta
        The chance to allow that the error rate is in fact higher.
    seed
        The random seed for splitting the problems into development, calibration and test sets.
    reshuffles
        Also try every regime on this many splits.
    all_labels
        Hold no test split back. The bound rests on more problems, so the rule may accept more.
    tables
        Also compare nine ways of accepting answers, and print accuracy by coverage and by subject.
    save
        Write the certificate to this file.
    selector
        Which rule to save: the one that uses Lean's proofs, or the one that uses votes alone.
    certificate
        Apply this stored certificate instead of making one, and record its decisions in the run.
    fallback
        Give the commonest answer in place of an abstention, marked as outside the guarantee.
    out
        Write each problem's answer or abstention as CSV.
    samples
        Work as if the run had drawn only this many samples a problem.
    stop_early
        Work as if sampling had stopped once the leading answer was settled, and show the saving.
    classes
        Work as if only this many distinct answers a problem had been put to Lean.
    timeout
        Work as if each statement had been given only this many seconds.
    keep_flagged
        Also count proofs of statements that look vacuous or circular, as the paper does.
    """
    target, less = Target(regime, epsilon, delta), Refold(samples, classes, timeout, keep_flagged, stop_early)
    if certificate:
        if target != _DEFAULTS or save or reshuffles or tables or all_labels:
            raise RefoldError(
                f"{certificate}: its bound is fixed. To make a new one, leave out --certificate."
            )
        decided = anyio.run(
            partial(
                decide, certificate, observations, refold=less, fallback=fallback, out=out, log=log, run=run
            )
        )
        print_result(decided, judgment_tables(decided), json=json, form=form)
        return
    found = certify(
        observations,
        target,
        refold=less,
        seed=seed,
        reshuffles=reshuffles,
        all_labels=all_labels,
        fallback=fallback,
        out=out,
        log=log,
        run=run,
    )
    try:
        if save:
            save_certificate(found, save, selector)
    finally:  # the tables say why, if there is none to save
        print_result(found, certification_tables(found, full=tables), json=json, form=form)
