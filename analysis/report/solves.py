"""How many calls each controller takes to solve."""

from collections import Counter, defaultdict
from itertools import accumulate

from refold.analysis.report.roster import Roster
from refold.events.repair import RoundCommitted
from refold.projections.scope import controllers_of


def solve_curves(roster: Roster) -> dict[str, list[float]]:
    """By controller, the share of its finished episodes that are solved within 0, 1, 2, ... calls."""
    spent = Counter[str]()
    first_solve: dict[str, int] = {}
    for name, event in roster.rounds():
        spent[name] += len(event.calls or event.pool)
        if _solves(event):
            first_solve.setdefault(name, spent[name])
    solved_at: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
    for name in spent:
        solved_at[roster.starts[name].controller][first_solve.get(name)] += 1
    longest = max(spent.values(), default=0)
    return {
        name: _shares(solved_at[name], longest) for name in controllers_of(roster.run) if name in solved_at
    }


def _solves(event: RoundCommitted) -> bool:
    return any(member.j == event.winner and member.fields["v"] for member in event.pool)


def _shares(solved_at: Counter[int | None], longest: int) -> list[float]:
    episodes = solved_at.total()
    return [solved / episodes for solved in accumulate(solved_at[calls] for calls in range(longest + 1))]
