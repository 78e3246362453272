"""From a task to its library: the packages that its imports reach, as they are built now."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from anyio import Lock, to_thread
from anyio.lowlevel import RunVar
from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.notices import notices
from refold.runtime.verifiers.lean.library.catalogue import Catalogue
from refold.runtime.verifiers.lean.library.imports import reached
from refold.runtime.verifiers.lean.library.indexing import Built, Module, Package, find_built, load_package
from refold.runtime.verifiers.lean.library.search import Library
from refold.runtime.verifiers.lean.project import Setting, Settings
from refold.runtime.verifiers.lean.text.header import Header, read_header
from refold.runtime.verifiers.lean.toolchain import Toolchain


@dataclass(eq=False)
class _Loaded:
    built: Built
    package: Package


_LOADED: dict[tuple[Path, str], _Loaded] = {}


class Libraries:
    """What it loads is shared by the whole process. It keeps no Lean running, so it needs no closing."""

    def __init__(self) -> None:
        self._settings = Settings()
        self._loading = Lock()
        self.unsearchable: set[str | None] = set()  # projects

    async def of(self, task: Task, *, everything: bool = False) -> Library:
        """What the task's imports declare, or with `everything`, all that it could import.

        The answer is of the modules as they are built now. Ask again after a build.
        """
        setting = await self._settings.of(replace(task, path=None), Header())  # the same for every file
        header = read_header(task.text)
        roots = _package_roots(setting)
        loaded: dict[str, _Loaded] = {}
        modules: dict[str, Module] = {}
        for module in roots if everything else (each for each, _ in reached(header, modules)):
            if (name := module.partition(".")[0]) in roots and name not in loaded:
                loaded[name] = await self._load(setting.toolchain, roots[name], name)
                modules |= loaded[name].package.modules
        packages = tuple(loaded[name] for name in sorted(loaded))
        return await to_thread.run_sync(_library, setting, packages, header, everything)

    async def _load(self, toolchain: Toolchain, root: Path, name: str) -> _Loaded:
        async with self._loading:
            known = _LOADED.get((root, name))
            if known is None or not known.built.is_current():
                built = await to_thread.run_sync(find_built, root, name)
                if known is None or known.built.modules != built.modules:
                    known = _Loaded(built, await load_package(toolchain, root, name, built.modules))
                known.built, _LOADED[root, name] = built, known
            return known


_SHARED: RunVar[Libraries] = RunVar("libraries")


async def library_of(task: Task) -> Library:
    """As `Libraries.of`, for those who keep none: one serves the whole event loop."""
    return await _shared().of(task)


async def library_if_any(task: Task) -> Library | None:
    """For those who can do without. A project that cannot be searched is warned of, and not tried again."""
    libraries = _shared()
    try:
        return None if task.project in libraries.unsearchable else await libraries.of(task)
    except RefoldError as error:  # such as on a cluster's client, which need not have the toolchain
        libraries.unsearchable.add(task.project)
        notices.warning("the imports cannot be searched, so fewer proofs will be found", reason=str(error))
        return None


def _shared() -> Libraries:
    if (libraries := _SHARED.get(None)) is None:
        _SHARED.set(libraries := Libraries())
    return libraries


def _package_roots(setting: Setting) -> dict[str, Path]:
    """Each package, with the first folder of the search path that has it. Lean looks no further."""
    roots: dict[str, Path] = {}
    for folder in filter(
        Path.is_dir, [*setting.folders("LEAN_PATH"), setting.toolchain.prefix / "lib" / "lean"]
    ):
        is_own = not folder.is_relative_to(
            setting.toolchain.prefix
        )  # the toolchain's lone modules are programs
        for entry in folder.iterdir():
            if entry.is_dir() or (is_own and entry.suffix == ".olean"):
                roots.setdefault(entry.name.removesuffix(".olean"), folder.resolve())
    return roots


@lru_cache(maxsize=64)
def _library(setting: Setting, packages: tuple[_Loaded, ...], header: Header, everything: bool) -> Library:
    return Library(setting, _catalogue(packages), header, everything)


@lru_cache(maxsize=4)
def _catalogue(packages: tuple[_Loaded, ...]) -> Catalogue:
    return Catalogue([each.package for each in packages])
