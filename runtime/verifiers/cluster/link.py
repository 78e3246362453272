"""The coordinator's connection to one worker."""

from collections import OrderedDict
from contextlib import suppress
from itertools import count
from typing import TypeVar

import anyio
import msgspec
from distributed.comm.core import Comm

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.sharing import Once
from refold.runtime.verifiers.cluster.messages import Answer, Method, Order, Splice

SHELVES = 512
UNCHANGED: Splice = (0, 0, "")

T = TypeVar("T")

_ANSWERS = msgspec.msgpack.Decoder(Answer)


class NoVerdict(Exception):
    """The worker died, or failed in a way that says nothing about the proof."""


class Link:
    def __init__(self, address: str, slots: int, comm: Comm) -> None:
        self.address = address
        self.slots = slots
        self.load = 0  # checks that were given to this worker and are not done
        self._comm = comm
        self._numbers = count()
        self._shelves: OrderedDict[Task, int] = OrderedDict()
        self._waiting: dict[int, anyio.Event] = {}
        self._answers: dict[int, Answer] = {}
        self._writing = anyio.Lock(fast_acquire=True)
        self._toolchains: Once[str] = Once()

    async def listen(self) -> None:
        """Hand out answers until the connection ends."""
        try:
            with suppress(OSError):
                while True:
                    answer = _ANSWERS.decode(await self._comm.read())
                    if arrived := self._waiting.get(answer.number):
                        self._answers[answer.number] = answer
                        arrived.set()
        finally:
            self.close()

    def close(self) -> None:
        self._comm.abort()
        for arrived in self._waiting.values():
            arrived.set()

    async def toolchain(self, task: Task) -> str:
        return await self._toolchains.get(
            setting_of(task), lambda: self.ask("toolchain", task, Limits(), str)
        )

    async def ask(
        self, method: Method, task: Task, limits: Limits, shape: type[T], candidate: Splice = UNCHANGED
    ) -> T:
        number = next(self._numbers)
        arrived = self._waiting[number] = anyio.Event()
        try:
            # The worker must shelve tasks in the order in which we do, so no write is left half done.
            async with self._writing:
                with anyio.CancelScope(shield=True):
                    order = Order(number, method, *self._shelve(task), limits, candidate)
                    await self._comm.write(msgspec.msgpack.encode(order))
            await arrived.wait()
        except OSError:
            self.close()
            await anyio.lowlevel.checkpoint()  # lets the listener find that the worker has left
        finally:
            del self._waiting[number]
            answer = self._answers.pop(number, None)
        if answer is None or answer.outcome == "failed":
            raise NoVerdict(f"worker {self.address} {f'failed: {answer.value}' if answer else 'was lost'}")
        if answer.outcome == "refused":
            raise RefoldError(f"on worker {self.address}: {answer.value}")
        return msgspec.convert(answer.value, shape)

    def _shelve(self, task: Task) -> tuple[int, Task | None]:
        """The task's shelf, and the task itself unless the worker has it there."""
        if task in self._shelves:
            self._shelves.move_to_end(task)
            return self._shelves[task], None
        full = len(self._shelves) == SHELVES
        self._shelves[task] = self._shelves.popitem(last=False)[1] if full else len(self._shelves)
        return self._shelves[task], task


def setting_of(task: Task) -> str:
    """What decides a task's toolchain."""
    return f"{task.language} {task.project}"
