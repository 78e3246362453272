"""The worker's side: one pool for each coordinator, which lives exactly as long as their connection."""

from contextlib import suppress
from importlib.metadata import version
from typing import Any

import anyio
import msgspec
from distributed.comm.core import Comm

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.cluster.messages import OPERATION, Answer, Order
from refold.runtime.verifiers.pool import Pool, open_pool

_ORDERS = msgspec.msgpack.Decoder(Order)


def install(dask_worker: Any) -> str:
    """Run by Dask on a worker. Checks then come on a stream of our own, which passes the scheduler by."""
    dask_worker.handlers[OPERATION] = serve
    return version("refold")


async def serve(comm: Comm, slots: int) -> None:
    shelves: dict[int, Task] = {}
    writing = anyio.Lock(fast_acquire=True)

    async def fill(order: Order, task: Task) -> None:
        answer = msgspec.msgpack.encode(await _answer(pool, order, task))
        async with writing:
            with suppress(OSError):
                await comm.write(answer)

    async with open_pool(slots) as pool, anyio.create_task_group() as group:
        with suppress(OSError):
            while True:
                order = _ORDERS.decode(await comm.read())
                if order.task:
                    shelves[order.shelf] = order.task
                group.start_soon(fill, order, shelves[order.shelf])
        group.cancel_scope.cancel()


async def _answer(pool: Pool, order: Order, task: Task) -> Answer:
    try:
        return Answer(order.number, "done", await _carry_out(pool, order, task))
    except RefoldError as error:
        return Answer(order.number, "refused", str(error))
    except Exception as error:
        return Answer(order.number, "failed", repr(error))


async def _carry_out(pool: Pool, order: Order, task: Task) -> object:
    if order.method == "toolchain":
        return await pool.toolchain(task)
    if order.method == "examine":
        return await pool.examine(task, order.limits)
    start, end, replacement = order.candidate
    check = pool.check if order.method == "check" else pool.confirm
    return await check(task, task.text[:start] + replacement + task.text[end:], order.limits)
