"""One execution of a run: from its start or resumption until it is complete, capped, broken or cancelled."""

from collections.abc import Awaitable, Callable, Iterable
from itertools import chain
from typing import TypeVar

import anyio

from refold.events.base import Record
from refold.events.concurrency import task_group
from refold.events.errors import RefoldError
from refold.events.log import RunLog
from refold.events.reader import Run
from refold.events.runs import Outcome, RunEnded
from refold.runtime.interruption import Interrupted
from refold.runtime.models.gateway import Gateway
from refold.runtime.notices import notices
from refold.runtime.runs.intake import Intake
from refold.runtime.verifiers.base import Checker

STOPPED = "stopped by the user"

Item = TypeVar("Item")


class Progress:
    """Told how an execution goes. This one tells nobody."""

    def begin(self, run: str, label: str, total: int, done: int = 0) -> None:
        """A stage of `total` items starts, of which `done` were done in earlier executions."""

    def advance(self, *, solved: bool = False) -> None:
        """One item is done."""


class Facilities(Record, frozen=True):
    """What an execution works with. None of it changes a commitment, so none of it is recorded."""

    workers: int | None = None
    cluster: str | None = None
    in_flight: int | None = None  # episodes or problems; by default enough to keep models and workers busy
    checker: Checker | None = None  # one that is already open, with its workers warm
    progress: Progress = Progress()

    def __post_init__(self) -> None:
        if self.in_flight is not None and self.in_flight < 1:
            raise RefoldError(f"--in-flight must be at least 1, not {self.in_flight}.")


class Execution:
    def __init__(
        self, run: Run, log: RunLog, gateway: Gateway, checker: Checker, facilities: Facilities
    ) -> None:
        self.run = run
        self.log = log
        self.gateway = gateway
        self.checker = checker
        self.facilities = facilities
        self.progress = facilities.progress
        self._reasons: dict[str, None] = {}
        self._error: Exception | None = None
        self._ending = anyio.Event()

    def leave_unfinished(self, reason: str) -> None:
        """Say that some of the run's work is left for a later execution."""
        if reason not in self._reasons:
            notices.warning("work left for later", run=self.run.id, reason=reason)
        self._reasons[reason] = None

    def lanes(self, models: Iterable[str], episodes_each: int = 1) -> int:
        """How many items to have under way, when each is some episodes."""
        if self.facilities.in_flight:
            return max(1, self.facilities.in_flight // episodes_each)
        return 2 * self.checker.capacity + sum(map(self.gateway.concurrency, models))

    async def each(
        self, items: Iterable[Item], work: Callable[[Item], Awaitable[None]], lanes: int, most_calls: int = 0
    ) -> None:
        """Work through items in order, `lanes` at a time. The next is drawn only when a lane is free.

        Given the `most_calls` that an item makes, fewer are under way as a cap comes near.
        """
        remaining, intake = iter(items), Intake(self.gateway.budget, most_calls)

        async def lane(first: Item) -> None:
            for item in chain([first], remaining):
                try:
                    async with intake.turn():
                        await work(item)
                except Interrupted as interruption:
                    self.leave_unfinished(str(interruption))
                except Exception as error:
                    # Raising here would cancel other lanes in the middle of calls that are paid for.
                    self._end(error)
                    await anyio.sleep_forever()

        async with task_group() as group:
            for _, first in zip(range(lanes), remaining, strict=False):
                group.start_soon(lane, first)

    async def hold(self, work: Callable[["Execution"], Awaitable[None]]) -> Outcome:
        """Do the work. However it ends, even by cancellation, calls in flight land and are recorded first."""
        working = anyio.CancelScope(shield=True)

        async def do_work() -> None:
            with working:
                try:
                    await work(self)
                except Interrupted as interruption:
                    self.leave_unfinished(str(interruption))
                except Exception as error:
                    self._end(error)
            self._end(None)

        async def wind_down() -> None:
            try:
                await self._ending.wait()
            finally:
                if not self._ending.is_set():
                    self._reasons[STOPPED] = None
                with anyio.CancelScope(shield=True):
                    self.gateway.stop(str(self._error or STOPPED))
                    await self.gateway.drained()
                working.cancel()

        try:
            async with task_group() as group:
                group.start_soon(do_work)
                group.start_soon(wind_down)
        finally:
            outcome = self._outcome()
            self.log.post(None, RunEnded(outcome.complete, outcome.reason))
        if self._error:
            raise self._error
        return outcome

    def _end(self, error: Exception | None) -> None:
        self._error = self._error or error
        self._ending.set()

    def _outcome(self) -> Outcome:
        reasons = [str(self._error) or repr(self._error)] if self._error else list(self._reasons)
        return Outcome(self.run.id, not reasons, "\n".join(reasons[:5]), bool(self.gateway.unusable))
