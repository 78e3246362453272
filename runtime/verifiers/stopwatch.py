"""Timing a check from when a worker is ready for it, so that waiting and loading imports are left out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Stopwatch:
    def __init__(self) -> None:
        self.began = time.monotonic()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.began, 4)


_running: ContextVar[Stopwatch] = ContextVar("stopwatch")


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    token = _running.set(Stopwatch())
    try:
        yield _running.get()
    finally:
        _running.reset(token)


def restart_stopwatch(seconds: float = 0.0) -> None:
    """For a worker to call, in the task that asked for the check. `seconds` were timed elsewhere."""
    if running := _running.get(None):
        running.began = time.monotonic() - seconds
