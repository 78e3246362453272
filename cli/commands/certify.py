from pathlib import Path

import anyio

from refold.analysis.judging.certification import certify
from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.evidence import Evidence, run_evidence
from refold.analysis.judging.faithfulness import faithfulness, proofs
from refold.analysis.judging.judgment import judgment
from refold.analysis.judging.regimes import Regime, Target
from refold.analysis.judging.tables import (
    certification_tables,
    decision_table,
    faithfulness_table,
    judgment_tables,
)
from refold.cli import options
from refold.cli.output import note
from refold.cli.tables import Format, print_result
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.projections.judging import Refold
from refold.runtime.judge.observations import read_observations
from refold.runtime.judge.storing import (
    read_certificate,
    record_labels,
    write_audit_sheet,
    write_certificate,
    write_sheet,
)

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
    audit_out: Path | None = None,
    audit_size: int = 45,
    audit_labels: Path | None = None,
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
        Of the split into dev, cal and test, and of the audit sample.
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
    audit_out
        Write a stratified sample of proofs as CSV, for a person to label.
    audit_size
        Proofs in that sample.
    audit_labels
        Record the labels from such a file.
    """
    target, refold = Target(regime, epsilon, delta), Refold(samples, classes, timeout, keep_flagged)
    auditing = bool(audit_out or audit_labels)
    if observations and (auditing or run or refold != Refold()):
        raise RefoldError(f"{observations}: re-folding and audits need a run in the log, not a file.")
    if auditing:
        if audit_labels:
            note(f"Recorded {anyio.run(record_labels, audit_labels, log, run)} labels.")
        _audit(log, run, audit_out, audit_size, seed, json, form)
        return
    if certificate:
        stored = read_certificate(certificate)
        evidence = _evidence(observations, log, run, stored.refold if refold == Refold() else refold)
        applied = judgment(evidence, stored, fallback=fallback)
        print_result(applied, judgment_tables(applied), json=json, form=form)
        decided = decision_table(applied.decisions, applied.diagnostics)
    else:
        evidence = _evidence(observations, log, run, refold)
        found = certify(evidence, target, seed=seed, reshuffles=reshuffles, fallback=fallback)
        print_result(found, certification_tables(found, full=tables), json=json, form=form)
        decided = decision_table(found.decisions, found.diagnostics)
        if save and selector not in found.certificates:
            raise RefoldError(f"{save}: not written, as {selector} has no certificate.")
        if save:
            write_certificate(found.certificates[selector], save)
    if out:
        write_sheet(decided, out)


def _evidence(observations: Path | None, log: Path, run: str | None, refold: Refold) -> Evidence:
    if observations:
        return read_observations(observations)
    with open_reader(log) as reader:
        return run_evidence(reader, run, refold)


def _audit(
    log: Path, run: str | None, out: Path | None, size: int, seed: int, json: bool, form: Format
) -> None:
    with open_reader(log) as reader:
        proved = proofs(reader, run)
    if out:
        write_audit_sheet(proved, out, size, seed)
    found = faithfulness(proved)
    print_result(found, [faithfulness_table(found)], json=json, form=form)
