"""One worker as the coordinator sees it: Dask tasks that are pinned to it, and the lease of its pool."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from uuid import uuid4

import anyio
import msgspec

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.sharing import Once
from refold.runtime.verifiers.cluster import worker
from refold.runtime.verifiers.cluster.messages import Answer, Lease, Method, Order, Splice
from refold.runtime.verifiers.stopwatch import restart_stopwatch

LEASE_SECONDS = 20.0
UNCHANGED: Splice = (0, 0, "")

T = TypeVar("T")

_ANSWERS = msgspec.msgpack.Decoder(Answer)


class NoVerdict(Exception):
    """The worker died, or failed in a way that says nothing about the proof."""


class Link:
    def __init__(self, client: Any, address: str, slots: int, trusted: bool) -> None:
        self.address = address
        self.slots = slots
        self.load = 0  # checks that were given to this worker and are not done
        self._client = client
        self._lease = Lease(uuid4().hex, slots, trusted, LEASE_SECONDS)
        self._renewing = anyio.CancelScope()
        self._waiting: set[anyio.CancelScope] = set()
        self._toolchains: Once[str] = Once()

    async def keep_lease(self) -> None:
        with self._renewing:
            while True:
                await anyio.sleep(self._lease.seconds / 4)
                await self._tell(worker.renew)

    async def release(self) -> None:
        await self._tell(worker.release)

    def close(self) -> None:
        """Give up on the worker. Dask would keep its tasks until it came back."""
        for scope in (self._renewing, *self._waiting):
            scope.cancel()

    async def toolchain(self, task: Task) -> str:
        return await self._toolchains.get(
            setting_of(task), lambda: self.ask("toolchain", task, Limits(), str)
        )

    async def ask(
        self, method: Method, task: Task, limits: Limits, shape: type[T], candidate: Splice = UNCHANGED
    ) -> T:
        answer = await self._submit(Order(self._lease, method, task, limits, candidate))
        if answer.outcome == "failed":
            raise NoVerdict(f"worker {self.address} failed: {answer.value}")
        if answer.outcome == "refused":
            raise RefoldError(f"on worker {self.address}: {answer.value}")
        restart_stopwatch(answer.seconds)
        return msgspec.convert(answer.value, shape)

    async def _submit(self, order: Order) -> Answer:
        if self._client.status == "running" and not self._renewing.cancel_called:
            key = f"{order.method}-{uuid4().hex}"  # the dashboard groups tasks by the first word
            encoded = msgspec.msgpack.encode(order)
            sent = self._client.submit(worker.carry_out, encoded, key=key, workers=[self.address])
            with anyio.CancelScope() as scope:
                self._waiting.add(scope)
                try:
                    # Dask fetches results together, and cancelling one wait would cancel the others.
                    return await asyncio.shield(_answer_of(sent))
                finally:
                    self._waiting.remove(scope)
                    sent.release()
        raise NoVerdict(f"worker {self.address} was lost")

    async def _tell(self, act: Callable[[Lease], Awaitable[None]]) -> None:
        """Not as a task, which would wait for a free thread. If it is not heard, the lease runs out."""
        with suppress(Exception):
            await self._client.run(act, self._lease, workers=[self.address])


async def _answer_of(sent: Awaitable[bytes]) -> Answer:
    try:
        return _ANSWERS.decode(await sent)
    except (Exception, asyncio.CancelledError) as error:  # a lost scheduler, worker or result
        return Answer("failed", repr(error))


def setting_of(task: Task) -> str:
    """What decides a task's toolchain."""
    return f"{task.language} {task.project}"
