"""One declaration's episode, and the pruning of what it finds."""

from collections.abc import Collection
from itertools import count

from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Check, Task
from refold.events.reader import Reader
from refold.events.repair import EpisodeStarted, RepairSettings
from refold.projections.episode import EpisodeState
from refold.runtime.episodes.candidates import Candidates
from refold.runtime.episodes.loop import Arm, Episode
from refold.runtime.episodes.proposals import Proposals
from refold.runtime.models.base import Reply
from refold.runtime.repair.lean_layout import separable_tail
from refold.runtime.repair.lean_pruning import prune_lean
from refold.runtime.repair.pruning import Checking, Version, added_lines, old_lines, simplify
from refold.runtime.runs import history
from refold.runtime.runs.admission import record_baseline
from refold.runtime.runs.execution import Execution
from refold.runtime.verifiers.base import Baseline

RUN_NAME = "repair"
LINE_CHECKS = 30


class Attempted(Record, frozen=True):
    episode: str
    calls: int
    result: Version | None
    failures: tuple[Check, ...]


class Solver:
    def __init__(self, execution: Execution, replies: dict[str, Reply]) -> None:
        self.execution = execution
        self.settings = execution.run.settings(RepairSettings)
        self._replies = replies
        self._numbers = count(1)

    async def solve(self, task: Task, baseline: Baseline) -> Attempted:
        record_baseline(self.execution.log, task, baseline)
        name = f"{self.execution.run.id}-{next(self._numbers)}"
        candidates = Candidates(task, baseline.check)
        state = await self._run_episode(name, candidates)
        if state.result is None:
            failures = tuple(candidates.attempt(each).check for each in state.tried)
            return Attempted(name, state.calls, None, failures)
        found = candidates.attempt(state.result)
        version = await self._prune(name, candidates, Version(found.text(task), found.check))
        return Attempted(name, state.calls, version, ())

    async def check(self, task: Task, text: str) -> Check:
        """Check and record a text that is no episode's candidate."""
        baseline = await self.execution.checker.examine(task, self.settings.limits)
        return await self._checking(None, Candidates(task, baseline.check))(text)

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

    async def _run_episode(self, name: str, candidates: Candidates) -> EpisodeState:
        settings, task, log = self.settings, candidates.task, self.execution.log
        (model,), (controller,), (seed,) = settings.models, settings.controllers, settings.seeds
        started = EpisodeStarted(task.id, task.family, model, seed, controller.name)
        proposals = Proposals(self.execution, settings, candidates, model, self._replies)
        log.post(name, started)
        return await Episode(name, started, Arm(controller), proposals).run(EpisodeState())


async def _pruned(task: Task, version: Version, check: Checking) -> Version:
    if task.language == "lean":
        return await simplify(task, await prune_lean(task, version, check), old_lines, check, LINE_CHECKS)
    version = await simplify(task, version, old_lines, check, LINE_CHECKS)
    return await simplify(task, version, added_lines, check, LINE_CHECKS)


def earlier_replies(reader: Reader, files: Collection[str]) -> dict[str, Reply]:
    """What earlier repairs of these files paid for. A task's id holds a digest of its text."""
    replies: dict[str, Reply] = {}
    for run in reader.runs():
        if run.started.name == RUN_NAME:
            started = history.started_episodes(reader, run.id)
            episodes = [name for name, each in started.items() if each.family.rpartition(":")[0] in files]
            replies |= history.recorded_replies(reader, run.id, episodes)
    return replies
