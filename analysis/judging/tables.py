"""The judge's results as tables."""

from collections.abc import Mapping, Sequence

from refold.analysis.judging.breakdowns import CliffBin, Coverage, VoteBin
from refold.analysis.judging.certification import Certification, Unstopped
from refold.analysis.judging.comparison import Reshuffled, SelectorResult
from refold.analysis.judging.decisions import SELECTORS, Certificate, Decision
from refold.analysis.judging.faithfulness import Faithfulness
from refold.analysis.judging.judgment import Judgment
from refold.analysis.judging.regimes import Calibration
from refold.analysis.judging.selectors import COVCAL, VOTES, Selector, Thresholds
from refold.analysis.tables import Table, span
from refold.projections.coverage import Diagnostics

_FEATURES = {"c_typ": "C_typ", "c_prf": "C_prf", "margin": "M", "votes": "vote share"}
_SPLITS = {"dev": "for development (dev)", "cal": "for calibration (cal)", "test": "held back to test"}


def certification_tables(found: Certification, *, full: bool = False) -> list[Table]:
    """The certificate and the abstentions; with `full`, the paper's tables too."""
    tables = [
        _certificate_table(found),
        _reshuffle_table(found.reshuffles),
        _abstention_table(found.abstentions),
    ]
    if full:
        tables += [
            _selector_table(found.selectors),
            _cliff_table("The coverage cliff", "C_prf", found.cliff),
            _cliff_table("The cliff by margin", "M", found.margin_cliff),
            _equal_votes_table(found.equal_votes),
            _coverage_table([*found.subjects, found.coverage]),
        ]
    return [table for table in tables if table.rows]


def judgment_tables(found: Judgment) -> list[Table]:
    if found.certificate:
        remarks = [acceptance(found, found.certificate)]
    else:
        remarks = [
            "No answer is accepted without a certificate. To make one, judge problems that have gold answers "
            "and run `refold certify --save FILE`."
        ]
    if guessed := sum(each.outcome == "fallback" for each in found.decisions):
        remarks.append(f"Fallback answers, which have no guarantee: {guessed:,}.")
    if found.samples_per_problem:
        remarks.append(f"Samples a problem: {found.samples_per_problem:.3g}.")
    if found.unfinished:
        remarks.append(f"Problems not judged yet: {found.unfinished:,}.")
    summary = _coverage_table([found.coverage], f"Coverage of {found.source}", " ".join(remarks))
    return [summary, _abstention_table(found.abstentions)] if found.abstentions else [summary]


def acceptance(found: Judgment, certificate: Certificate) -> str:
    accepted = sum(each.guaranteed for each in found.decisions)
    rule = _rule(SELECTORS[certificate.selector], certificate.thresholds)
    return (
        f"{accepted:,} of {len(found.decisions):,} accepted under the stored certificate's rule, {rule}. On "
        f"problems like those certified, {_guarantee(certificate.target.epsilon, certificate.target.delta)}"
    )


def decision_table(decisions: Sequence[Decision], diagnostics: Mapping[str, Diagnostics]) -> Table:
    columns = (
        "id",
        "outcome",
        "answer",
        "guaranteed",
        "reason",
        "correct",
        "proved",
        "c_typ",
        "c_prf",
        "margin",
    )
    rows = []
    for each in decisions:
        seen = diagnostics[each.id]
        verdict = (each.id, each.outcome, each.answer, each.guaranteed, each.reason, each.correct)
        rows.append((*verdict, seen.selected, seen.c_typ, seen.c_prf, seen.margin))
    return Table("", columns, rows)


def faithfulness_table(found: Faithfulness) -> Table:
    rows = [
        (each.name, each.proofs, each.labelled, each.faithful, span(each.interval, 2))
        for each in found.strata
    ]
    note = (
        "" if found.estimate is None else f"Weighted by stratum, {found.estimate:.0%} of proofs are faithful."
    )
    return Table(
        "Faithfulness", ("probes, answer", "proofs", "labelled", "faithful", "95% interval"), rows, note
    )


def _guarantee(epsilon: float, delta: float) -> str:
    return (
        f"at most {100 * epsilon:g}% of accepted answers are wrong, with confidence {100 * (1 - delta):g}%."
    )


def _rule(selector: Selector, thresholds: Thresholds | None) -> str | None:
    if thresholds is None:
        return None
    pairs = zip(selector.features, thresholds, strict=True)
    return ", ".join(
        f"{_FEATURES[name]} ≥ {level:g}" for name, level in pairs if level or name == selector.features[-1]
    )


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _certificate_table(found: Certification) -> Table:
    def row(name: str, selector: Selector, each: Calibration) -> tuple[object, ...]:
        counts = (each.cal_accepted, each.cal_errors, each.upper_bound, each.test_accepted, each.test_errors)
        return (name, _yes(each.certified), _rule(selector, each.thresholds), *counts)

    counted = ("cal accepted", "cal errors", "error bound", "test accepted", "test errors")
    columns = ("selector", "certified", "rule", *counted)
    title = f"Certificate for {found.source}: {found.regime}, ε = {found.epsilon:g}, δ = {found.delta:g}"
    rows = [row("COVCAL", COVCAL, found), row("votes alone", VOTES, found.votes)]
    return Table(title, columns, rows, "\n".join(_remarks(found)))


def _remarks(found: Certification) -> list[str]:
    sizes = {name: found.problems.get(name) for name in (*_SPLITS, *found.problems)}
    counts = ", ".join(f"{count} {_SPLITS.get(name, name)}" for name, count in sizes.items() if count)
    remarks = [
        f"Problems: {counts or 'none'}." + (f" Samples: {found.sampled_by}." if found.sampled_by else "")
    ]
    if found.unstopped:
        remarks += _savings(found, found.unstopped)
    if not found.coverage.votes.problems:
        return [*remarks, "No problem has a gold answer, and a certificate needs them."]
    if found.certified:
        accepted = sum(each.guaranteed for each in found.decisions)
        calibrated_on = "dev and cal" if found.regime == "sequence" else "cal"
        remarks += [
            f"COVCAL's rule accepts {accepted:,} of all {found.coverage.problems:,} problems. The bound "
            f"comes from the {found.cal_accepted:,} of those that are in {calibrated_on}.",
            f"As the bound is within ε, on new problems like these {_guarantee(found.epsilon, found.delta)}",
        ]
    for name, each in (("COVCAL", found), ("Votes alone", found.votes)):
        if not each.certified:
            remedy = f" At these rates, about {each.more_labelled} more labelled problems would do."
            remarks.append(f"{name}: {each.why_not}{remedy if each.more_labelled else ''}")
    votes, covcal = ((each.test_accepted, each.cal_accepted or 0) for each in (found.votes, found))
    if found.votes.certified and (votes >= covcal or not found.certified):
        remarks.append(
            "Votes alone accept at least as many. If you pick the better of the two after seeing this table, "
            "certify again with half the --delta, so that the guarantee still holds."
        )
    return remarks


def _savings(found: Certification, unstopped: Unstopped) -> list[str]:
    said = f"Stopping early takes {found.samples_per_problem:.3g} samples a problem in place of "
    said += f"{unstopped.samples_per_problem:.3g}."
    if (accuracy := found.coverage.votes.accuracy) is not None:
        said += (
            f" The commonest answer is then right on {accuracy:.1%}, against {unstopped.vote_accuracy:.1%}."
        )
    caveat = (
        "A run that stopped early would have put other answers to Lean, so COVCAL's certificate holds only "
        "for runs that draw every sample. For one that saves them, certify a run that "
        "stopped early."
    )
    return [said] if unstopped.stops_alike or not found.certified else [said, caveat]


def _abstention_table(reasons: Mapping[str, int]) -> Table:
    return Table("Not accepted", ("reason", "problems"), list(reasons.items()))


def _reshuffle_table(results: Sequence[Reshuffled]) -> Table:
    rows = [
        (
            each.selector,
            each.regime,
            each.splits,
            each.certified,
            each.accepted_fraction,
            each.accepted_accuracy,
        )
        for each in results
    ]
    columns = ("selector", "regime", "splits", "certified", "accepted fraction", "accepted accuracy")
    note = (
        "A split with no certificate accepts nothing. The splits have the same problems, so they are not "
        "independent."
    )
    return Table("Over reshuffled splits", columns, rows, note)


def _selector_table(results: Sequence[SelectorResult]) -> Table:
    rows = []
    for each in results:
        rule = ", ".join(f"{level:g}" for level in each.thresholds) if each.thresholds else None
        rates = (each.overall_accuracy, each.accepted_accuracy, each.accepted_fraction, each.test_bound)
        rows.append((each.selector, _yes(each.certified), rule, *rates))
    rates_named = ("overall accuracy", "accepted accuracy", "accepted fraction", "95% error bound")
    note = (
        "A selector is a way of accepting answers. Each is certified separately, and one that has thresholds "
        "accepts nothing without a certificate. Confidence-only goes by votes alone. COVCAL's thresholds are "
        "on C_typ, C_prf and M."
    )
    return Table(
        "Selectors on the test split", ("selector", "certified", "thresholds", *rates_named), rows, note
    )


def _cliff_table(title: str, feature: str, bins: Sequence[CliffBin]) -> Table:
    rows = [(b.bin, b.winner.problems, b.winner.accuracy, b.covcal.problems, b.covcal.accuracy) for b in bins]
    return Table(title, (feature, "with a proof", "winner accuracy", "accepted", "accepted accuracy"), rows)


def _equal_votes_table(bins: Sequence[VoteBin]) -> Table:
    rows = [
        (b.bin, b.proved.problems, b.proved.accuracy, b.unproved.problems, b.unproved.accuracy) for b in bins
    ]
    columns = ("vote share", "proved", "accuracy if proved", "not proved", "accuracy if not")
    note = (
        "How often the most-voted answer is right, with and without a proof, at about the same vote share. "
        "The gap between the two is what Lean adds to the votes."
    )
    return Table("At equal vote share", columns, rows, note)


def _coverage_table(groups: Sequence[Coverage], title: str = "Coverage by subject", note: str = "") -> Table:
    rows = []
    for each in groups:
        counts = (each.problems, each.typed, each.proved, each.conflicts, each.flagged)
        rows.append((each.subject, *counts, each.mean_c_prf, each.selected.accuracy, each.votes.accuracy))
    counted = ("problems", "typed", "proved", "conflicts", "flagged")
    return Table(title, ("subject", *counted, "mean C_prf", "proof accuracy", "vote accuracy"), rows, note)
