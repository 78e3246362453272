"""What concurrent tasks share: work that is done once, and word of a change."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import anyio

Value = TypeVar("Value")


class Once(Generic[Value]):
    def __init__(self, known: dict[str, Value] | None = None) -> None:
        self.known = known or {}
        self._waiting: dict[str, anyio.Event | None] = {}  # the event is made when a second asker comes

    async def get(self, key: str, work: Callable[[], Awaitable[Value]]) -> Value:
        """The value for `key`. If the one who is working on it fails, the next asker takes over."""
        while key in self._waiting:
            done = self._waiting[key] = self._waiting[key] or anyio.Event()
            await done.wait()
        if key not in self.known:
            self._waiting[key] = None
            try:
                self.known[key] = await work()
            finally:
                if waiters := self._waiting.pop(key):
                    waiters.set()
        return self.known[key]


class Changes:
    def __init__(self) -> None:
        self._next: anyio.Event | None = None  # made only when someone waits

    async def wait(self) -> None:
        self._next = self._next or anyio.Event()
        await self._next.wait()

    def announce(self) -> None:
        if self._next:
            self._next.set()
            self._next = None
