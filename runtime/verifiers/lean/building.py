"""Compiling the worker, once for each toolchain."""

import fcntl
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio.to_thread

from refold.events.base import digest
from refold.events.concurrency import task_group
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain, cache_folder

SOURCES = Path(__file__).parent / "Worker"
MODULES = (
    "Protocol",
    "Guard",
    "Audit",
    "Goals",
    "Step",
    "Memory",
    "Main",
)  # each after those that it imports


class BuildFailed(Exception):
    pass


def worker_path(toolchain: Toolchain) -> Path:
    """Where the worker for these sources and this toolchain is kept."""
    sources = [(SOURCES / f"{module}.lean").read_text(encoding="utf-8") for module in MODULES]
    lean = toolchain.program("lean").stat()
    name = digest(str(toolchain.prefix), str(lean.st_size), str(int(lean.st_mtime)), *sources)[:16]
    return cache_folder() / "workers" / f"refold-worker-{toolchain.version}-{name}"


async def build_worker(toolchain: Toolchain) -> Path:
    """The worker's executable. Raises BuildFailed where Lean's internals are not those that it was written for."""
    worker = worker_path(toolchain)
    if worker.exists():
        return worker
    try:
        worker.parent.mkdir(parents=True, exist_ok=True)
        with (worker.parent / "lock").open("w") as lock:
            await anyio.to_thread.run_sync(fcntl.flock, lock, fcntl.LOCK_EX, abandon_on_cancel=True)
            if not worker.exists():
                with TemporaryDirectory(dir=worker.parent) as scratch:
                    (await _compile(toolchain, Path(scratch))).replace(worker)
    except OSError as error:
        raise BuildFailed(f"{error.filename}: {error.strerror}") from None
    return worker


async def _compile(toolchain: Toolchain, scratch: Path) -> Path:
    async def run(program: str, *arguments: str | Path) -> None:
        if not toolchain.program(program).exists():
            raise BuildFailed(f"the toolchain has no `{program}`")
        environment = toolchain.environment | {"LEAN_PATH": str(scratch)}
        command = [toolchain.program(program), *arguments]
        finished = await process.run(command, SETUP_LIMITS, cwd=SOURCES.parent, env=environment)
        if finished.status:
            raise BuildFailed((finished.output.strip() or f"`{program}` failed").splitlines()[0])

    (scratch / SOURCES.name).mkdir()
    stems = [scratch / SOURCES.name / module for module in MODULES]
    async with task_group() as group:
        for stem in stems:
            source = SOURCES / f"{stem.name}.lean"
            await run(
                "lean", source, "-R", source.resolve().parent.parent, "-o", f"{stem}.olean", "-c", f"{stem}.c"
            )
            group.start_soon(run, "leanc", "-O1", "-DLEAN_EXPORTING", "-c", f"{stem}.c", "-o", f"{stem}.o")
    await run("leanc", "-rdynamic", "-s", *(f"{stem}.o" for stem in stems), "-o", scratch / "worker")
    return scratch / "worker"
