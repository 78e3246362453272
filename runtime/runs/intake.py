"""When a capped run starts its next item. A half-done item counts in no result, so few are left so."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from refold.runtime.models.budget import Budget


class Intake:
    """Lets items in, in order, while the caps look able to pay for all of them. One may always go on alone.

    This is only a forecast. What keeps a run within its caps is each call's reservation.
    """

    def __init__(self, budget: Budget, most_calls: int) -> None:
        """`most_calls` is what one item can ask for. Items that make none are never held back."""
        self._budget = budget
        self._most_calls = most_calls
        self._started = self._ended = 0
        self._queue = anyio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._most_calls and self._budget.is_capped:
            async with self._queue:
                while not self._has_room():
                    await self._budget.changes.wait()
        self._started += 1
        try:
            yield
        finally:
            self._ended += 1
            self._budget.changes.announce()

    def _has_room(self) -> bool:
        under_way, calls = self._started - self._ended, self._budget.of_this_execution.calls
        if not under_way:
            return True
        if under_way > calls + self._ended:  # too little is known yet of what a call costs
            return False
        each = min(self._most_calls, calls / self._ended) if self._ended else self._most_calls
        return self._budget.affords((self._started + 1) * each)
