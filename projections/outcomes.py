"""Finished episodes, each with its labels, its outcome and its rounds."""

from collections import defaultdict
from collections.abc import Sequence

from refold.events.base import Record
from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeFinished, EpisodeInterrupted, EpisodeStarted, RoundCommitted
from refold.projections.scope import Scope, controllers_of, pick_controllers


class Finished(Record, frozen=True):
    name: str
    started: EpisodeStarted
    solved: bool
    calls: int | None
    rounds: Sequence[RoundCommitted]

    @property
    def condition(self) -> tuple[str, str, int, str]:
        return self.started.task, self.started.model, self.started.seed, self.started.controller


def finished_episodes(
    reader: Reader, run: Run, controllers: Sequence[str] = ()
) -> tuple[list[Finished], Scope]:
    picked = pick_controllers(run, controllers)
    starts = {
        at.episode or "": at.event
        for at in reader.events(run.id, EpisodeStarted)
        if at.event.controller in picked
    }
    only = None if len(picked) == len(controllers_of(run)) else starts.keys()
    ends = {at.episode: at.event for at in reader.events(run.id, EpisodeFinished, episodes=only)}
    interrupted = {
        at.episode for at in reader.events(run.id, EpisodeInterrupted, episodes=only)
    } - ends.keys()
    rounds = defaultdict(list)
    for at in reader.events(run.id, RoundCommitted, episodes=only):
        rounds[at.episode].append(at.event)
    episodes = [
        Finished(name, started, ends[name].solved, ends[name].calls, rounds.get(name, ()))
        for name, started in starts.items()
        if name in ends
    ]
    episodes.sort(key=lambda episode: episode.condition)  # the order of the log depends on timing
    still_open = len(starts) - len(episodes) - len(interrupted)
    return episodes, Scope(run.id, picked, len(episodes), len(interrupted), still_open)
