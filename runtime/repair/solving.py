"""One declaration's episode, and the pruning of what it finds."""

from itertools import count

from msgspec.structs import replace

from refold.events.base import Record, digest
from refold.events.checks import Check, Task
from refold.events.files import Fix
from refold.events.reader import Reader
from refold.events.repair import RepairSettings
from refold.runtime.episodes.candidates import Candidates
from refold.runtime.episodes.factory import Episodes
from refold.runtime.repair.lean_layout import separable_tail, up_to_required
from refold.runtime.repair.lean_pruning import blemish, prune_lean
from refold.runtime.repair.pruning import Checking, Version, added_lines, old_lines, simplify
from refold.runtime.repair.reasons import why_not_solved
from refold.runtime.runs import history
from refold.runtime.runs.admission import record_baseline
from refold.runtime.runs.execution import Execution
from refold.runtime.verifiers.base import Baseline

LINE_CHECKS = 30


class Proved(Record, frozen=True):
    text: str
    fix: Fix


class Unproved(Record, frozen=True):
    reason: str
    episode: str | None = None


def task_for(file: Task, names: tuple[str, ...], cut: int | None = None) -> Task:
    """Its id, by which replies are reused, does not change when a repair further down is written."""
    task = replace(file, family=f"{file.family}:{names[0]}", required=names)
    name = f"{file.id}:{names[0]}@{digest(up_to_required(task))[:12]}"
    if cut is None or cut == len(task.text):
        return replace(task, id=name)
    return replace(task, id=f"{name} (cut)", text=task.text[:cut])


class Solver:
    def __init__(self, execution: Execution, reader: Reader) -> None:
        self.execution = execution
        self.settings = execution.run.settings(RepairSettings)
        run = execution.run.id
        self._episodes = Episodes(execution, self.settings, history.History.read(reader, run), reuse=True)
        self._names = {each.task: name for name, each in history.started_episodes(reader, run).items()}
        self._numbers = count(len(self._names) + 1)
        self._results: dict[str, Proved | Unproved] = {}

    async def examine(self, task: Task) -> Baseline:
        return await self.execution.checker.examine(task, self.settings.limits)

    async def prove(self, task: Task) -> Proved | Unproved:
        """The task's one episode in this run, unless there is a reason to ask no model."""
        if task.id not in self._results:
            self._results[task.id] = await self._prove(task)
        return self._results[task.id]

    async def check(self, task: Task, text: str) -> Check:
        """Check and record a text that is no episode's candidate."""
        return await self._checking(None, Candidates(task, (await self.examine(task)).check))(text)

    async def _prove(self, task: Task) -> Proved | Unproved:
        baseline = await self.examine(task)
        if baseline.unrepairable:
            return Unproved(baseline.unrepairable)
        if baseline.check.verdict == "solved":
            return Proved(task.text, Fix(baseline.check.axioms))
        if baseline.holes:
            return Unproved(
                "a `sorry` or a missing body in it stands for code, and repair writes only proofs"
            )
        if not (name := self._names.get(task.id)):
            record_baseline(self.execution.log, task, baseline)
            name = f"{self.execution.run.id}-{next(self._numbers)}"
        candidates = self._episodes.candidates(task, baseline.check)
        state = await self._episodes.run(name, candidates)
        if state.result is None:
            failures = [candidates.attempt(each).check for each in state.tried]
            return Unproved(why_not_solved(state.calls, failures, baseline.check), name)
        found = candidates.attempt(state.result)
        version = await self._prune(name, candidates, Version(found.text(task), found.check))
        if task.language == "lean" and (reason := blemish(task, version)):
            return Unproved(f"{reason}. See `refold show {name}`", name)
        return Proved(version.text, Fix(version.check.axioms, name, state.calls))

    async def _prune(self, episode: str, candidates: Candidates, found: Version) -> Version:
        """A proof that holds costs a pass over the rest of its file, so it is first pruned without that."""
        task, check = candidates.task, self._checking(episode, candidates)
        tail = separable_tail(task)
        if tail and found.text.endswith(tail):
            head = replace(task, id=f"{task.id} (head)", text=task.text.removesuffix(tail))
            check_head = self._checking(episode, Candidates(head, found.check))
            pruned = await _pruned(head, Version(found.text.removesuffix(tail), found.check), check_head)
            if (whole := await check(pruned.text + tail)).verdict == "solved":
                return Version(pruned.text + tail, whole)
        return await _pruned(task, found, check)

    def _checking(self, episode: str | None, candidates: Candidates) -> Checking:
        execution, limits = self.execution, self.settings.limits

        async def check(text: str) -> Check:
            return (
                await candidates.check(text, execution.checker, limits, execution.log, episode)
            ).attempt.check

        return check


async def _pruned(task: Task, version: Version, check: Checking) -> Version:
    if task.language == "lean":
        return await simplify(task, await prune_lean(task, version, check), old_lines, check, LINE_CHECKS)
    version = await simplify(task, version, old_lines, check, LINE_CHECKS)
    return await simplify(task, version, added_lines, check, LINE_CHECKS)
