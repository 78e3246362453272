"""Intervals and exact tests. A figure that the data leave undefined is None, never NaN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations
from math import comb, factorial, gcd, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

Interval = tuple[float, float]

LEVEL = 0.05  # at which a conclusion calls something established
RESAMPLES = 20_000
PERMUTATIONS = 2_000
_NUMBERS_AT_ONCE = 100_000  # so that the arrays stay in the processor's cache


def wilson(successes: int, trials: int, confidence: float = 0.95) -> Interval | None:
    if trials == 0:
        return None
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return (0.0 if successes == 0 else centre - half), (1.0 if successes == trials else centre + half)


def sign_test(gains: int, harms: int) -> float:
    """The exact two-sided p of a fair coin. On discordant pairs it is McNemar's exact test."""
    trials = gains + harms
    return min(1.0, 2 * float(_fair_binomial(trials)[: min(gains, harms) + 1].sum()))


def sign_flip_test(differences: Sequence[int]) -> float:
    """The exact two-sided p of the sum, when each unit's difference is as likely to have the other sign."""
    step = gcd(*differences) or 1
    sizes = Counter(abs(difference) // step for difference in differences if difference)
    chances = np.ones(1)  # of each total that the positive units can have
    for size, units in sizes.items():
        spread = np.zeros(len(chances) + size * units)
        for positive, chance in enumerate(_fair_binomial(units)):
            if chance:
                spread[positive * size : positive * size + len(chances)] += chance * chances
        chances = spread
    smaller_side = (len(chances) - 1 - abs(sum(differences)) // step) // 2
    return min(1.0, 2 * float(chances[: smaller_side + 1].sum()))


def smallest_p(units: int) -> float:
    """The least that a two-sided sign or sign-flip test over this many units can give."""
    return min(1.0, 2.0 ** (1 - units))


def cluster_bootstrap(
    totals: ArrayLike, sizes: ArrayLike, *, seed: int = 0, confidence: float = 0.95
) -> Interval | None:
    """The percentile interval of sum(totals) / sum(sizes), resampling whole clusters. None below two."""
    kinds, counts = np.unique(np.column_stack((totals, sizes)), axis=0, return_counts=True)
    clusters = int(counts.sum())
    if clusters < 2:
        return None
    # Equal clusters are interchangeable, so a resample is a count of each kind, whatever their number.
    random = np.random.default_rng(seed)
    batches = _batches(RESAMPLES, len(kinds))
    sums = np.concatenate([random.multinomial(clusters, counts / clusters, n) @ kinds for n in batches])
    tail = (1 - confidence) / 2
    low, high = np.quantile(sums[:, 0] / sums[:, 1], (tail, 1 - tail))
    return float(low), float(high)


def centred_ranks(scores: ArrayLike) -> np.ndarray:
    """For each score, how many are below it minus how many are above."""
    _, position, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: np.ndarray = 2 * np.cumsum(counts) - counts - counts.sum()
    return ranks[position]


def auc(scores: ArrayLike, outcomes: ArrayLike) -> float | None:
    """The chance that a success outscores a failure, a tie counting half. None with one class."""
    success = np.asarray(outcomes, dtype=bool)
    pairs = int(success.sum()) * int((~success).sum())
    return 0.5 + float(centred_ranks(scores)[success].sum()) / (2 * pairs) if pairs else None


def cluster_permutation_test(
    scores: np.ndarray, outcomes: ArrayLike, clusters: ArrayLike, *, seed: int = 0
) -> list[float]:
    """For each row of scores, the two-sided p of its AUC when clusters swap their outcomes whole.

    A cluster that is given fewer outcomes than it has members repeats them.
    """
    order = np.argsort(clusters, kind="stable")
    _, start, size = np.unique(np.asarray(clusters)[order], return_index=True, return_counts=True)
    start, size = start.astype(np.int32), size.astype(np.int32)  # which divide much faster
    position = np.arange(len(order), dtype=np.int32) - start.repeat(size)
    outcome = np.asarray(outcomes, dtype=float)[order]
    ranks = np.array([centred_ranks(row)[order] for row in scores], dtype=float).T
    sums = []
    for donors in _orders(len(size), len(order), seed):
        first, length = start[donors].repeat(size, axis=1), size[donors].repeat(size, axis=1)
        sums.append(outcome.take(first + position % length) @ ranks)
    swapped, observed = np.concatenate(sums), outcome @ ranks
    tail = np.minimum((swapped >= observed).mean(axis=0), (swapped <= observed).mean(axis=0))
    return [min(1.0, 2 * float(share)) for share in tail]


def _orders(units: int, cost_of_each: int, seed: int) -> Iterator[np.ndarray]:
    """Batches of permutations: all of them if they are few, else the identity and a random sample."""
    identity = np.arange(units)
    if factorial(min(units, 20)) <= PERMUTATIONS:
        every = np.array(list(permutations(identity)))
        yield from np.array_split(every, len(_batches(len(every), cost_of_each)))
        return
    yield identity[None]
    random = np.random.default_rng(seed)
    for count in _batches(PERMUTATIONS - 1, cost_of_each):
        yield random.permuted(np.tile(identity, (count, 1)), axis=1)


def _batches(draws: int, size_of_each: int) -> list[int]:
    most = max(1, _NUMBERS_AT_ONCE // size_of_each)
    return [min(most, draws - start) for start in range(0, draws, most)]


def _fair_binomial(trials: int) -> np.ndarray:
    if trials <= 1000:  # in whole numbers, so that small samples give exact fractions
        return np.array([comb(trials, heads) / 2**trials for heads in range(trials + 1)])
    heads = np.arange(trials)
    logs = np.concatenate(([0.0], np.cumsum(np.log((trials - heads) / (heads + 1)))))
    weights: np.ndarray = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights
