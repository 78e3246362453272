"""How many calls each controller takes to solve."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from refold.projections.process import Finished


def solve_curves(finished: Mapping[str, Sequence[Finished]]) -> dict[str, list[float]]:
    """By controller, the share of its finished episodes that are solved within 0, 1, 2, ... calls."""
    longest = max((each.calls_in_rounds for own in finished.values() for each in own), default=0)
    return {controller: _shares(own, longest) for controller, own in finished.items() if own and longest}


def _shares(episodes: Sequence[Finished], longest: int) -> list[float]:
    solved_at = Counter(each.solved_at for each in episodes)
    return [solved / len(episodes) for solved in accumulate(solved_at[calls] for calls in range(longest + 1))]
