"""When to stop sampling a problem: once its leading answer is settled.

With a flat prior on how the votes of the two leading answers divide, the leader is settled when it is truly
the commoner with probability 0.95. That takes 4 votes against none, 6 against 1, or 8 against 2.
"""

from collections import Counter
from functools import lru_cache
from math import comb

from refold.events.judging import SamplesClassed

ODDS = 20  # the chance that the leader is not the commoner may be 1 in so many


def samples_wanting(classed: SamplesClassed) -> int:
    """The fewest further samples that could settle it, so drawing them at once wastes none."""
    votes = Counter(each for each in classed.members if classed.classes[each].answer is not None)
    leader, rival, *_ = [*sorted(votes.values(), reverse=True), 0, 0]
    return max(0, _votes_needed(rival) - leader)


def settled_after(classed: SamplesClassed) -> int | None:
    """How many samples it took, if the leader was ever settled."""
    votes: Counter[int] = Counter()
    leader = rival = 0
    for drawn, member in enumerate(classed.members, 1):
        if classed.classes[member].answer is not None:
            votes[member] += 1
            if votes[member] > leader:
                leader = votes[member]
            else:
                rival = max(rival, votes[member])
            if leader >= _votes_needed(rival):
                return drawn
    return None


@lru_cache(maxsize=4096)
def _votes_needed(rival: int) -> int:
    """The Beta posterior's mass below 1/2 is a tail of fair coin tosses, which is counted exactly."""
    tosses = 2 * rival + 1
    tail, last = 2 ** (tosses - 1), comb(tosses, rival)  # the ways to throw at most, and just, `rival` heads
    while ODDS * tail > 2**tosses:
        tosses += 1
        tail, last = 2 * tail - last, last * tosses // (tosses - rival)
    return tosses - 1 - rival
