"""How hard one model is pressed: how many calls at once, how long between attempts, and when to give up."""

import random
import time
from collections import deque

import anyio

from refold.runtime.models.base import TimedOut, TransientError, UnknownEnding

FIRST_DELAY_SECONDS = 0.5
LONGEST_DELAY_SECONDS = 30.0
LEAST_PATIENCE_SECONDS = 15.0
THROTTLED_PATIENCE_SECONDS = 120.0  # quotas are commonly counted by the minute
MOST_PATIENCE_SECONDS = 1800.0


class Slots:
    """A bound on concurrent calls that halves under throttling and grows back by one for each full turn."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._taken = 0
        self._waiting: deque[anyio.Event] = deque()
        self._halved_at = 0.0

    async def acquire(self, *, first: bool = False) -> None:
        if self._taken < int(self.limit):
            self._taken += 1
            return
        turn = anyio.Event()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        try:
            await turn.wait()
        except BaseException:
            if turn.is_set():
                self.release()
            turn.set()  # marks it as given up
            raise

    def release(self) -> None:
        self._taken -= 1
        self._admit()

    def widen(self) -> None:
        if self.limit < self.most:
            self.limit = min(self.most, self.limit + 1 / self.limit)
            self._admit()

    def narrow(self, started: float) -> None:
        """Calls that were already in flight at the last halving say nothing about the new limit."""
        if started >= self._halved_at:
            self.limit = max(1.0, min(self.limit, self._taken) / 2)
            self._halved_at = time.monotonic()

    def lift(self) -> None:
        """Let all who wait go on, to find that the model is halted."""
        self.limit = float(self._taken + len(self._waiting) + self.most)
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._taken < int(self.limit):
            turn = self._waiting.popleft()
            if not turn.is_set():
                self._taken += 1
                turn.set()


class Health:
    """A model is waited for as long as it had been answering, so a long run outlasts a longer outage."""

    def __init__(self) -> None:
        self.replies = 0
        self.truncated = 0
        self._first_reply = 0.0
        self._last_reply = 0.0
        self._failing_since: float | None = None

    def answered(self, now: float) -> None:
        if not self.replies:
            self._first_reply = now
        self.replies += 1
        self._last_reply = now
        self._failing_since = None

    def failed(self, started: float) -> None:
        if self._failing_since is None:
            self._failing_since = max(started, self._last_reply)

    def seems_alive(self, now: float) -> None:
        self._failing_since = now

    def worth_waiting(self, error: TransientError, until: float) -> bool:
        told_to_wait = error.throttled or error.retry_after is not None
        least = THROTTLED_PATIENCE_SECONDS if told_to_wait else LEAST_PATIENCE_SECONDS
        patience = min(max(self._last_reply - self._first_reply, least), MOST_PATIENCE_SECONDS)
        return self._failing_since is None or until - self._failing_since <= patience


class Retries:
    """One request's failures. A request that keeps failing while others are answered is given up alone."""

    MOST_TIMEOUTS = 3  # with unknown endings: each may be paid for in full
    MOST_FAILURES = 12

    def __init__(self) -> None:
        self._attempts = 0
        self._timeouts = 0
        self._own_failures = 0
        self._replies_seen = 0

    def delay_after(self, error: TransientError, health: Health) -> float | None:
        """The seconds to wait before the next attempt, or None if there is to be none."""
        self._timeouts += isinstance(error, TimedOut | UnknownEnding)
        self._own_failures += not error.throttled and health.replies > self._replies_seen
        self._replies_seen = health.replies
        if self._timeouts >= self.MOST_TIMEOUTS or self._own_failures >= self.MOST_FAILURES:
            return None
        ceiling = min(FIRST_DELAY_SECONDS * 2.0 ** min(self._attempts, 20), LONGEST_DELAY_SECONDS)
        self._attempts += 1
        if error.retry_after:
            return error.retry_after + random.uniform(0, min(ceiling, error.retry_after) / 2)
        return random.uniform(ceiling / 2, ceiling)
