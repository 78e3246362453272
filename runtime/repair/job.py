"""Repairing or upgrading files as one run. What is left to do is read from the log, so it can be resumed."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.files import FileFinished, FileListed, FileSettings
from refold.events.log import Entry, Log
from refold.events.reader import Reader, Run
from refold.events.repair import RepairSettings
from refold.events.runs import RunKind
from refold.projections.selective import SELECTIVE
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.experiments.file import stated_experiment
from refold.runtime.experiments.starting import Experiment, start_of
from refold.runtime.files.text import read_text
from refold.runtime.interruption import Interrupted
from refold.runtime.notices import notices
from refold.runtime.repair.context import Context
from refold.runtime.repair.mending.session import SessionLost
from refold.runtime.repair.ordering import imports_among
from refold.runtime.repair.repairing import repair_file
from refold.runtime.repair.results import Repair, result_of
from refold.runtime.repair.selection import Scope
from refold.runtime.repair.source import Source
from refold.runtime.repair.upgrading.files import upgrade_file
from refold.runtime.repair.upgrading.reopening import reopen
from refold.runtime.repair.workspace import ImportsBroken
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Execution, Facilities
from refold.runtime.tasks.sources import lake_project

FileWork = Callable[[Source, Context], Awaitable[None]]

_DEFAULTS = {"stop": "solved", "help": True}
_NAMES = {"files": "repair", "upgrade": "upgrade"}


async def start(
    kind: RunKind,
    scope: Scope,
    log: Path,
    settings: Mapping[str, Any],
    *,
    write: bool = False,
    facilities: Facilities = Facilities(),
) -> Repair:
    """Work on what fails in some files. `settings` has the keys of an experiment file."""
    given = {key: value for key, value in settings.items() if value is not None}
    project = lake_project(Path(given["project"])) if "project" in given else None
    root, tasks = await scope.select(project, only_lean=kind == "upgrade")
    if not tasks:
        return result_of("", str(root), ())
    imports_among(tasks)  # refuses a cycle before the log is touched
    experiment = _one_arm(stated_experiment(tasks, {**_DEFAULTS, "name": _NAMES[kind], **given}))
    started = start_of(experiment)
    own = msgspec.to_builtins(FileSettings(str(root), write, scope.only))
    started = replace(started, job=kind, settings=started.settings | own)
    contexts: list[Context] = []
    outcome = await jobs.begin(
        log,
        started,
        jobs.Needs(experiment.settings.models, experiment.tasks, REPAIR_VERSIONS),
        lambda writer: _listed(writer, experiment.tasks),
        facilities,
        lambda execution: _work(execution, contexts.append),
    )
    states = (source.state for context in contexts for source in context.sources.values())
    result = result_of(outcome.run, str(root), states, outcome.reason)
    return replace(result, bad_setup=result.bad_setup or outcome.bad_setup)


def _one_arm(experiment: Experiment) -> Experiment:
    chosen = experiment.settings
    if max(len(chosen.models), len(chosen.controllers), len(chosen.seeds)) > 1:
        raise RefoldError(
            "a repair takes one model, one controller and one seed. Compare them with `refold run`."
        )
    if SELECTIVE in chosen.controllers:
        raise RefoldError("`selective` is for experiments. Use it with `refold run`.")
    return experiment


def _listed(log: Log, tasks: Sequence[Task]) -> Iterator[Entry]:
    for task in tasks:
        content = read_text(Path(task.path or task.id), keep_bom=True)
        yield None, FileListed(task.family, log.store(content), replace(task, text=""))


async def _work(execution: Execution, opened: Callable[[Context], None] = lambda _: None) -> None:
    with ExitStack() as stack:
        context = await execution.log.log.read(lambda reader: Context(execution, reader, stack))
        opened(context)
        await (
            _upgrade(context) if execution.run.started.job == "upgrade" else _Pass(context, repair_file).run()
        )


async def _upgrade(context: Context) -> None:
    """Nothing is written until every file is finished, as any of them may refute a guess in another."""
    await _Pass(context, upgrade_file).run()
    while reopen(context):
        await _Pass(context, upgrade_file).run()
    sources = context.sources.values()
    if context.settings.write and all(source.state.finished for source in sources):
        for source in sources:
            if source.state.confirmed and source.state.text != source.state.on_disk:
                await source.write()


class _Pass:
    """Over the files that are not finished, side by side, each after those that it imports."""

    def __init__(self, context: Context, work: FileWork) -> None:
        self._context = context
        self._work = work
        self._imports = context.imports
        self._done = {name: anyio.Event() for name in self._imports}
        self._blocked: dict[str, str] = {}  # why a file's imports do not build

    async def run(self) -> None:
        context, execution = self._context, self._context.execution
        context.show("files")
        await execution.each(self._imports, self._file, execution.lanes(context.solver.settings.models))

    async def _file(self, name: str) -> None:
        source = self._context.sources[name]
        imports = [self._context.sources[each] for each in self._imports[name]]
        for imported in imports:
            await self._done[imported.name].wait()
        try:
            if not source.state.finished:
                await self._attempt(source, imports)
        finally:
            self._done[name].set()
            self._context.execution.progress.advance()

    async def _attempt(self, source: Source, imports: Sequence[Source]) -> None:
        context = self._context
        if waiting := next((each.name for each in imports if not each.state.finished), None):
            return source.leave(
                f"not checked, as it imports {waiting}, which is not finished", unfinished=True
            )
        try:
            for imported in imports:
                if imported.name in self._blocked:
                    raise ImportsBroken(self._blocked[imported.name])
            for imported in context.upstream(source):
                await context.workspace(imported).publish(imported, imported.state.importable)
            if source.state.bom and source.task.language == "lean":
                notices.warning(
                    "Lean will refuse the byte order mark; save the file without it", file=source.name
                )
            await self._work(source, context)
        except ImportsBroken as error:
            self._blocked[source.name] = str(error)
            is_known = any(each.state.left for each in imports)
            source.leave(f"not checked, as {error}. Repair that first.", bad_setup=not is_known)
        except RefoldError as error:
            source.leave(str(error), bad_setup=not isinstance(error, SessionLost))
        except Interrupted as interruption:
            source.leave(f"not finished: {interruption}", unfinished=True)
            raise
        if not source.state.is_interrupted:
            source.record(FileFinished(source.name))
        return None


def _needs(reader: Reader, run: Run) -> jobs.Needs:
    listed = (at.event for at in reader.events(run.id, FileListed))
    one_of_each = {(each.task.language, each.task.project): each for each in listed}.values()
    texts = reader.texts({each.text for each in one_of_each})
    tasks = [replace(each.task, text=texts[each.text]) for each in one_of_each]
    return jobs.Needs(run.settings(RepairSettings).models, tasks, REPAIR_VERSIONS)


JOB = jobs.Job(_needs, _work)
