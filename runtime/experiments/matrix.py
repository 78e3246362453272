"""The job of a repair run: every task by every model, seed and controller, with arms coupled."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, product

from refold.events.base import Record
from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeStarted, RepairSettings
from refold.projections.episode import EpisodeState
from refold.runtime.episodes.candidates import Candidates
from refold.runtime.episodes.factory import Episodes, Planned
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.interruption import Interrupted
from refold.runtime.runs import history
from refold.runtime.runs.admission import Roster, admit, given_tasks, with_texts
from refold.runtime.runs.execution import Execution
from refold.runtime.runs.history import History
from refold.runtime.runs.jobs import Job, Needs

# Model, seed and replicate: episodes of a task that agree on these are coupled.
Condition = tuple[str, int, int]
Plan = dict[str, dict[Condition, list[Planned]]]  # by task


class _Group(Record, frozen=True):
    candidates: Candidates
    model: str
    episodes: list[Planned]


class _Matrix:
    def __init__(
        self, execution: Execution, settings: RepairSettings, roster: Roster, reader: Reader
    ) -> None:
        run = execution.run
        self._execution = execution
        self._roster = roster
        started = history.started_episodes(reader, run.id)
        finished = history.finished_episodes(reader, run.id)
        # A fork's episodes are all recorded at its start, with the rounds that they inherit.
        planned = list(
            started.items() if run.started.job == "fork" else _cross(run.id, settings, roster, started)
        )
        self.total, self.done = len(planned), len(finished)
        self._plan: Plan = defaultdict(lambda: defaultdict(list))
        for name, episode in planned:
            if name not in finished:
                self._plan[episode.task][_condition(episode)].append((name, episode))
        self.models = {episode.model for _, episode in planned}  # a fork may have only some of the run's
        # An arm that finished may have paid for a reply that an unfinished one still needs.
        payers = [name for name, each in started.items() if _condition(each) in self._plan.get(each.task, ())]
        self._episodes = Episodes(execution, settings, History.read(reader, run.id, payers, self._plan))

    def largest_group(self) -> int:
        return max((len(group) for task in self._plan.values() for group in task.values()), default=0)

    def groups(self) -> Iterator[_Group]:
        """Task by task, so that a task's checks are shared, warm, and then forgotten."""
        for task, conditions in self._plan.items():
            candidates = self._episodes.candidates(self._roster.tasks[task], self._roster.baselines[task])
            for (model, _, _), episodes in conditions.items():
                yield _Group(candidates, model, episodes)

    async def run_group(self, group: _Group) -> None:
        if reason := self._execution.gateway.halted(group.model):
            raise Interrupted(reason)
        await self._episodes.run_coupled(group.episodes, group.candidates, self._count)

    def _count(self, ended: EpisodeState) -> None:
        self._execution.progress.advance(solved=ended.result is not None)


def _condition(episode: EpisodeStarted) -> Condition:
    return episode.model, episode.seed, episode.replicate


def _cross(
    run: str, settings: RepairSettings, roster: Roster, started: Mapping[str, EpisodeStarted]
) -> Iterator[Planned]:
    """An episode that has started keeps its name. The others take the free numbers, in the matrix's order."""
    names = {episode: name for name, episode in started.items()}
    free = (name for number in count(1) if (name := f"{run}-{number}") not in started)
    cells = product(roster.tasks.values(), settings.models, settings.seeds, settings.controllers)
    for task, model, seed, controller in cells:
        episode = EpisodeStarted(task.id, task.family, model, seed, controller.name)
        name = names.get(episode) or next(free)
        if task.id in roster.baselines:
            yield name, episode


async def work_through(roster: Roster, execution: Execution) -> None:
    run, read = execution.run, execution.log.log.read
    settings = run.settings(RepairSettings)
    await admit(execution, roster, settings.limits)
    matrix = await read(lambda reader: _Matrix(execution, settings, roster, reader))
    execution.progress.begin(run.id, "episodes", matrix.total, matrix.done)
    lanes = execution.lanes(matrix.models, episodes_each=len(settings.controllers))
    await execution.each(matrix.groups(), matrix.run_group, lanes, matrix.largest_group() * settings.calls)


async def _work(execution: Execution) -> None:
    roster = await execution.log.log.read(lambda reader: Roster.recorded(reader, execution.run.id))
    await work_through(roster, execution)


def _needs(reader: Reader, run: Run) -> Needs:
    one_of_each = {(each.language, each.project): each for each in given_tasks(reader, run.id)}
    tasks = with_texts(reader, one_of_each.values())
    return Needs(run.settings(RepairSettings).models, tasks, REPAIR_VERSIONS)


JOB = Job(_needs, _work)
