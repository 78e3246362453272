"""Three ways to certify a rule. Each passes one whose true risk exceeds ε with probability at most δ."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from math import ceil, log, log1p
from typing import Literal

from refold.analysis.judging.selectors import Counts, Mask, Pool, Selector, Thresholds
from refold.analysis.judging.splits import Splits
from refold.events.base import Record
from refold.events.errors import RefoldError

Regime = Literal["sequence", "bonferroni", "dev-then-cal"]

MOST_PROBLEMS = 10**7  # past this, more labels are not the remedy


class Target(Record, frozen=True):
    regime: Regime = "sequence"
    epsilon: float = 0.15
    delta: float = 0.05

    def __post_init__(self) -> None:
        if self.regime not in _REGIMES:
            raise RefoldError(f"unknown regime {self.regime!r}. Use one of {', '.join(_REGIMES)}.")
        for name, value in (("epsilon", self.epsilon), ("delta", self.delta)):
            if not 0 < value < 1:
                raise RefoldError(f"{name} must be between 0 and 1, not {value}.")


class Calibration(Record, frozen=True):
    """A selector's certificate, or the lack of one. Under `sequence`, "cal" is dev and cal together."""

    certified: bool
    thresholds: Thresholds | None
    cal_accepted: int | None  # these three are of the rule that was chosen, even if it then failed
    cal_errors: int | None
    upper_bound: float | None
    test_accepted: int
    test_errors: int
    why_not: str
    more_labelled: int | None  # problems that a certificate would take, if the rates seen so far hold


class _Trial(Record, frozen=True):
    rule: Thresholds
    counts: Counts
    level: float
    bound: float
    chosen: bool = True  # False: no rule was chosen, and this one came nearest


def upper_bound(errors: float, accepted: float, level: float) -> float:
    """The one-sided Clopper-Pearson bound on an error rate."""
    from scipy.special import betainccinv

    return float(betainccinv(errors + 1, accepted - errors, level)) if errors < accepted else 1.0


def calibrate(pool: Pool, splits: Splits, selector: Selector, target: Target) -> Calibration:
    trial = _REGIMES[target.regime](pool, splits, selector, target)
    certified = trial.chosen and trial.bound <= target.epsilon
    test = pool.count(selector, trial.rule, splits["test"]) if certified else Counts(0, 0)
    return Calibration(
        certified=certified,
        thresholds=trial.rule if certified else None,
        cal_accepted=trial.counts.accepted if trial.chosen else None,
        cal_errors=trial.counts.errors if trial.chosen else None,
        upper_bound=trial.bound if trial.chosen else None,
        test_accepted=test.accepted,
        test_errors=test.errors,
        why_not="" if certified else _why_not(trial, target),
        more_labelled=None if certified else _more_labelled(trial, target.epsilon, len(pool.observations)),
    )


def _try(pool: Pool, selector: Selector, rule: Thresholds, among: Mask, level: float) -> _Trial:
    counts = pool.count(selector, rule, among)
    return _Trial(rule, counts, level, upper_bound(counts.errors, counts.accepted, level))


def _nearest(trials: list[_Trial]) -> _Trial:
    best = min(trials, key=lambda trial: (trial.bound, -trial.counts.accepted))
    return _Trial(best.rule, best.counts, best.level, best.bound, chosen=False)


def _bonferroni(pool: Pool, splits: Splits, selector: Selector, target: Target) -> _Trial:
    level = target.delta / len(selector.grid)
    trials = [_try(pool, selector, rule, splits["cal"], level) for rule in selector.grid]
    return min(
        (trial for trial in trials if trial.bound <= target.epsilon),
        key=lambda trial: (-trial.counts.accepted, trial.bound, -sum(trial.rule), trial.rule),
        default=_nearest(trials),
    )


def _dev_then_cal(pool: Pool, splits: Splits, selector: Selector, target: Target) -> _Trial:
    on_dev = {rule: pool.count(selector, rule, splits["dev"]) for rule in selector.grid}
    good = [
        rule for rule, dev in on_dev.items() if dev.accepted and dev.errors / dev.accepted <= target.epsilon
    ]
    if not good:
        return _nearest([_try(pool, selector, rule, splits["dev"], target.delta) for rule in selector.grid])
    rule = min(good, key=lambda rule: (-on_dev[rule].accepted, rule))
    return _try(pool, selector, rule, splits["cal"], target.delta)


def _sequence(pool: Pool, splits: Splits, selector: Selector, target: Target) -> _Trial:
    among = splits["dev"] | splits["cal"]
    sizes = [int((pool.accepts(selector, rule) & among).sum()) for rule in selector.chain]
    shares = _starts(sizes, target)
    passed, failed, level = None, [], 0.0
    for index, rule in enumerate(selector.chain):
        if not (level := level + shares.get(index, 0.0)):
            continue
        is_as_good = _used(sizes[index], target) <= level  # the test at δ passes the same counts
        trial = _try(pool, selector, rule, among, target.delta if is_as_good else level)
        if trial.bound <= target.epsilon:
            passed = trial
        elif passed:
            break
        else:
            failed.append(trial)
            level = 0.0
    return passed or min(failed, key=lambda trial: trial.bound)


def _starts(sizes: list[int], target: Target) -> dict[int, float]:
    """Where the sequence starts, with each start's share of δ. It sees how many each rule accepts, no label.

    It starts at the first rule that accepts enough to pass. One that accepts fewer than twice that fails on
    an error or two, and its test cannot use all of δ. The rest goes to a second start, at a larger rule.
    """

    def first_with(wanted: int) -> int:
        return next(index for index, size in enumerate(sizes) if size >= min(wanted, sizes[-1]))

    fewest = _fewest_accepted(target.delta, target.epsilon)
    first = first_with(fewest)
    used = _used(sizes[first], target)
    if not fewest <= sizes[first] < 2 * fewest or used >= target.delta:
        return {first: target.delta}
    second = first_with(2 * _fewest_accepted(target.delta - used, target.epsilon))
    return {first: used, second: target.delta - used} if second > first else {first: target.delta}


@lru_cache(maxsize=4096)
def _used(accepted: int, target: Target) -> float:
    """The chance that a test at δ passes a rule whose risk is just ε. Errors are whole, so it is below δ."""
    from scipy.special import bdtr

    def chance(errors: int) -> float:
        return float(bdtr(errors, accepted, target.epsilon))

    most = bisect_right(range(accepted), target.delta, key=chance) - 1
    return chance(most) if most >= 0 else 0.0


def _fewest_accepted(level: float, epsilon: float) -> int:
    """That can give a certificate, with no error among them."""
    return ceil(log(level) / log1p(-epsilon))


_REGIMES: dict[str, Callable[[Pool, Splits, Selector, Target], _Trial]] = {
    "sequence": _sequence,
    "bonferroni": _bonferroni,
    "dev-then-cal": _dev_then_cal,
}


def _why_not(trial: _Trial, target: Target) -> str:
    accepted, errors = trial.counts.accepted, trial.counts.errors
    rule, problems = {
        "sequence": ("The best rule tested", "dev and cal"),
        "bonferroni": ("The best rule", "cal"),
        "dev-then-cal": ("The rule chosen on dev", "cal") if trial.chosen else ("The best rule", "dev"),
    }[target.regime]
    if not accepted:
        fewest = _fewest_accepted(trial.level, target.epsilon)
        return f"{rule} accepts none of the {problems} problems, and a certificate takes {fewest} or more."
    seen = f"{rule} is wrong on {errors} of the {accepted} {problems} problems that it accepts"
    if errors >= target.epsilon * accepted:
        return f"{seen}, which is not below ε = {target.epsilon:g}. More labels are unlikely to help."
    return f"{seen}. That bounds its error rate by {trial.bound:.3f}, above ε = {target.epsilon:g}."


def _more_labelled(trial: _Trial, epsilon: float, labelled: int) -> int | None:
    def suffices(total: int) -> bool:
        growth = total / labelled
        return (
            upper_bound(trial.counts.errors * growth, trial.counts.accepted * growth, trial.level) <= epsilon
        )

    if not labelled or not suffices(MOST_PROBLEMS):
        return None
    return bisect_left(range(MOST_PROBLEMS), True, lo=labelled, key=suffices) - labelled
