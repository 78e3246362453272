"""Samples that a file has sorted by answer, whose first few would then always agree."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from math import lgamma, log

from msgspec.structs import replace

from refold.analysis.answers import final_answer
from refold.runtime.judge.problems import Problem
from refold.runtime.notices import notices

LOOKED_AT = 200  # problems whose samples differ
FEWEST_SORTED = 20
CHANCE = 1e-9  # that so many would look sorted in a random order


def in_drawn_order(problems: Sequence[Problem]) -> Sequence[Problem]:
    """As they are, or shuffled if they are sorted. Independent samples are as likely in any order."""
    if not _are_sorted(problems):
        return problems
    notices.warning("the samples are sorted by answer, so they are shuffled")
    return [
        replace(each, samples=tuple(random.Random(each.problem).sample(each.samples, len(each.samples))))
        for each in problems
    ]


def _are_sorted(problems: Sequence[Problem]) -> bool:
    differing = (each.samples for each in problems if len(set(each.samples)) > 1)
    chances = []
    for samples in islice(differing, LOOKED_AT):
        found = {sample: final_answer(sample) for sample in set(samples)}
        # Equal texts or equal answers may be what was put together.
        orders = (samples, [found[sample] for sample in samples])
        chances.append(min((_log_chance(each) for each in orders if _is_grouped(each)), default=None))
    telling = [each for each in chances if each]
    is_the_rule = chances.count(None) <= len(telling) / 10
    return is_the_rule and len(telling) >= FEWEST_SORTED and sum(telling) < log(CHANCE)


def _is_grouped(answers: Sequence[str | None]) -> bool:
    return len(list(groupby(answers))) == len(set(answers))


def _log_chance(answers: Sequence[str | None]) -> float:
    """That a random order keeps equal answers together."""
    sizes = Counter(answers).values()
    chance = lgamma(len(sizes) + 1) + sum(lgamma(size + 1) for size in sizes) - lgamma(len(answers) + 1)
    return round(chance, 9)
