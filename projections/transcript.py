"""All that a run records of some episodes, with each call joined to its reply and its check."""

from collections import defaultdict
from collections.abc import Collection

from refold.events.reader import Reader, Run
from refold.events.repair import (
    CandidateChecked,
    EpisodeFinished,
    EpisodeInterrupted,
    EpisodeStarted,
    RoundCommitted,
    TaskAdmitted,
)
from refold.events.runs import ModelReplied
from refold.projections.funnel import likeliest_rule
from refold.projections.pools import Pools
from refold.projections.rules import CONTROLLERS, Rule, parse_rule
from refold.projections.scope import controllers_of


class Transcript:
    """Long texts stay in the log, but for the tasks' files."""

    def __init__(
        self, reader: Reader, run: Run, only: Collection[str] | None = None, rule: str | None = None
    ) -> None:
        """`rule` is the one that made an import's commitments, if it is known."""
        self.reader = reader
        self.run = run
        everyone = {at.episode or "": at.event for at in reader.events(run.id, EpisodeStarted)}
        self.starts = {name: everyone[name] for name in (_in_order(run, everyone) if only is None else only)}
        self.ends = {at.episode: at.event for at in reader.events(run.id, EpisodeFinished, episodes=only)}
        stops = reader.events(run.id, EpisodeInterrupted, episodes=only)
        self.interruptions = {at.episode: at.event.reason for at in stops if at.episode not in self.ends}
        self.rounds: defaultdict[str, list[RoundCommitted]] = defaultdict(list)
        for at in reader.events(run.id, RoundCommitted, episodes=only):
            self.rounds[at.episode or ""].append(at.event)

        names = {started.task for started in self.starts.values()}
        admitted = (at.event for at in reader.events(run.id, TaskAdmitted))
        self.tasks = {event.task: event for event in admitted if event.task in names}
        texts = reader.texts({task.text for task in self.tasks.values()})
        self.files = {name: texts[task.text] for name, task in self.tasks.items()}

        # What coupled arms share is recorded under whichever asked first, and what forks inherit under none.
        peers = None
        if only is not None and run.started.job != "fork":
            peers = [name for name, started in everyone.items() if started.task in names]
        checks = (at.event for at in reader.events(run.id, CandidateChecked, episodes=peers))
        self.checks = {event.candidate: event for event in checks}
        self.replies = self._find_replies(peers)
        controllers = {started.controller for started in self.starts.values()}
        self.rules = {name: self._rule_of(name, rule) for name in controllers}

    def _find_replies(self, peers: Collection[str] | None) -> dict[str, ModelReplied]:
        """A fork inherits replies from its original, and a repair reuses those of earlier repairs."""
        calls = (call for events in self.rounds.values() for event in events for call in event.calls)
        missing = {call.request for call in calls if call.miss != "too_long"}
        runs = [run.id for run in self.reader.runs()]
        originals = {started.origin.run for started in self.starts.values() if started.origin}
        found = {}
        for run in (self.run.id, *originals, *reversed(runs[: runs.index(self.run.id)])):
            if not missing:
                break
            for at in self.reader.events(run, ModelReplied, episodes=peers if run == self.run.id else None):
                if at.event.request in missing:
                    found[at.event.request] = at.event
            missing -= found.keys()
        return found

    def _rule_of(self, name: str, given: str | None) -> Rule | None:
        """An import records no rule, so unless given it is the one that its commitments follow best."""
        run = self.run
        if run.started.job == "judge":  # whose prover is a built-in controller
            return parse_rule(CONTROLLERS[name].rule)
        if controller := controllers_of(run)[name]:
            return parse_rule(controller.rule, run.started.fields)
        if given:
            return parse_rule(given, run.started.fields)
        return likeliest_rule(Pools(self.reader, run, [name])) if run.started.fields else None


def _in_order(run: Run, names: Collection[str]) -> Collection[str]:
    """By number, which keeps a task's episodes together. The order in which they start depends on timing."""
    return names if run.started.job == "import" else sorted(names, key=lambda name: (len(name), name))
