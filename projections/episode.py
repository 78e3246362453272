"""An episode's state: the one fold that a live run, a resumed run and a fork all use."""

from collections.abc import Iterable, Mapping
from functools import reduce

from refold.events.base import Record
from refold.events.repair import RoundCommitted, Strategy


class EpisodeState(Record, frozen=True):
    rounds: int = 0
    calls: int = 0
    incumbent: str | None = None  # None: the task's file
    result: str | None = None  # the first verified winner
    tried: tuple[str, ...] = ()  # distinct candidates, oldest first
    seen: Mapping[str, int] = {}  # candidates by signature
    arms: Mapping[Strategy, tuple[int, float]] = {}  # calls and total credit


def apply(state: EpisodeState, event: RoundCommitted) -> EpisodeState:
    incumbent, result, tried, seen = state.incumbent, state.result, state.tried, dict(state.seen)
    credit = {}
    for member in event.pool:
        credit[member.j] = member.fields["c"]
        seen[member.signature] = seen.get(member.signature, 0) + 1
        if member.candidate not in tried:
            tried += (member.candidate,)
        if member.j == event.winner and event.adopted:
            incumbent = member.candidate
        if member.j == event.winner and member.fields["v"] and result is None:
            result = member.candidate
    arms = dict(state.arms)
    for call in event.calls:
        calls, total = arms.get(call.strategy, (0, 0.0))
        arms[call.strategy] = (calls + 1, total + credit.get(call.j, 0.0))  # a miss earns nothing
    return EpisodeState(event.round, state.calls + len(event.calls), incumbent, result, tried, seen, arms)


def fold(rounds: Iterable[RoundCommitted]) -> EpisodeState:
    return reduce(apply, rounds, EpisodeState())
