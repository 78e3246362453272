"""Which moves one call offers: those of its strategy first, and none that the episode has refuted."""

from collections.abc import Collection, Sequence
from random import Random

from refold.events.repair import Strategy
from refold.runtime.models.tactics.lean.analogies import analogies
from refold.runtime.models.tactics.lean.faults import Proof
from refold.runtime.models.tactics.lean.goals import Goal
from refold.runtime.models.tactics.lean.library import Library
from refold.runtime.models.tactics.lean.moves import Moves

PAGE = 16  # moves in one portfolio, which keeps a check to a fraction of a second

# A strategy that is picked again goes on to the families that the bandit is least likely to reach.
FAMILIES: dict[Strategy, tuple[str, ...]] = {
    "local": ("close", "unfold", "search", "analogy", "induct", "split"),
    "multi_error": ("split", "search", "unfold", "induct", "analogy", "close"),
    "reconstruct": ("analogy", "search", "unfold", "induct", "split", "close"),
    "structural": ("induct", "unfold", "search", "analogy", "split", "close"),
    "rewrite": ("unfold", "search", "analogy", "induct", "split", "close"),
    "restart": ("search", "analogy", "induct", "unfold", "split", "close"),
}


class Plan:
    """One call's work on one declaration."""

    def __init__(self, strategy: Strategy, library: Library, history: Sequence[Proof], rng: Random) -> None:
        self.strategy = strategy
        self.library = library
        self.history = history
        self.rng = rng
        self._offered = dict.fromkeys(move for proof in history for move in proof.offered)
        unknown = {word for proof in history for word in proof.unknown_tactics}
        self._missing = library.missing_tactics | unknown

    def moves(self, goal: Goal) -> Moves:
        return Moves(self.library, goal, self._missing, self.rng)

    def page(self, goal: Goal, refuted: Collection[str], *, size: int = PAGE) -> list[str]:
        """Moves for a goal. Those offered before that never ran here come first."""
        moves = self.moves(goal)
        families = [self._family(name, goal, moves) for name in FAMILIES[self.strategy]]
        offered = self._offered
        families.sort(
            key=lambda family: 2 * sum(move in offered for move in family[:PAGE]) > len(family[:PAGE])
        )
        waiting = [move for move in offered if move not in refuted and moves.can_parse(move)]
        new = dict.fromkeys(move for family in families for move in family if move not in offered)
        return [*waiting[-PAGE:], *list(new)[:size]]

    def _family(self, name: str, goal: Goal, moves: Moves) -> list[str]:
        if name != "analogy":
            return moves.closing(name)
        return list(dict.fromkeys(analogies(self.library))) if goal is self.library.goal else []
