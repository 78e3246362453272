"""The one place where episodes are made, for experiments, file repair and the judge alike."""

from collections.abc import Callable, Sequence

from refold.events.checks import Check, Task
from refold.events.concurrency import side_by_side
from refold.events.repair import FIELDS, EpisodeStarted, RepairSettings
from refold.events.runs import ModelOptions
from refold.projections.episode import EpisodeState
from refold.runtime.episodes.asking import Asking
from refold.runtime.episodes.candidates import Candidates
from refold.runtime.episodes.loop import Arm, Episode
from refold.runtime.episodes.proposals import Proposals
from refold.runtime.episodes.sampling import SamplingEpisode
from refold.runtime.models.base import Reply
from refold.runtime.runs.execution import Execution
from refold.runtime.runs.history import History, as_reply

Planned = tuple[str, EpisodeStarted]
"""An episode's name, and the event that starts it."""


class Episodes:
    """Runs episodes by name. One that `history` knows goes on where it stopped, paying for nothing twice."""

    def __init__(
        self, execution: Execution, settings: RepairSettings, history: History, *, reuse: bool = False
    ) -> None:
        """With `reuse`, a reply that any run in the log paid for is not asked for again."""
        self._reuse = reuse
        self._execution = execution
        self._settings = settings
        self._history = history
        fields = execution.run.started.fields or FIELDS
        self._arms = {each.name: Arm(each, fields) for each in settings.controllers}
        options = execution.run.started.model_options
        self._asking = {
            name: Asking(settings, name, options.get(name, ModelOptions())) for name in settings.models
        }

    def candidates(self, task: Task, baseline: Check) -> Candidates:
        """A task's checks, the recorded ones included. Ask once, and share them between its episodes."""
        return Candidates(task, baseline, self._history.checks.pop(task.id, ()))

    async def run(self, name: str, candidates: Candidates) -> EpisodeState:
        """An episode of the settings' first model, seed and controller, to its end."""
        settings, task = self._settings, candidates.task
        model, seed, controller = settings.models[0], settings.seeds[0], settings.controllers[0]
        started = EpisodeStarted(task.id, task.family, model, seed, controller.name)
        return await self._run(name, started, await self._proposals(candidates, model))

    async def run_coupled(
        self, planned: Sequence[Planned], candidates: Candidates, ended: Callable[[EpisodeState], None]
    ) -> None:
        """Episodes of one task, model and seed, side by side. Equal requests of theirs share one reply."""
        model = planned[0][1].model
        shared = None if self._settings.independent else await self._proposals(candidates, model)

        async def run_one(episode: Planned) -> None:
            name, started = episode
            ended(
                await self._run(
                    name, started, shared or await self._proposals(candidates, model, started.controller)
                )
            )

        await side_by_side(run_one, planned)

    async def _proposals(self, candidates: Candidates, model: str, scope: str = "") -> Proposals:
        execution, asking = self._execution, self._asking[model]
        prompter = await asking.prompter(candidates.task, candidates.attempt(None).check, execution.checker)
        return Proposals(execution, self._settings, candidates, asking, prompter, self._paid, scope)

    async def _paid(self, key: str) -> Reply | None:
        if key in self._history.replies:
            return self._history.replies[key]
        found = await self._execution.log.log.reply_to(key) if self._reuse else None
        return as_reply(*found) if found else None

    async def _run(self, name: str, started: EpisodeStarted, proposals: Proposals) -> EpisodeState:
        state = self._history.states.get(name)
        if state is None:
            self._execution.log.post(name, started)
        elif name in self._history.finished:
            return state
        arm = self._arms[started.controller]
        kind = SamplingEpisode if arm.sampling else Episode
        return await kind(name, started, arm, proposals).run(state or EpisodeState())
