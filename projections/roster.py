"""A run's episodes by name, with how each began and ended. Their rounds and texts stay in the log."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeFinished, EpisodeInterrupted, EpisodeStarted, TaskAdmitted
from refold.projections.funnel import likeliest_rule
from refold.projections.pools import Pools
from refold.projections.rules import CONTROLLERS, Rule, parse_rule
from refold.projections.scope import Scope, controllers_of, pick_controllers


class Roster:
    def __init__(self, reader: Reader, run: Run, rule: str | None = None) -> None:
        """`rule` is the one that made an import's commitments, if it is known."""
        self.reader = reader
        self.run = run
        self._given_rule = rule
        self._rules: dict[str, Rule | None] = {}
        starts = [(at.episode or "", at.event) for at in reader.events(run.id, EpisodeStarted)]
        if run.started.job != "import":  # by number, which keeps a task's episodes together
            starts.sort(key=lambda each: (len(each[0]), each[0]))
        self.starts = dict(starts)
        self.ends = {at.episode or "": at.event for at in reader.events(run.id, EpisodeFinished)}
        stops = reader.events(run.id, EpisodeInterrupted)
        self.interruptions = {at.episode: at.event.reason for at in stops if at.episode not in self.ends}

    @cached_property
    def by_task(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, started in self.starts.items():
            found[started.task].append(name)
        return found

    @cached_property
    def admissions(self) -> dict[str, int]:
        """For each task, the number of its TaskAdmitted event."""
        return {at.event.task: at.seq for at in self.reader.events(self.run.id, TaskAdmitted)}

    def finished(self, controllers: Sequence[str] = ()) -> list[str]:
        """The finished episodes of these controllers, or of all."""
        picked = pick_controllers(self.run, controllers)
        return [name for name, each in self.starts.items() if each.controller in picked and name in self.ends]

    def scope(self, controllers: Sequence[str] = ()) -> Scope:
        picked = pick_controllers(self.run, controllers)
        own = [name for name, started in self.starts.items() if started.controller in picked]
        finished, interrupted = (
            sum(name in each for name in own) for each in (self.ends, self.interruptions)
        )
        return Scope(self.run.id, picked, finished, interrupted, len(own) - finished - interrupted)

    def rule_of(self, controller: str) -> Rule | None:
        if controller not in self._rules:
            self._rules[controller] = self._find_rule(controller)
        return self._rules[controller]

    def _find_rule(self, name: str) -> Rule | None:
        """An import records no rule, so unless given it is the one that its commitments follow best."""
        run = self.run
        if run.started.job == "judge":  # whose prover is a built-in controller
            return parse_rule(CONTROLLERS[name].rule)
        if controller := controllers_of(run)[name]:
            return parse_rule(controller.rule, run.started.fields)
        if self._given_rule:
            return parse_rule(self._given_rule, run.started.fields)
        return likeliest_rule(Pools(self.reader, run, [name])) if run.started.fields else None
