"""How finished episodes went, in a few numbers each. These counts describe; they are not effects."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from msgspec.structs import astuple

from refold.events.base import Record
from refold.events.repair import Candidate, EpisodeFinished, EpisodeStarted, RepairSettings, RoundCommitted
from refold.projections.roster import Roster
from refold.projections.scope import controllers_of
from refold.projections.selective import Authority, authority_reached, open_rounds
from refold.projections.transcript import Transcript, transcripts


class Process(Record, frozen=True):
    """Of one episode, or the total of several. Each is None where an import does not say."""

    calls: int | None
    input_tokens: int | None = None
    output_tokens: int | None = None
    frontier_states: int | None = None  # distinct diagnostics among an episode's commitments before a solve
    recoveries: int | None = None  # episodes solved after a commitment that made no progress


class Finished(Record, frozen=True):
    name: str
    started: EpisodeStarted
    solved: bool
    process: Process
    calls_in_rounds: int  # of an import, its candidates
    solved_at: int | None  # those calls up to the end of the round that solved it
    had_choice: bool  # some pool has two candidates
    authority: Authority | None  # of a selective controller
    dollars: float | None  # None: not asked for, or a reply has no price


def finished_episodes(
    roster: Roster, controllers: Sequence[str] = (), *, priced: bool = False
) -> dict[str, list[Finished]]:
    """By controller, and in each by task, model and seed, since the order of the log depends on timing."""
    found: dict[str, list[Finished]] = {name: [] for name in roster.scope(controllers).controllers}
    values = {name: each.value for name, each in controllers_of(roster.run).items() if each and each.value}
    budget = roster.run.settings(RepairSettings).calls if values else 0
    for transcript in transcripts(roster, roster.finished(controllers)):
        for name, started in transcript.starts.items():
            rounds, end, value = transcript.rounds[name], roster.ends[name], values.get(started.controller)
            spent = list(accumulate(len(event.calls or event.pool) for event in rounds))
            solves = (calls for calls, event in zip(spent, rounds, strict=True) if _solves(event))
            episode = Finished(
                name,
                started,
                end.solved,
                _process(end, rounds),
                calls_in_rounds=max(spent, default=0),
                solved_at=next(solves, None),
                had_choice=any(len(event.pool) > 1 for event in rounds),
                authority=authority_reached(value, open_rounds(rounds, budget)) if value else None,
                dollars=_dollars(transcript, rounds) if priced else None,
            )
            found[started.controller].append(episode)
    for episodes in found.values():
        episodes.sort(key=lambda episode: condition(episode.started))
    return found


def condition(started: EpisodeStarted) -> tuple[str, str, int]:
    """What two controllers' episodes must share to be compared."""
    return started.task, started.model, started.seed


def total_process(episodes: Iterable[Finished]) -> Process:
    columns = zip(*(astuple(episode.process) for episode in episodes), strict=True)
    return Process(*(None if None in column else sum(column) for column in columns))


def _process(end: EpisodeFinished, rounds: Sequence[RoundCommitted]) -> Process:
    calls = [call for event in rounds for call in event.calls]
    if not calls:
        return Process(end.calls)
    path = _unsolved_commitments(rounds)
    return Process(
        calls=end.calls,
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        frontier_states=len({state.signature for state in path}),
        recoveries=end.solved and any(state.fields["p"] <= 0 for state in path),
    )


def _unsolved_commitments(rounds: Sequence[RoundCommitted]) -> list[Candidate]:
    winners = (member for event in rounds for member in event.pool if member.j == event.winner)
    return list(takewhile(lambda winner: not winner.fields["v"], winners))


def _solves(event: RoundCommitted) -> bool:
    return any(member.j == event.winner and member.fields["v"] for member in event.pool)


def _dollars(transcript: Transcript, rounds: Sequence[RoundCommitted]) -> float | None:
    replies = (transcript.replies.get(call.request) for event in rounds for call in event.calls)
    prices = [reply.dollars for reply in replies if reply]
    return None if None in prices else sum(filter(None, prices))
