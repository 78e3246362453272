"""Running a coroutine that Ctrl-C or SIGTERM cancels, so that it winds down by itself."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from refold.events.concurrency import task_group

T = TypeVar("T")


def until_stopped(job: Callable[[], Awaitable[T]]) -> T | None:
    """The job's result, or None if a signal came first."""
    results: list[T] = []

    async def work(scope: anyio.CancelScope) -> None:
        results.append(await job())
        scope.cancel()

    async def main() -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            async with task_group() as group:
                group.start_soon(work, group.cancel_scope)
                await anext(signals)
                group.cancel_scope.cancel()

    anyio.run(main)
    return results[0] if results else None
