"""What the coordinator and a worker say to each other."""

from typing import Any, Literal

from refold.events.base import Record
from refold.events.checks import Limits, Task

OPERATION = "refold-checks"

Method = Literal["toolchain", "examine", "check", "confirm"]
Splice = tuple[int, int, str]  # a candidate, as the span of its task's text to replace and the replacement


class Order(Record, frozen=True, array_like=True):
    """A task is sent once and then named by its shelf, so a long file does not travel with each check."""

    number: int
    method: Method
    shelf: int
    task: Task | None  # to put on that shelf, in place of what was there
    limits: Limits
    candidate: Splice


class Answer(Record, frozen=True, array_like=True):
    """`refused` stands for RefoldError, and `failed` for any other error."""

    number: int
    outcome: Literal["done", "refused", "failed"]
    value: Any  # the result, or the error's message
