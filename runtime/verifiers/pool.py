"""Every language's verifier on this machine, under one bound."""

import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from refold.events.checks import Check, Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers import sandbox
from refold.runtime.verifiers.base import Baseline, Verifier
from refold.runtime.verifiers.languages import language


def checked_limits(seconds: float, megabytes: int) -> Limits:
    if not 0 < seconds < math.inf:
        raise RefoldError(f"--timeout must be a positive number of seconds, not {seconds:g}.")
    if megabytes < 64:
        raise RefoldError(f"--memory must be at least 64 megabytes, not {megabytes}.")
    return Limits(seconds, megabytes)


def _processors() -> int:
    """Those that this process may run on, which under a job scheduler are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    def __init__(self, workers: int | None = None, *, trusted: bool = False) -> None:
        """`trusted`: every candidate will be refold's own work, so a machine with no sandbox will do."""
        if workers is not None and workers < 1:
            raise RefoldError(f"--workers must be at least 1, not {workers}.")
        self.capacity = workers or _processors()
        self._slots = anyio.CapacityLimiter(self.capacity)
        self._verifiers: dict[str, Verifier] = {}
        self._trusted = trusted

    def verifier(self, name: str) -> Verifier:
        if name not in self._verifiers:
            if language(name).runs_programs and not self._trusted:
                sandbox.require()
            self._verifiers[name] = language(name).verifier(self._slots)
        return self._verifiers[name]

    async def toolchain(self, task: Task) -> str:
        return await self.verifier(task.language).toolchain(task)

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        return await self.verifier(task.language).examine(task, limits)

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self.verifier(task.language).check(task, candidate, limits)

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self.verifier(task.language).confirm(task, candidate, limits)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            for verifier in self._verifiers.values():
                await verifier.aclose()


@asynccontextmanager
async def open_pool(workers: int | None = None, *, trusted: bool = False) -> AsyncIterator[Pool]:
    pool = Pool(workers, trusted=trusted)
    try:
        yield pool
    finally:
        await pool.aclose()
