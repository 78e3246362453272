"""Starting and resuming a run. Either way, its job finds what is left to do in the log and nowhere else."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.database import require_log
from refold.events.errors import RefoldError
from refold.events.log import Entry, Log, RunLog, open_log
from refold.events.reader import Reader, Run
from refold.events.runs import Caps, ModelOptions, Outcome, RunEnded, RunKind, RunResumed, RunStarted
from refold.runtime.models.base import Model
from refold.runtime.models.budget import Spend, fold_spend, require_prices
from refold.runtime.models.gateway import Gateway
from refold.runtime.models.routes import TACTICS, open_models
from refold.runtime.notices import notices
from refold.runtime.runs.admission import list_tasks
from refold.runtime.runs.execution import Execution, Facilities
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.cluster import Remote
from refold.runtime.verifiers.opening import open_checker

VERSION = version("refold")

# Each names a module whose `JOB` does that kind of run. A kind that is not here cannot be resumed.
JOBS: dict[RunKind, str] = {
    "repair": "refold.runtime.experiments.matrix",
    "fork": "refold.runtime.experiments.matrix",
    "judge": "refold.runtime.judge.job",
    "check": "refold.runtime.service.bulk",
    "files": "refold.runtime.repair.job",
    "upgrade": "refold.runtime.repair.job",
}


class Needs(Record, frozen=True):
    models: Sequence[str]
    tasks: Sequence[Task]  # at least one for each language and project, to find their toolchains
    versions: Mapping[str, str] = {}  # of whatever else must not change unnoticed, such as prompts


Work = Callable[[Execution], Awaitable[None]]


class Job(Record, frozen=True):
    needs: Callable[[Reader, Run], Needs]
    work: Work


class Widening(Record, frozen=True):
    """A run's settings and options from now on, and its new tasks."""

    settings: dict[str, Any]
    model_options: dict[str, ModelOptions]
    tasks: Sequence[Task]


class _Equipment(Record, frozen=True):
    models: Mapping[str, Model]
    checker: Checker
    toolchains: dict[str, str]
    facilities: Facilities


async def begin(
    path: Path,
    started: RunStarted,
    needs: Needs,
    first_events: Callable[[Log], Iterable[Entry]],
    facilities: Facilities,
    work: Work | None = None,
) -> Outcome:
    """Record a new run and do its job, or `work`. The log is not touched until all it needs is found."""
    async with (
        _equip(needs, started.model_options, started.caps, facilities) as equipment,
        open_log(path) as log,
    ):
        started = replace(started, toolchains=equipment.toolchains)
        run = Run((await log.start_run(started, first_events(log))).run, started)
        return await _execute(log, run, started.caps, Spend(), equipment, work or _job(run).work)


async def resume(
    path: Path,
    wanted: str | None = None,
    *,
    caps: Caps = Caps(),
    facilities: Facilities = Facilities(),
    accept_changes: bool = False,
    widen: Callable[[Reader, Run], Widening | None] = lambda reader, run: None,
    work: Work | None = None,
) -> Outcome:
    """Go on with a run. Each cap that is given replaces the recorded one."""
    require_log(path)
    async with open_log(path) as log:
        run = await log.read(lambda reader: reader.run(wanted, JOBS))
        if run.started.job not in JOBS:
            raise RefoldError(f"{path}: run {run.id} ({run.started.job}) has nothing to resume.")
        executions = await log.read(
            lambda reader: list(reader.events(run.id, RunStarted, RunResumed, RunEnded))
        )
        wider = await log.read(lambda reader: widen(reader, run))
        if not wider and isinstance(end := executions[-1].event, RunEnded) and end.complete:
            return Outcome(run.id, complete=True)
        last = next(at.event for at in reversed(executions) if isinstance(at.event, RunStarted | RunResumed))
        resumed, added = RunResumed(VERSION, {}, last.caps.updated(caps)), wider.tasks if wider else ()
        if wider:
            resumed = replace(resumed, settings=wider.settings, model_options=wider.model_options)
            run = Run(run.id, resumed.applied_to(run.started))
        needs = await log.read(lambda reader: _job(run).needs(reader, run))
        needs = replace(needs, tasks=[*needs.tasks, *added])
        async with _equip(needs, run.started.model_options, resumed.caps, facilities) as equipment:
            if not accept_changes:
                _refuse_changes(run, last.toolchains, equipment.toolchains)
            spent = await log.read(lambda reader: fold_spend(reader, run.id))
            log.post(
                run.id, [(None, replace(resumed, toolchains=equipment.toolchains)), *list_tasks(log, added)]
            )
            await log.flush()
            return await _execute(log, run, resumed.caps, spent, equipment, work or _job(run).work)


def _job(run: Run) -> Job:
    job: Job = import_module(JOBS[run.started.job]).JOB
    return job


@asynccontextmanager
async def _equip(
    needs: Needs, options: Mapping[str, ModelOptions], caps: Caps, facilities: Facilities
) -> AsyncIterator[_Equipment]:
    async with AsyncExitStack() as stack:
        models = await stack.enter_async_context(open_models(needs.models, options))
        require_prices(needs.models, options, caps)
        checker = facilities.checker or await stack.enter_async_context(
            open_checker(facilities.workers, facilities.cluster, trusted=set(needs.models) == {TACTICS})
        )
        probes = {" ".join(filter(None, (task.language, task.project))): task for task in needs.tasks}
        toolchains = {name: await checker.toolchain(task) for name, task in probes.items()}
        yield _Equipment(models, checker, toolchains | dict(needs.versions), facilities)


def _refuse_changes(run: Run, recorded: Mapping[str, str], found: Mapping[str, str]) -> None:
    for name, now in found.items():
        if recorded.get(name, now) != now:
            raise RefoldError(
                f"run {run.id} used {name} {recorded[name]!r}, and the toolchain has changed to {now!r}. "
                "Restore it, or pass --accept-changes to mix the two in one run."
            )


async def _execute(
    log: Log, run: Run, caps: Caps, spent: Spend, equipment: _Equipment, work: Work
) -> Outcome:
    run_log = RunLog(log, run.id)
    wait = equipment.checker.wait_for_worker if isinstance(equipment.checker, Remote) else None
    gateway = Gateway(run_log, equipment.models, run.started.model_options, caps, spent, wait)
    notices.info(f"Run {run.id} is recorded in {log.path}.")
    equipment.facilities.progress.begin(run.id, "starting", total=1)
    return await Execution(run, run_log, gateway, equipment.checker, equipment.facilities).hold(work)
