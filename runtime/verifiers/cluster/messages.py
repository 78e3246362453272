"""A Dask task's argument and its result. Both travel as bytes, which Dask neither searches nor tokenizes."""

from typing import Any, Literal

from refold.events.base import Record
from refold.events.checks import Limits, Task

Method = Literal["toolchain", "examine", "check", "confirm"]
Splice = tuple[int, int, str]  # a candidate, as the span of its task's text to replace and the replacement


class Lease(Record, frozen=True, array_like=True):
    """One coordinator's pool on one worker. It ends unless it is used or renewed every `seconds`."""

    name: str
    slots: int
    trusted: bool
    seconds: float


class Order(Record, frozen=True, array_like=True):
    lease: Lease
    method: Method
    task: Task
    limits: Limits
    candidate: Splice


class Answer(Record, frozen=True, array_like=True):
    """`refused` stands for RefoldError, and `failed` for any other error."""

    outcome: Literal["done", "refused", "failed"]
    value: Any  # the result, or the error's message
    seconds: float = 0.0  # without the time in any queue
