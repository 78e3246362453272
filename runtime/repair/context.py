"""What the files of one run share."""

from collections import defaultdict
from contextlib import ExitStack

from refold.events.files import FileSettings
from refold.events.reader import Reader
from refold.runtime.repair.solving import Solver
from refold.runtime.repair.source import Source
from refold.runtime.repair.state import file_states
from refold.runtime.repair.workspace import Workspace
from refold.runtime.runs.execution import Execution


class Context:
    def __init__(self, execution: Execution, reader: Reader, stack: ExitStack) -> None:
        self.execution = execution
        self.settings = execution.run.settings(FileSettings)
        self.solver = Solver(execution, reader)
        states = file_states(reader, execution.run.id)
        self.sources = {name: Source(state, execution.log) for name, state in states.items()}
        projects = defaultdict(list)
        for source in self.sources.values():
            projects[source.state.task.project].append(source)
        log = execution.log.log.path
        self._workspaces = {root: Workspace(root, sources, log, stack) for root, sources in projects.items()}

    def workspace(self, source: Source) -> Workspace:
        return self._workspaces[source.state.task.project]

    def show(self, label: str) -> None:
        """Say what is being worked on, beside the count of files."""
        done = sum(source.state.finished for source in self.sources.values())
        self.execution.progress.begin(self.execution.run.id, label, len(self.sources), done)
