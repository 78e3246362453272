"""Compiling the worker, once for each toolchain."""

import fcntl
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
    """The toolchain is not one that the worker was written for, or the machine is in the way."""


def worker_path(toolchain: Toolchain) -> Path:
    """Where the worker for these sources and this toolchain is kept."""
    sources = [(SOURCES / f"{module}.lean").read_text(encoding="utf-8") for module in MODULES]
    lean = toolchain.program("lean").stat()
    name = digest(str(toolchain.prefix), str(lean.st_size), str(int(lean.st_mtime)), *sources)[:16]
    return cache_folder() / "workers" / toolchain.version / name


def known_failure(toolchain: Toolchain) -> str:
    """Why this toolchain refused the worker's source before, if it did."""
    record = _failure_path(toolchain)
    return record.read_text(encoding="utf-8") if record.exists() else ""


async def build_worker(toolchain: Toolchain) -> Path:
    """The worker's executable, built if it is not there yet."""
    worker = worker_path(toolchain)
    if worker.exists():
        return worker
    try:
        worker.parent.mkdir(parents=True, exist_ok=True)
        with (worker.parent / "lock").open("w") as lock:
            await anyio.to_thread.run_sync(fcntl.flock, lock, fcntl.LOCK_EX, abandon_on_cancel=True)
            if failure := known_failure(toolchain):
                raise BuildFailed(failure)
            if not worker.exists():
                with TemporaryDirectory(dir=worker.parent) as scratch:
                    (await _compile(toolchain, Path(scratch))).replace(worker)
    except OSError as error:
        raise BuildFailed(f"{error.filename}: {error.strerror}") from None
    return worker


def _failure_path(toolchain: Toolchain) -> Path:
    return worker_path(toolchain).with_suffix(".failed")


async def _compile(toolchain: Toolchain, scratch: Path) -> Path:
    async def run(program: str, *arguments: str | Path) -> None:
        if not toolchain.program(program).exists():
            raise BuildFailed(f"the toolchain has no `{program}`")
        environment = toolchain.environment | {"LEAN_PATH": str(scratch)}
        command = [toolchain.program(program), *arguments]
        finished = await process.run(command, SETUP_LIMITS, cwd=SOURCES.parent, env=environment)
        if finished.status and finished.cause.startswith(f"{SOURCES.name}/"):
            _failure_path(toolchain).write_text(finished.cause, encoding="utf-8")
        if finished.status:
            raise BuildFailed(finished.cause)

    (scratch / SOURCES.name).mkdir()
    stems = [scratch / SOURCES.name / module for module in MODULES]
    async with task_group() as group:
        for stem in stems:
            await run("lean", f"{SOURCES.name}/{stem.name}.lean", "-o", f"{stem}.olean", "-c", f"{stem}.c")
            # The time goes to Lean's own library, so optimising our code would only slow the build.
            group.start_soon(run, "leanc", "-O0", "-c", f"{stem}.c", "-o", f"{stem}.o")
    # Linking to Lean's shared libraries takes a second; to its static ones, ten and 180 MB.
    libraries = toolchain.prefix / "lib" / "lean"
    shared = [*libraries.glob("libInit_shared.*"), *sorted(libraries.glob("libleanshared*"))]
    objects = [f"{stem}.o" for stem in stems]
    await run("leanc", *objects, *shared, f"-Wl,-rpath,{libraries}", "-o", scratch / "worker")
    return scratch / "worker"
