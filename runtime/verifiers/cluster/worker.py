"""What Dask runs on a worker. Each coordinator has a pool there, which stays warm between its tasks."""

import asyncio

import anyio
import msgspec

from refold.events.errors import RefoldError
from refold.runtime.sharing import Changes
from refold.runtime.verifiers.cluster.messages import Answer, Lease, Order
from refold.runtime.verifiers.pool import Pool
from refold.runtime.verifiers.stopwatch import stopwatch

_ORDERS = msgspec.msgpack.Decoder(Order)


class _LeasedPool:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._pool = Pool(lease.slots, trusted=lease.trusted)
        self._running: set[anyio.CancelScope] = set()
        self._changes = Changes()
        self.term = anyio.CancelScope()
        self.closed = asyncio.create_task(self._close_at_the_end())

    async def answer(self, order: Order) -> Answer:
        with anyio.CancelScope() as scope, stopwatch() as watch:
            self._running.add(scope)
            try:
                return Answer("done", await _carry_out(self._pool, order), watch.seconds)
            except RefoldError as error:
                return Answer("refused", str(error))
            except Exception as error:
                return Answer("failed", repr(error))
            finally:
                self._running.remove(scope)
                self._changes.announce()
        return Answer("failed", "it heard nothing from the coordinator, and ended its checkers")

    async def _close_at_the_end(self) -> None:
        with self.term:
            await anyio.sleep_forever()
        del _pools[self._lease.name]
        for scope in self._running:  # first, or the end of its checker would look like a failed proof
            scope.cancel()
        while self._running:
            await self._changes.wait()
        await self._pool.aclose()


_pools: dict[str, _LeasedPool] = {}


async def carry_out(encoded: bytes) -> bytes:
    """The Dask task. It takes one of the worker's threads, though it runs on the event loop."""
    order = _ORDERS.decode(encoded)
    if order.lease.name not in _pools:
        _pools[order.lease.name] = _LeasedPool(order.lease)
    await renew(order.lease)
    return msgspec.msgpack.encode(await _pools[order.lease.name].answer(order))


async def renew(lease: Lease) -> None:
    if pool := _pools.get(lease.name):
        pool.term.deadline = anyio.current_time() + lease.seconds


async def release(lease: Lease) -> None:
    if pool := _pools.get(lease.name):
        pool.term.cancel()
        await pool.closed


async def _carry_out(pool: Pool, order: Order) -> object:
    task = order.task
    if order.method == "toolchain":
        return await pool.toolchain(task)
    if order.method == "examine":
        return await pool.examine(task, order.limits)
    start, end, replacement = order.candidate
    check = pool.check if order.method == "check" else pool.confirm
    return await check(task, task.text[:start] + replacement + task.text[end:], order.limits)
