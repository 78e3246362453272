"""The nine selectors on the test split, and the regimes over many splits."""

from statistics import fmean
from typing import get_args

from msgspec.structs import replace

from refold.analysis.judging.regimes import Calibration, Regime, Target, calibrate, upper_bound
from refold.analysis.judging.selectors import (
    BASELINES,
    COVCAL,
    SELF_CONSISTENCY,
    VOTES,
    Counts,
    Pool,
    Thresholds,
)
from refold.analysis.judging.splits import Splits, split
from refold.events.base import Record

TEST_LEVEL = 0.05


class SelectorResult(Record, frozen=True):
    selector: str
    certified: bool
    thresholds: Thresholds | None
    accepted: int
    errors: int
    accepted_fraction: float | None
    accepted_accuracy: float | None
    overall_accuracy: float | None  # an abstention counts as wrong
    test_bound: float  # on the error rate, at 95%


class Reshuffled(Record, frozen=True):
    """Splits of one pool overlap, so these show how much the split matters. They are not independent."""

    selector: str
    regime: Regime
    splits: int
    certified: int
    accepted_fraction: float  # of the test problems, over all splits: none is accepted without a certificate
    accepted_accuracy: float | None


def compare_selectors(
    pool: Pool, splits: Splits, target: Target, covcal: Calibration
) -> list[SelectorResult]:
    """One with thresholds abstains without a certificate. One with none is shown as it is."""
    test = splits["test"]
    results = []
    for selector in (*BASELINES, COVCAL):
        found = covcal if selector is COVCAL else calibrate(pool, splits, selector, target)
        rule = found.thresholds if selector.features else ()
        counts = Counts(0, 0) if rule is None else pool.count(selector, rule, test)
        results.append(_result(selector.name, found.certified, rule or None, counts, int(test.sum())))
    left = test & ~pool.accepts(COVCAL, covcal.thresholds) if covcal.thresholds else test
    guessed = pool.count(SELF_CONSISTENCY, (), left)
    counts = Counts(covcal.test_accepted + guessed.accepted, covcal.test_errors + guessed.errors)
    return [*results, _result("COVCAL with fallback", False, covcal.thresholds, counts, int(test.sum()))]


def _result(
    name: str, certified: bool, rule: Thresholds | None, counts: Counts, total: int
) -> SelectorResult:
    right = counts.accepted - counts.errors
    return SelectorResult(
        selector=name,
        certified=certified,
        thresholds=rule,
        accepted=counts.accepted,
        errors=counts.errors,
        accepted_fraction=_ratio(counts.accepted, total),
        accepted_accuracy=_ratio(right, counts.accepted),
        overall_accuracy=_ratio(right, total),
        test_bound=upper_bound(counts.errors, counts.accepted, TEST_LEVEL),
    )


def reshuffle(pool: Pool, target: Target, seeds: range) -> list[Reshuffled]:
    partitions = [split(pool.observations, seed, keep_given=False) for seed in seeds]
    results = []
    for selector in (COVCAL, VOTES) if partitions else ():
        for regime in get_args(Regime):
            found = [
                calibrate(pool, splits, selector, replace(target, regime=regime)) for splits in partitions
            ]
            accepted = sum(each.test_accepted for each in found)
            accuracy = _ratio(accepted - sum(each.test_errors for each in found), accepted)
            fraction = fmean(each.test_accepted for each in found) / max(1, int(partitions[0]["test"].sum()))
            certified = sum(each.certified for each in found)
            results.append(Reshuffled(selector.name, regime, len(found), certified, fraction, accuracy))
    return results


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
