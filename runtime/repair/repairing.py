"""Repairing files, folders and Lake projects as one logged run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.projections.value import SELECTIVE
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.experiments.file import design_experiment
from refold.runtime.experiments.starting import start_of
from refold.runtime.interruption import Interrupted
from refold.runtime.repair.building import build_imports
from refold.runtime.repair.diffs import diff_root
from refold.runtime.repair.files import Source
from refold.runtime.repair.ordering import imports_among
from refold.runtime.repair.results import Repair
from refold.runtime.repair.solving import RUN_NAME, Solver, earlier_replies
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Execution, Facilities
from refold.runtime.tasks.sources import file_task, source_files


async def repair_files(
    paths: Sequence[Path],
    log: Path,
    settings: Mapping[str, Any] | None = None,
    *,
    write: bool = False,
    facilities: Facilities = Facilities(),
) -> Repair:
    """Repair what fails in these files and folders. `settings` has the keys of an experiment file."""
    files = source_files(paths)
    root = diff_root(files)
    sources = [Source(_task(file, root)) for file in files]
    tasks = [source.task for source in sources]
    given = {key: value for key, value in (settings or {}).items() if value is not None}
    experiment = design_experiment(tasks, {"stop": "solved", **given, "name": RUN_NAME})
    chosen = experiment.settings
    if max(len(chosen.models), len(chosen.controllers), len(chosen.seeds)) > 1:
        raise RefoldError(
            "a repair takes one model, one controller and one seed. Compare them with `refold run`."
        )
    if SELECTIVE in chosen.controllers:
        raise RefoldError("`selective` is for experiments. Use it with `refold run`.")
    work = _Work(sources, write)
    needs = jobs.Needs(chosen.models, tasks, REPAIR_VERSIONS)
    outcome = await jobs.begin(log, start_of(experiment), needs, lambda _: (), facilities, work.do)
    results = tuple(source.result() for source in sources)
    return Repair(
        run=outcome.run,
        root=str(root),
        files=results,
        repaired=sum(len(each.repaired) for each in results),
        left=sum(len(each.left) for each in results),
        diff="".join(each.diff for each in results),
        stopped=outcome.reason,
        bad_setup=outcome.bad_setup or work.bad_setup,
    )


def _task(file: Path, root: Path) -> Task:
    name = file.resolve().relative_to(root).as_posix()
    return replace(file_task(file), id=name, family=name)


class _Work:
    """Files side by side, each after those that it imports."""

    def __init__(self, sources: Sequence[Source], write: bool) -> None:
        self._sources = {source.task.id: source for source in sources}
        self._imports = imports_among([source.task for source in sources])
        self._done = {name: anyio.Event() for name in self._sources}
        self._write = write
        self._stale: set[str] = set()  # files that others must not import as they were last built
        self._faulty: dict[str, str] = {}  # for a file, itself or an import that is still broken on disk
        self._building = anyio.Lock()
        self.bad_setup = False

    async def do(self, execution: Execution) -> None:
        replies = await execution.log.log.read(lambda reader: earlier_replies(reader, self._sources))
        solver = Solver(execution, replies)
        execution.progress.begin(execution.run.id, "files", len(self._sources))
        lanes = execution.lanes(solver.settings.models)
        await execution.each(self._imports, lambda name: self._file(self._sources[name], solver), lanes)

    async def _file(self, source: Source, solver: Solver) -> None:
        name = source.task.id
        imports = self._imports[name]
        for imported in imports:
            await self._done[imported].wait()
        broken = next((self._faulty[each] for each in imports if each in self._faulty), None)
        try:
            if not self._stale.isdisjoint(imports):
                self._stale.add(name)
                async with self._building:
                    await build_imports(source.task)
            await source.repair(solver)
            if self._write and source.repaired:
                await source.write(solver)
        except RefoldError as error:
            self.bad_setup |= broken is None
            source.leave(self._blame(broken) if broken else str(error))
        except Interrupted as interruption:
            source.leave(f"not finished: {interruption}")
            raise
        finally:
            self._finish(source, broken)
            solver.execution.progress.advance(solved=bool(source.repaired))

    def _finish(self, source: Source, broken: str | None) -> None:
        name = source.task.id
        if source.written:
            self._stale.add(name)
        if broken or source.left or (source.repaired and not source.written):
            self._faulty[name] = broken or name
        self._done[name].set()

    def _blame(self, broken: str) -> str:
        can_be_built = not self._write and not self._sources[broken].left
        advice = "Run again with --write." if can_be_built else "Repair that first."
        return f"not checked, as it imports {broken}, which does not build. {advice}"
