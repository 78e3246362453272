"""All that a run records of some episodes, with each call joined to its reply and its check."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from refold.events.repair import CandidateChecked, RoundCommitted, TaskAdmitted
from refold.events.runs import ModelReplied
from refold.projections.roster import Roster

BATCH = 2_000  # episodes whose transcripts are in memory at once


class Transcript:
    """Each part is read when it is first used. Long texts stay in the log, but for the tasks' files."""

    def __init__(self, roster: Roster, only: Collection[str] | None = None) -> None:
        self.roster = roster
        self.reader, self.run = roster.reader, roster.run
        self._only = only
        self.starts = roster.starts if only is None else {name: roster.starts[name] for name in only}

    @cached_property
    def rounds(self) -> defaultdict[str, list[RoundCommitted]]:
        found = defaultdict(list)
        for at in self.reader.events(self.run.id, RoundCommitted, episodes=self._only):
            found[at.episode or ""].append(at.event)
        return found

    @cached_property
    def tasks(self) -> dict[str, TaskAdmitted]:
        admissions = self.roster.admissions
        seqs = [admissions[task] for task in self._task_names() if task in admissions]
        return {at.event.task: at.event for at in self.reader.events(self.run.id, TaskAdmitted, seqs=seqs)}

    @cached_property
    def files(self) -> dict[str, str]:
        texts = self.reader.texts({task.text for task in self.tasks.values()})
        return {name: texts[task.text] for name, task in self.tasks.items()}

    @cached_property
    def checks(self) -> dict[str, CandidateChecked]:
        found = self.reader.events(self.run.id, CandidateChecked, episodes=self._peers())
        return {at.event.candidate: at.event for at in found}

    @cached_property
    def replies(self) -> dict[str, ModelReplied]:
        """A fork inherits replies from its original, and a repair reuses those of earlier repairs."""
        calls = (call for events in self.rounds.values() for event in events for call in event.calls)
        missing = {call.request for call in calls if call.miss != "too_long"}
        runs = [run.id for run in self.reader.runs()]
        originals = {started.origin.run for started in self.starts.values() if started.origin}
        found = {}
        for run in (self.run.id, *originals, *reversed(runs[: runs.index(self.run.id)])):
            if not missing:
                break
            peers = self._peers() if run == self.run.id else None
            for at in self.reader.events(run, ModelReplied, episodes=peers):
                if at.event.request in missing:
                    found[at.event.request] = at.event
            missing -= found.keys()
        return found

    def _task_names(self) -> set[str]:
        return {started.task for started in self.starts.values()}

    def _peers(self) -> list[str] | None:
        """Shared work is recorded under the arm that asked first, and what a fork inherits under none."""
        if self._only is None or self.run.started.job == "fork":
            return None
        return [name for task in self._task_names() for name in self.roster.by_task[task]]


def transcripts(roster: Roster, names: Sequence[str]) -> Iterator[Transcript]:
    """A batch of episodes at a time, so that memory does not grow with the run."""
    for first in range(0, len(names), BATCH):
        if len(names) > BATCH:
            roster.reader.free_memory()
        yield Transcript(roster, names[first : first + BATCH])
