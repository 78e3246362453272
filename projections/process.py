"""How episodes went, apart from their outcome. These counts describe; they are not effects."""

from collections.abc import Sequence
from itertools import takewhile

from refold.events.base import Record
from refold.events.repair import Candidate
from refold.projections.outcomes import Finished


class Process(Record, frozen=True):
    """Totals. Each is None where an import does not say."""

    calls: int | None
    input_tokens: int | None = None
    output_tokens: int | None = None
    frontier_states: int | None = None  # distinct diagnostics among an episode's commitments before a solve
    recoveries: int | None = None  # episodes solved after a commitment that made no progress


def process_of(episodes: Sequence[Finished]) -> Process:
    counted = [episode.calls for episode in episodes if episode.calls is not None]
    total = sum(counted) if len(counted) == len(episodes) else None
    calls = [call for episode in episodes for event in episode.rounds for call in event.calls]
    if not calls:
        return Process(total)
    paths = [(episode.solved, _unsolved_commitments(episode)) for episode in episodes]
    return Process(
        calls=total,
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        frontier_states=sum(len({state.signature for state in path}) for _, path in paths),
        recoveries=sum(solved and any(state.fields["p"] <= 0 for state in path) for solved, path in paths),
    )


def _unsolved_commitments(episode: Finished) -> list[Candidate]:
    winners = (member for event in episode.rounds for member in event.pool if member.j == event.winner)
    return list(takewhile(lambda winner: not winner.fields["v"], winners))
