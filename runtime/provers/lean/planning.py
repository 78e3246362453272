"""Which moves one call offers: those of its strategy first, and none that the episode has refuted."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from random import Random

from refold.events.repair import Strategy
from refold.runtime.models.base import Brief
from refold.runtime.provers.lean.analogies import analogies
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof
from refold.runtime.provers.lean.goals import Goal
from refold.runtime.provers.lean.moves import Moves

PAGE = 16  # new moves in one portfolio, which keeps a check to a fraction of a second
LAST_RESORT = 5  # the call that also searches the imports, which a worker takes a second to index

# A strategy draws on its own family of moves. When it is picked again, it goes on to those not yet tried.
FAMILIES: dict[Strategy, tuple[str, ...]] = {
    "local": ("close", "search", "unfold", "induct", "analogy", "split"),
    "multi_error": ("split", "analogy", "induct", "unfold", "search", "close"),
    "reconstruct": ("analogy", "unfold", "search", "induct", "split", "close"),
    "structural": ("induct", "search", "unfold", "analogy", "split", "close"),
    "rewrite": ("unfold", "search", "induct", "analogy", "split", "close"),
    "restart": ("search", "induct", "analogy", "unfold", "split", "close"),
}


class Plan:
    """One call's work on one declaration. `history` has the parent's proof first, then the latest tried."""

    def __init__(self, brief: Brief, context: Context, history: Sequence[Proof], rng: Random) -> None:
        self.strategy = brief.strategy
        self.context = context
        self.history = history
        self.rng = rng
        self.is_solved = any(proof.check.verdict == "solved" for proof in history)
        self._searches = brief.strategy == "restart" or brief.j == LAST_RESORT
        self._offered = dict.fromkeys(move for proof in history for move in proof.offered)
        self._banned = context.missing_tactics.union(*(proof.spoilers for proof in history))

    def moves(self, goal: Goal) -> Moves:
        return Moves(self.context, goal, self._banned, self.rng)

    def page(self, goal: Goal, refuted: Collection[str]) -> list[str]:
        """Moves for a goal. Those that were offered before and never ran here come first."""
        moves = self.moves(goal)
        families = islice(filter(None, self._families(goal, moves)), 2)
        new = (move for family in families for move in family if move not in self._offered)
        if self.is_solved:  # another proof is worth less than the first
            return list(islice(_distinct(new), PAGE // 2))
        waiting = [move for move in self._offered if move not in refuted and moves.is_usable(move)]
        last = moves.closing("imports") if self._searches else []
        return list(_distinct([*waiting[:PAGE], *islice(_distinct(new), PAGE), *last]))

    def _families(self, goal: Goal, moves: Moves) -> Iterator[list[str]]:
        begun = []
        for name in FAMILIES[self.strategy]:
            family = self._analogies(goal, moves) if name == "analogy" else moves.closing(name)
            best = family[:PAGE]
            if 2 * sum(move in self._offered for move in best) > len(best):
                begun.append(family)
            else:
                yield family
        yield from begun

    def _analogies(self, goal: Goal, moves: Moves) -> list[str]:
        borrowed = analogies(self.context) if goal is self.context.goal else ()
        return list(islice(_distinct(filter(moves.is_usable, borrowed)), PAGE - 4))


def _distinct(moves: Iterable[str]) -> Iterator[str]:
    seen = set()
    for move in moves:
        if move not in seen:
            seen.add(move)
            yield move
