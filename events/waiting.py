"""Waiting for another thread's work without missing Ctrl-C."""

from concurrent.futures import Future, wait
from typing import TypeVar

WAKE_SECONDS = 0.1

T = TypeVar("T")


def result_of(work: Future[T]) -> T:
    """Any thread may take a signal, and Python acts on it only once the main one is awake."""
    while not work.done():
        wait([work], WAKE_SECONDS)
    return work.result()
