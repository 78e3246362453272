"""Where a file is elaborated: its toolchain, and what its Lake project adds."""

import json
from pathlib import Path

import anyio

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain, find_toolchain

_SEARCH_PATHS = ("LEAN_PATH", "LEAN_SRC_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_NO_IMPORTS = '{"imports":[],"isModule":false}'
_NO_MODULE = "_stdin"


class Setting(Record, frozen=True):
    toolchain: Toolchain
    root: Path | None = None
    search_paths: tuple[tuple[str, str], ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    module: str = _NO_MODULE
    path: str = "Task.lean"

    @property
    def environment(self) -> dict[str, str]:
        return self.toolchain.environment | dict(self.search_paths)


class Settings:
    """Asks Lake about each project and each file once."""

    def __init__(self) -> None:
        self._projects: dict[str | None, Setting] = {}
        self._files: dict[tuple[str | None, str | None], Setting] = {}
        self._lock = anyio.Lock()

    async def of(self, task: Task) -> Setting:
        key = (task.project, task.path)
        if key not in self._files:
            async with self._lock:
                if task.project not in self._projects:
                    self._projects[task.project] = await _of_project(task.project)
                if key not in self._files:
                    self._files[key] = await _of_file(self._projects[task.project], task.path)
        return self._files[key]


async def _of_project(project: str | None) -> Setting:
    if project is None:
        return Setting(await find_toolchain())
    root = Path(project)
    if not root.is_dir():
        raise RefoldError(f"{root}: no such Lake project.")
    toolchain = await find_toolchain(root)
    asked = await _lake(toolchain, root, "env")
    if asked.status:
        raise RefoldError(
            f"{root}: Lake cannot load the project. Make `lake build` work there first.\n{asked.cause}"
        )
    variables = dict(line.partition("=")[::2] for line in asked.output.splitlines())
    return Setting(
        toolchain, root, tuple((name, variables[name]) for name in _SEARCH_PATHS if name in variables)
    )


async def _of_file(project: Setting, path: str | None) -> Setting:
    """The module name and the options that Lake would give a file. One from elsewhere gets the package's."""
    toolchain, root = project.toolchain, project.root
    if root is None:
        return Setting(toolchain, path=path or project.path)
    path = path or str(root / project.path)
    # With no imports named, Lake has nothing to build. Before Lean 4.22 it took them as a list of arguments.
    asked = await _lake(toolchain, root, "setup-file", path, _NO_IMPORTS, "--no-build")
    if asked.status:
        asked = await _lake(toolchain, root, "setup-file", path, "--no-build")
    answers = [line for line in asked.output.splitlines() if line.startswith("{")]
    if asked.status or not answers:
        raise RefoldError(f"{path}: Lake cannot say how to check this file.\n{asked.cause}")
    setup = json.loads(answers[-1])
    given = setup.get("options") or setup.get("setupOptions") or {}
    options = tuple(
        (name, value if isinstance(value, str) else json.dumps(value)) for name, value in given.items()
    )
    return Setting(toolchain, root, project.search_paths, options, setup.get("name", _NO_MODULE), path)


async def _lake(toolchain: Toolchain, root: Path, *arguments: str) -> process.Finished:
    return await process.run(
        [toolchain.program("lake"), *arguments], SETUP_LIMITS, cwd=root, env=toolchain.environment
    )
