"""Which strategies the next round's siblings get: UCB over task-local mean credit."""

from math import log, sqrt
from typing import get_args

from refold.events.repair import Bandit, Strategy
from refold.projections.episode import EpisodeState

STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
_FROM_INCUMBENT = tuple(strategy for strategy in STRATEGIES if strategy != "restart")


def pick_strategies(
    state: EpisodeState, bandit: Bandit, count: int, *, restart: bool = True
) -> list[Strategy]:
    """The best `count` arms. Ties go to the earlier one, and a round wider than the list goes round again."""
    horizon = log(state.calls + 2)
    prior = bandit.prior_mean * bandit.prior_calls

    def bound(strategy: Strategy) -> float:
        calls, credit = state.arms.get(strategy, (0, 0.0))
        weight = bandit.prior_calls + calls
        return (prior + credit) / weight + bandit.exploration * sqrt(horizon / weight)

    ranked = sorted(STRATEGIES if restart else _FROM_INCUMBENT, key=bound, reverse=True)
    return [ranked[index % len(ranked)] for index in range(count)]
