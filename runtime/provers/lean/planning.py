"""Which moves one call offers: those of its strategy first, and none that the episode has refuted."""

from collections.abc import Collection, Sequence
from random import Random

from refold.events.repair import Strategy
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof
from refold.runtime.provers.lean.goals import Goal
from refold.runtime.provers.lean.moves import Moves

PAGE = 24  # the most moves that are carried over from earlier calls, and the most for a second proof
DEPTHS = (1, 2, 4)  # when every family has been tried, its templates get further premises

FAMILIES: dict[Strategy, str] = {
    "local": "close",
    "multi_error": "split",
    "reconstruct": "analogy",
    "structural": "induct",
    "rewrite": "rewrite",
    "restart": "search",
}
_IN_TURN = list(FAMILIES.values())


class Plan:
    """Call `j`'s work on one declaration. `history` has the parent's proof first, then the latest tried."""

    def __init__(
        self,
        strategy: Strategy,
        j: int,
        context: Context,
        history: Sequence[Proof],
        rng: Random,
        *,
        is_second: bool = False,
    ) -> None:
        """If it `is_second` of two siblings, the first takes the moves that wait from earlier calls."""
        self._carried = 0 if is_second else PAGE
        self.strategy = strategy
        self.context = context
        self.history = history
        self.rng = rng
        self.is_solved = any(proof.check.verdict == "solved" for proof in history)
        self._turn = (j - 1) % len(_IN_TURN)
        self._offered = dict.fromkeys(move for proof in history for move in proof.offered)
        self._banned = context.missing_tactics.union(*(proof.spoilers for proof in history))

    def moves(self, goal: Goal) -> Moves:
        return Moves(self.context, goal, self._banned, self.rng)

    def page(self, goal: Goal, refuted: Collection[str]) -> list[str]:
        """Moves for a goal. Those that were offered before and never ran here come first."""
        moves = self.moves(goal)
        new = self._untried(moves)
        if self.is_solved:  # another proof is worth less than the first
            return new[: PAGE // 3]
        waiting = [move for move in self._offered if move not in refuted and moves.is_usable(move)]
        return [*waiting[: self._carried], *new]

    def is_new(self, move: str) -> bool:
        return move not in self._offered

    def _untried(self, moves: Moves) -> list[str]:
        """The strategy's own, and those of the family whose turn it is: so six calls try every family."""
        due, later = _IN_TURN[self._turn], _IN_TURN[self._turn + 1 :]
        # A sibling has the next turn or the last, so a call with nothing to do looks further off.
        groups = [(FAMILIES[self.strategy], due), *((family,) for family in [*later[::-1], *_IN_TURN])]
        for depth in DEPTHS:
            for group in groups:
                page = (move for family in dict.fromkeys(group) for move in moves.closing(family, depth))
                if new := [move for move in dict.fromkeys(page) if self.is_new(move)]:
                    return new
        return []
