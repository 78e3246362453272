"""What earlier executions of a run recorded, as far as its unfinished episodes need it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from refold.events.reader import Reader
from refold.events.repair import CandidateChecked, EpisodeFinished, EpisodeStarted, RoundCommitted
from refold.events.runs import ModelReplied
from refold.projections.episode import EpisodeState, apply
from refold.runtime.models.base import Reply


@dataclass
class History:
    """Some episodes of a run, as the log has them. An empty one is that of a new run."""

    states: dict[str, EpisodeState] = field(default_factory=dict)  # of each episode that has started
    finished: set[str] = field(default_factory=set)
    replies: dict[str, Reply] = field(default_factory=dict)  # by request; another run's may be added
    checks: dict[str, list[tuple[CandidateChecked, str]]] = field(default_factory=dict)  # by task

    @classmethod
    def read(
        cls,
        reader: Reader,
        run: str,
        episodes: Collection[str] | None = None,
        tasks: Collection[str] | None = None,
    ) -> "History":
        """Of these started episodes and these tasks' checks, or of all."""
        return cls(
            episode_states(reader, run, started_episodes(reader, run) if episodes is None else episodes),
            finished_episodes(reader, run),
            recorded_replies(reader, run, episodes),
            recorded_checks(reader, run, tasks),
        )


def started_episodes(reader: Reader, run: str) -> dict[str, EpisodeStarted]:
    return {at.episode or "": at.event for at in reader.events(run, EpisodeStarted)}


def finished_episodes(reader: Reader, run: str) -> set[str]:
    return {at.episode or "" for at in reader.events(run, EpisodeFinished)}


def episode_states(reader: Reader, run: str, episodes: Collection[str]) -> dict[str, EpisodeState]:
    states = dict.fromkeys(episodes, EpisodeState())
    for at in reader.events(run, RoundCommitted, episodes=episodes):
        episode = at.episode or ""
        states[episode] = apply(states[episode], at.event)
    return states


def recorded_replies(reader: Reader, run: str, episodes: Collection[str] | None = None) -> dict[str, Reply]:
    """Paid replies by request."""
    events = [at.event for at in reader.events(run, ModelReplied, episodes=episodes)]
    texts = reader.texts({event.reply for event in events})
    return {event.request: as_reply(event, texts[event.reply]) for event in events}


def as_reply(event: ModelReplied, text: str) -> Reply:
    return Reply(text, event.stop, event.input_tokens, event.output_tokens)


def recorded_checks(
    reader: Reader, run: str, tasks: Collection[str] | None
) -> dict[str, list[tuple[CandidateChecked, str]]]:
    """Each task's checks, with the text that their edits put in."""
    events = [
        at.event for at in reader.events(run, CandidateChecked) if tasks is None or at.event.task in tasks
    ]
    texts = reader.texts({event.edit.text for event in events})
    checks = defaultdict(list)
    for event in events:
        checks[event.task].append((event, texts[event.edit.text]))
    return dict(checks)
