"""Where a project's files are built and checked: in the project, or in a copy that holds unwritten edits."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from anyio import to_thread
from msgspec.structs import replace

from refold.events.base import digest
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.files import FileBuilt
from refold.runtime.files.text import cache_folder
from refold.runtime.notices import notices
from refold.runtime.repair.ordering import TOOLCHAIN_LIBRARIES, imported_modules
from refold.runtime.repair.source import Source
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.lake import run_lake
from refold.runtime.verifiers.lean.text.tokens import components
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, find_toolchain
from refold.runtime.verifiers.sandbox import Access

BUILDS = 4  # at a time; each is a Lake that has threads of its own
_DEPENDENCIES = (".lake/packages", "lake-packages")
_FAILING_FILE = re.compile(r"(?m)^error: (?:\./)*(.+?\.lean):\d+:\d+: ")


class ImportsBroken(RefoldError):
    pass


class Workspace:
    """One Lake project, or the files that lie in none."""

    def __init__(self, project: str | None, sources: Sequence[Source], log: Path, stack: ExitStack) -> None:
        self._project = Path(project) if project else None
        self._root = self._project  # the project, until a copy is needed
        self._sources = sources
        self._stack = stack
        self._log = log
        self._published: dict[Path, str] = {}
        self._built: set[str] = set()  # modules known to be up to date
        self._lock = anyio.Lock()
        self._builders = anyio.Semaphore(BUILDS)

    def task(self, source: Source) -> Task:
        """The file as it now stands, where its imports are built."""
        if self._root == self._project:
            return source.task
        return replace(source.task, project=str(self._root), path=str(self._place(source.path)))

    async def publish(self, source: Source, text: str) -> None:
        """Have Lake see another text for the file. The user's own file changes only by `--write`."""
        state = source.state
        is_current = text == self._published.get(source.path, state.task.text)
        if is_current or not (self._project and source.path.is_relative_to(self._project)):
            return
        content = (state.bom + text).encode()
        async with self._lock:
            if self._place(source.path).read_bytes() != content:
                await self._put(self._project, source.path, content)
            self._published[source.path] = text

    async def _put(self, project: Path, path: Path, content: bytes) -> None:
        if self._root == project:
            await self._move_to_copy(project)
        self._place(path).unlink()  # it may be a link to the user's own file
        self._place(path).write_bytes(content)
        # Files go in import order, so nothing has been built on this one yet.
        self._built = {each for each in self._built if components(each)[-1] != path.stem}

    def forget_builds(self) -> None:
        """A file may change although others have been built on it."""
        self._built.clear()

    async def build_imports(self, source: Source, text: str | None = None) -> None:
        """Bring the imports of the file, or of another text for it, up to date."""
        if not self._root:
            return
        modules = [token.text for token in imported_modules(text or source.state.text)]
        async with self._lock:  # two builds must not work on one module at once
            wanted = [each for each in modules if components(each)[0] not in TOOLCHAIN_LIBRARIES]
            targets = [f"+{module}" for module in wanted if module not in self._built]
            is_edited = self._root != self._project
            if targets and (is_edited or (await self._lake("build", "--no-build", *targets)).status):
                notices.warning("running `lake build` for its imports", file=source.name)
                if (built := await self._recorded(source, targets, self._lake("build", *targets))).status:
                    raise ImportsBroken(self._why_not_built(built))
            self._built.update(wanted)

    async def compile(self, source: Source, module: str | None) -> process.Finished:
        """The file as it now stands, by Lake or plain `lean`. Without a module's name, nothing is kept."""
        if module:
            await self.publish(source, source.state.text)
            built = await self._recorded(source, [f"+{module}"], self._lake("build", f"+{module}"))
            self._built.update([] if built.status else [module])
            return built
        with TemporaryDirectory(prefix="refold-") as scratch:
            file = Path(scratch, source.path.name)
            file.write_bytes(source.state.text.encode())
            return await self._recorded(
                source, [], self._lake("lean", file) if self._root else _plain_lean(file)
            )

    async def _recorded(
        self, source: Source, targets: Sequence[str], build: Awaitable[process.Finished]
    ) -> process.Finished:
        began = time.monotonic()
        built = await build
        error = self.first_error(built) if built.status else ""
        source.record(FileBuilt(source.name, tuple(targets), error, round(time.monotonic() - began, 3)))
        return built

    async def _move_to_copy(self, project: Path) -> None:
        async with AsyncExitStack() as idle:
            for _ in range(BUILDS):  # a build that is under way would be copied half done
                await idle.enter_async_context(self._builders)
            try:
                self._root = await to_thread.run_sync(self._stack.enter_context, _copy_of(project, self._log))
            except OSError as error:
                raise RefoldError(f"{project}: cannot copy the project: {error}") from None

    async def _lake(self, *arguments: str | Path) -> process.Finished:
        async with self._builders:
            assert self._root
            return await run_lake(self._root, *arguments)

    def _why_not_built(self, built: process.Finished) -> str:
        if self._project and (found := _FAILING_FILE.search(self._in_project(built.output))):
            path = (self._project / found[1]).resolve()
            name = next((each.name for each in self._sources if each.path == path), found[1])
            return f"it imports {name}, which does not build"
        return f"Lake cannot build its imports: {self.first_error(built)}"

    def first_error(self, built: process.Finished) -> str:
        return self._in_project(built.cause).removeprefix("error: ")

    def _in_project(self, output: str) -> str:
        return output.replace(str(self._root), str(self._project))

    def _place(self, path: Path) -> Path:
        assert self._project and self._root
        return self._root / path.relative_to(self._project) if path.is_relative_to(self._project) else path


async def _plain_lean(file: Path) -> process.Finished:
    toolchain = await find_toolchain()
    command = [toolchain.program("lean"), file]
    return await process.run(
        command, SETUP_LIMITS, env=toolchain.environment, access=Access((toolchain.prefix, file))
    )


@contextmanager
def _copy_of(project: Path, log: Path) -> Iterator[Path]:
    """With its build, and the same dependencies. Its neighbours are linked, for `require ... from "../x"`."""
    shared = [project / folder for folder in _DEPENDENCIES]

    def skipped(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if path in shared or not _is_needed(path, log)]

    top = (cache_folder() / "copies" / digest(str(project))[:16]).resolve()
    copy = top / project.relative_to(project.anchor)
    top.parent.mkdir(parents=True, exist_ok=True)
    with top.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two runs over one project take turns
        shutil.rmtree(top, ignore_errors=True)  # what a killed run left
        try:
            shutil.copytree(project, copy, symlinks=True, ignore=skipped, copy_function=_copy_file)
            around = (
                each for folder in project.parents if os.access(folder, os.R_OK) for each in folder.iterdir()
            )
            for real in (*filter(Path.exists, shared), *around):
                if not os.path.lexists(link := top / real.relative_to(real.anchor)):
                    link.symlink_to(real)
            yield copy
        finally:
            shutil.rmtree(top, ignore_errors=True)


def _is_needed(path: Path, log: Path) -> bool:
    is_hidden = path.name.startswith(".") and path.name != ".lake"
    is_log = path.name.startswith(log.name)  # opening the log would release this process's locks on it
    return not (is_hidden or is_log or path.is_socket() or path.is_fifo())


def _copy_file(source: str, target: str) -> None:
    """Lean replaces a compiled module and never writes into it, so that can be shared."""
    if ".olean" in Path(source).suffixes and not source.endswith(".hash"):
        with suppress(OSError):
            os.link(source, target)
            return
    shutil.copy2(source, target)
    Path(target).chmod(Path(source).stat().st_mode | 0o200)
