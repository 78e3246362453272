"""Starting Dafny in the sandbox, and noticing when it waits for a solver that has gone."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import anyio

from refold.events.checks import Limits
from refold.events.concurrency import task_group
from refold.runtime.verifiers.dafny.toolchain import Toolchain, environment
from refold.runtime.verifiers.process import Child, start
from refold.runtime.verifiers.sandbox import Access

T = TypeVar("T")

IDLE_SECONDS = 5.0
IDLE_SHARE = 0.005  # of one processor


async def start_dafny(
    toolchain: Toolchain,
    command: Sequence[str],
    read: Sequence[Path] = (),
    folder: Path | None = None,
    cwd: Path | None = None,
) -> Child:
    access = Access(read=[*toolchain.readable, *read], write=[folder] if folder else [])
    return await start(command, cwd=cwd, env=environment(), access=access)


async def supervised(child: Child, limits: Limits, work: Callable[[], Awaitable[T]]) -> T:
    """As `child.within`. Dafny 4 waits for ever if Z3 is killed, so one that stands idle is killed too."""
    async with task_group() as group:
        group.start_soon(_kill_when_idle, child)
        try:
            return await child.within(limits, work)
        finally:
            group.cancel_scope.cancel()


async def _kill_when_idle(child: Child) -> None:
    await anyio.sleep(IDLE_SECONDS / 5)
    import psutil

    with suppress(psutil.Error):
        root, before = psutil.Process(child.pid), None
        while True:
            tree, used, running = [root, *root.children(recursive=True)], 0.0, False
            for process in tree:
                with suppress(psutil.Error):
                    used += sum(process.cpu_times()[:4])
                    running |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            if before is not None and not running and abs(used - before) < IDLE_SHARE * IDLE_SECONDS:
                break
            before = used
            await anyio.sleep(IDLE_SECONDS)
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
