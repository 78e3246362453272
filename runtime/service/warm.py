"""Workers that outlive a call, on an event loop of their own, for any thread, loop or forked process."""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Self, TypeVar

import anyio
from anyio import to_thread
from anyio.from_thread import BlockingPortal

from refold.events.errors import RefoldError
from refold.events.waiting import result_of
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.pool import open_pool

T = TypeVar("T")


class _Host:
    """One process's workers, and the thread that tends them. Both start when they are first needed."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._ready: Future[tuple[BlockingPortal, Checker]] = Future()
        self._thread = threading.Thread(target=anyio.run, args=(self._hold,), name="refold-pool", daemon=True)

    def submit(self, work: Callable[[Checker], Awaitable[T]]) -> Future[T]:
        with self._lock:
            if self._thread.ident is None:
                self._thread.start()
                atexit.register(self.close)
        portal, checker = self._ready.result()
        return portal.start_task_soon(work, checker)

    def close(self) -> None:
        if os.getpid() != self._pid:  # a forked child inherits its parent's exit handlers
            return
        with self._lock:
            atexit.unregister(self.close)
            if self._thread.is_alive() and not self._ready.exception():
                portal, _ = self._ready.result()
                portal.start_task_soon(portal.stop, True)
                self._thread.join()

    async def _hold(self) -> None:
        try:
            async with open_pool(self._workers) as checker, BlockingPortal() as portal:
                self._ready.set_result((portal, checker))
                await portal.sleep_until_stopped()
        except RefoldError as error:
            self._ready.set_exception(error)


class Pool:
    """Workers that stay warm until the pool is closed. Give it to `check` as `pool=`.

    A process that gets it by forking or pickling starts workers of its own.
    """

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers
        self._is_closed = False
        # A child keeps its parent's entry: collecting that would disturb pipes which the two share.
        self._hosts: dict[int, _Host] = {}

    async def run(self, work: Callable[[Checker], Awaitable[T]]) -> T:
        """Cancelling this cancels the work."""
        return await asyncio.wrap_future(self._submit(work))

    def wait_for(self, work: Callable[[Checker], Awaitable[T]]) -> T:
        """As `run`, for a caller that blocks. An interrupt cancels the work."""
        future = self._submit(work)
        try:
            return result_of(future)
        finally:
            future.cancel()

    def _submit(self, work: Callable[[Checker], Awaitable[T]]) -> Future[T]:
        if self._is_closed:
            raise RefoldError("the pool is closed. Check inside its `with` block, or open another.")
        pid = os.getpid()
        host = self._hosts.get(pid) or self._hosts.setdefault(pid, _Host(self.workers))
        return host.submit(work)

    def close(self) -> None:
        """End this process's workers. Checks under way are cancelled."""
        self._is_closed = True
        if host := self._hosts.get(os.getpid()):
            host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(self.close)

    def __reduce__(self) -> tuple[type[Self], tuple[int | None]]:
        return type(self), (self.workers,)


_SHARED: dict[int | None, Pool] = {}


def shared_pool(workers: int | None) -> Pool:
    """The one that calls use when they are given none. It lasts as long as the process."""
    return _SHARED.get(workers) or _SHARED.setdefault(workers, Pool(workers))
