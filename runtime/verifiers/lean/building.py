"""Compiling refold's Lean programs, once for each toolchain."""

import fcntl
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio.to_thread

from refold.events.base import digest
from refold.events.concurrency import task_group
from refold.runtime.files.text import cache_folder
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain

SOURCES = Path(__file__).resolve().parent / "Worker"
# Each comes after those that it imports.
MODULES = ("Protocol", "Guard", "Audit", "Goals", "Step", "Memory", "Walk", "Main")


class BuildFailed(Exception):
    """The toolchain is not one that the program was written for, or the machine is in the way."""


def program_path(toolchain: Toolchain, folder: Path, modules: Sequence[str]) -> Path:
    """Where the program for these sources and this toolchain is kept."""
    sources = [(folder / f"{module}.lean").read_text(encoding="utf-8") for module in modules]
    lean = toolchain.program("lean").stat()
    name = digest(str(toolchain.prefix), str(lean.st_size), str(int(lean.st_mtime)), *sources)[:16]
    return cache_folder() / "workers" / toolchain.version / name


async def build_program(toolchain: Toolchain, folder: Path, modules: Sequence[str]) -> Path:
    """An executable from the modules `FOLDER.NAME`, each listed after its imports. It is built only once."""
    program = program_path(toolchain, folder, modules)
    if program.exists():
        return program
    try:
        program.parent.mkdir(parents=True, exist_ok=True)
        with program.with_suffix(".lock").open("w") as lock:
            await anyio.to_thread.run_sync(fcntl.flock, lock, fcntl.LOCK_EX, abandon_on_cancel=True)
            if not program.exists():
                with TemporaryDirectory(dir=program.parent) as scratch:
                    (await _compile(toolchain, folder, modules, Path(scratch))).replace(program)
    except OSError as error:
        raise BuildFailed(f"{error.filename}: {error.strerror}") from None
    return program


def worker_path(toolchain: Toolchain) -> Path:
    return program_path(toolchain, SOURCES, MODULES)


def known_failure(toolchain: Toolchain) -> str:
    return ""


async def build_worker(toolchain: Toolchain) -> Path:
    return await build_program(toolchain, SOURCES, MODULES)


async def _compile(toolchain: Toolchain, folder: Path, modules: Sequence[str], scratch: Path) -> Path:
    async def run(program: str, *arguments: str | Path) -> None:
        if not toolchain.program(program).exists():
            raise BuildFailed(f"the toolchain has no `{program}`")
        environment = toolchain.environment | {"LEAN_PATH": str(scratch)}
        command = [toolchain.program(program), *arguments]
        finished = await process.run(command, SETUP_LIMITS, cwd=folder.parent, env=environment)
        if finished.status:
            raise BuildFailed(finished.cause)

    (scratch / folder.name).mkdir()
    stems = [scratch / folder.name / module for module in modules]
    async with task_group() as group:
        for stem in stems:
            await run("lean", f"{folder.name}/{stem.name}.lean", "-o", f"{stem}.olean", "-c", f"{stem}.c")
            # The time goes to Lean's own library, so optimising our code would only slow the build.
            group.start_soon(run, "leanc", "-O0", "-c", f"{stem}.c", "-o", f"{stem}.o")
    # Linking to Lean's shared libraries takes a second; to its static ones, ten and 180 MB.
    libraries = toolchain.prefix / "lib" / "lean"
    shared = [*libraries.glob("libInit_shared.*"), *sorted(libraries.glob("libleanshared*"))]
    objects = [f"{stem}.o" for stem in stems]
    await run("leanc", *objects, *shared, f"-Wl,-rpath,{libraries}", "-o", scratch / "worker")
    return scratch / "worker"
