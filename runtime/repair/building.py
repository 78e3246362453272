"""Bringing a file's imports up to date, after one of them was repaired and written."""

from pathlib import Path

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.repair.ordering import own_imports
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, find_toolchain


async def build_imports(task: Task) -> None:
    project = Path(task.project or "")
    toolchain = await find_toolchain(project)
    modules = own_imports(Path(task.path or task.id), task.text, project)
    command: process.Command = [toolchain.program("lake"), "build", *(f"+{module}" for module in modules)]
    built = await process.run(command, SETUP_LIMITS, cwd=project, env=toolchain.environment)
    if built.status:
        errors = (line for line in built.output.splitlines() if line.startswith("error"))
        raise RefoldError(f"Lake cannot build its imports: {next(errors, 'it was stopped')}")
