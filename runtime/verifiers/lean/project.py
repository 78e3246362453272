"""Where a file is elaborated: its toolchain, and what its Lake project adds."""

import json
import logging
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio
from cachetools import LRUCache
from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean.lake import lakefile, run_lake
from refold.runtime.verifiers.lean.text.header import Header, read_header
from refold.runtime.verifiers.lean.toolchain import Toolchain, find_toolchain
from refold.runtime.verifiers.sandbox import Access

_SEARCH_PATHS = ("LEAN_PATH", "LEAN_SRC_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_NO_MODULE = "_stdin"
_LEAN_ARGUMENT = re.compile(r"(?:^|\0)(-D|--plugin|--load-dynlib)[=\0]?([^\0]+)")
REMEMBERED_FILES = 4096


class Setting(Record, frozen=True):
    toolchain: Toolchain
    root: Path | None = None
    search_paths: tuple[tuple[str, str], ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    module: str = _NO_MODULE
    path: str = "Task.lean"
    libraries: tuple[str, ...] = ()  # native code that the imports need
    plugins: tuple[str, ...] = ()
    unbuilt: str = ""  # why the imports cannot be used as they were last built

    @property
    def environment(self) -> dict[str, str]:
        return self.toolchain.environment | dict(self.search_paths)

    @property
    def access(self) -> Access:
        """What a Lean process needs: the toolchain, the project and its dependencies."""
        searched = [folder for name in _SEARCH_PATHS for folder in self.folders(name)]
        project = [self.root] if self.root else []
        return Access((self.toolchain.prefix, *project, *searched, *self.libraries, *self.plugins))

    def folders(self, variable: str) -> list[Path]:
        """Those on one of Lake's search paths."""
        named = dict(self.search_paths).get(variable, "").split(os.pathsep)
        return [(self.root or Path()) / folder for folder in named if folder]


class Settings:
    """Asks Lake about each project once, and about each file until its imports are built."""

    def __init__(self) -> None:
        self._projects: dict[str | None, tuple[Setting, dict[str, Any]]] = {}
        self._files: LRUCache[tuple[str | None, str | None, Header], Setting] = LRUCache(REMEMBERED_FILES)
        self._lock = anyio.Lock()

    async def toolchain(self, task: Task) -> Toolchain:
        async with self._lock:
            return (await self._project(task))[0].toolchain

    async def of(self, task: Task, header: Header | None = None) -> Setting:
        key = (task.project, task.path, header or read_header(task.text))
        if key not in self._files:
            async with self._lock:
                setting = self._files.get(key) or await _of_file(*await self._project(task), *key[1:])
                if setting.unbuilt:
                    return setting
                self._files[key] = setting
        return self._files[key]

    def forget(self, root: Path | None) -> None:
        """Something in the project has changed."""
        for key in [key for key, each in self._files.items() if each.root == root]:
            del self._files[key]
        self._projects = {key: each for key, each in self._projects.items() if each[0].root != root}

    async def _project(self, task: Task) -> tuple[Setting, dict[str, Any]]:
        if task.project not in self._projects:
            setting = await _of_project(task.project)
            self._projects[task.project] = setting, await _configuration(setting.root)
        return self._projects[task.project]


async def _of_project(project: str | None) -> Setting:
    if project is None:
        return Setting(await find_toolchain())
    root = Path(project)
    if not root.is_dir():
        raise RefoldError(f"{root}: no such Lake project.")
    toolchain = await find_toolchain(root)
    if mismatch := toolchain.mismatch(root):
        logging.getLogger("refold").warning("%s", mismatch)
    asked = await run_lake(root, "env")
    if asked.status:
        raise RefoldError(
            f"{root}: Lake cannot load the project. Make `lake build` work there first.\n{asked.cause}"
        )
    variables = dict(line.partition("=")[::2] for line in asked.output.splitlines())
    return Setting(
        toolchain, root, tuple((name, variables[name]) for name in _SEARCH_PATHS if name in variables)
    )


async def _configuration(root: Path | None) -> dict[str, Any]:
    """The lakefile as TOML, if it gives Lean arguments: `lake setup-file` does not tell of those."""
    if root is None or "LeanArgs" not in (text := lakefile(root).read_text(errors="replace")):
        return {}
    if lakefile(root).suffix == ".lean":
        with TemporaryDirectory(prefix="refold-") as scratch:
            asked = await run_lake(root, "translate-config", "toml", Path(scratch, "lakefile.toml"))
            if asked.status:
                raise RefoldError(f"{root}: Lake cannot say what arguments Lean gets.\n{asked.cause}")
            text = Path(scratch, "lakefile.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)


async def _of_file(
    project: Setting, configuration: dict[str, Any], path: str | None, header: Header
) -> Setting:
    """What Lake would give a file. One from elsewhere gets what the package gives."""
    root = project.root
    if root is None:
        return replace(project, path=path or project.path)
    path, unbuilt = path or str(root / project.path), ""
    asked = await run_lake(root, "setup-file", path, *_imports(project.toolchain, header), "--no-build")
    if asked.status and header.imports:
        stale = re.findall(r"^- (\S+)", asked.output, re.MULTILINE)
        cause = ", ".join(dict.fromkeys(stale)) or asked.cause
        unbuilt = f"its imports are not built, or are out of date ({cause}). Run `lake build` in {root}."
        asked = await run_lake(root, "setup-file", path, *_imports(project.toolchain, Header()), "--no-build")
    answers = [line for line in asked.output.splitlines() if line.startswith("{")]
    if asked.status or not answers:
        raise RefoldError(f"{path}: Lake cannot say how to check this file.\n{asked.cause}")
    setup = json.loads(answers[-1])
    module, paths = setup.get("name", _NO_MODULE), setup.get("paths", {})
    given = setup.get("options") or setup.get("setupOptions") or {}
    options = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
    libraries = _paths(root, setup.get("dynlibs") or paths.get("loadDynlibPaths") or ())
    plugins = _paths(root, setup.get("plugins") or paths.get("pluginPaths") or ())
    for flag, value in _LEAN_ARGUMENT.findall("\0".join(_arguments(configuration, module, Path(path)))):
        if flag == "-D":
            options.setdefault(*value.partition("=")[::2])
        else:
            (plugins if flag == "--plugin" else libraries).append(str(root / value))
    found = (tuple(options.items()), module, path, tuple(libraries), tuple(plugins), unbuilt)
    return Setting(project.toolchain, root, project.search_paths, *found)


def _imports(toolchain: Toolchain, header: Header) -> list[str]:
    if toolchain.release < (4, 22):
        return [each.module for each in header.imports]
    imports = [
        {"module": each.module, "importAll": each.all, "isExported": each.public, "isMeta": each.meta}
        for each in header.imports
    ]
    return [json.dumps({"imports": imports, "isModule": header.is_module})]


def _paths(root: Path, named: Sequence[str | dict[str, str]]) -> list[str]:
    return [str(root / (each if isinstance(each, str) else each["path"])) for each in named]


def _arguments(configuration: dict[str, Any], module: str, path: Path) -> Iterator[str]:
    """The package's, and those of the library that holds the file. Older Lakes do not name its module."""
    parts = path.with_suffix("").parts if module == _NO_MODULE else module.split(".")[:1]
    tables = [configuration]
    for library in configuration.get("lean_lib", ()):
        roots = [*library.get("roots", [library["name"]]), *library.get("globs", ())]
        tables += [library] if any(root.split(".")[0] in parts for root in roots) else []
    for table in tables:
        yield from (*table.get("weakLeanArgs", ()), *table.get("moreLeanArgs", ()))
