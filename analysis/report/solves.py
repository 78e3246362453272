"""How many calls each controller takes to solve."""

from collections import Counter, defaultdict
from itertools import accumulate

from refold.events.repair import RoundCommitted
from refold.projections.scope import controllers_of
from refold.projections.transcript import Transcript


def solve_curves(transcript: Transcript) -> dict[str, list[float]]:
    """By controller, the share of its finished episodes that are solved within 0, 1, 2, ... calls."""
    solved_at: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
    longest = 0
    for name, started in transcript.starts.items():
        if name in transcript.ends and (rounds := transcript.rounds[name]):
            spent = list(accumulate(len(event.calls or event.pool) for event in rounds))
            solves = (calls for calls, event in zip(spent, rounds, strict=True) if _solves(event))
            solved_at[started.controller][next(solves, None)] += 1
            longest = max(longest, spent[-1])
    return {
        name: _shares(solved_at[name], longest)
        for name in controllers_of(transcript.run)
        if name in solved_at
    }


def _solves(event: RoundCommitted) -> bool:
    return any(member.j == event.winner and member.fields["v"] for member in event.pool)


def _shares(solved_at: Counter[int | None], longest: int) -> list[float]:
    episodes = solved_at.total()
    return [solved / episodes for solved in accumulate(solved_at[calls] for calls in range(longest + 1))]
