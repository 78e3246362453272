"""What the files of one run share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from refold.events.files import FileSettings, Fix
from refold.events.reader import Reader
from refold.runtime.repair.mending.session import Processes
from refold.runtime.repair.ordering import imports_among
from refold.runtime.repair.solving import Solver
from refold.runtime.repair.source import Source
from refold.runtime.repair.state import file_states
from refold.runtime.repair.upgrading.modules import Modules
from refold.runtime.repair.workspace import Workspace
from refold.runtime.runs.execution import Execution
from refold.runtime.verifiers.lean.project import Settings


class Context:
    def __init__(self, execution: Execution, reader: Reader, stack: ExitStack) -> None:
        self.execution = execution
        self.settings = execution.run.settings(FileSettings)
        self.solver = Solver(execution, reader)
        states = file_states(reader, execution.run.id)
        self.sources = {name: Source(state, execution.log) for name, state in states.items()}
        self.imports = imports_among([source.task for source in self.sources.values()])
        self.lean = Settings()
        self.sessions = Processes(2 * execution.checker.capacity)
        self._modules: dict[str | None, Modules] = {}
        self._above: dict[str, dict[str, None]] = {}
        for name, direct in self.imports.items():
            self._above[name] = dict.fromkeys(
                [*direct, *(far for near in direct for far in self._above[near])]
            )
        self._imported = {name for direct in self.imports.values() for name in direct}
        projects = defaultdict(list)
        for source in self.sources.values():
            projects[source.state.task.project].append(source)
        log = execution.log.log.path
        self._workspaces = {root: Workspace(root, sources, log, stack) for root, sources in projects.items()}

    def workspace(self, source: Source) -> Workspace:
        return self._workspaces[source.state.task.project]

    def upstream(self, source: Source) -> list[Source]:
        """The files of the run that it imports, directly or not, the nearest first."""
        return [self.sources[name] for name in self._above[source.name]]

    def is_imported(self, source: Source) -> bool:
        return source.name in self._imported

    async def modules(self, source: Source) -> Modules:
        task = replace(source.task, text="", path=None)
        if task.project not in self._modules:
            self._modules[task.project] = Modules(await self.lean.of(task))
        return self._modules[task.project]

    def renames(self) -> dict[str, str]:
        """Those that have worked anywhere in the run."""
        fixes = _fixes(self.sources.values())
        return {old: new for fix in fixes for old, new in (fix.renames | fix.moved).items()}

    def moved(self, source: Source) -> dict[str, str]:
        """The declarations that a file can see and that had to give up their names."""
        return {
            old: new for fix in _fixes([*self.upstream(source), source]) for old, new in fix.moved.items()
        }

    def show(self, label: str) -> None:
        """Say what is being worked on, beside the count of files."""
        done = sum(source.state.finished for source in self.sources.values())
        self.execution.progress.begin(self.execution.run.id, label, len(self.sources), done)


def _fixes(sources: Iterable[Source]) -> Iterator[Fix]:
    return (each.event.fix for source in sources for each in source.state.kept)
