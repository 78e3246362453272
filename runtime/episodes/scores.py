"""Users' own score fields, which are recorded for every candidate and which rules may name."""

import math
from collections.abc import Callable, Iterable

from refold.events.checks import Check, Task
from refold.events.errors import RefoldError
from refold.events.repair import FIELDS
from refold.runtime.models.base import Attempt

Score = Callable[[Task, str, Check], float]
"""From the task, the candidate's text and its check, to a finite number."""

SCORES: dict[str, Score] = {}


def own_fields(fields: Iterable[str]) -> list[str]:
    """Those of a run's fields that are not built in. Each must be registered."""
    own = [field for field in fields if field not in FIELDS]
    if missing := [field for field in own if field not in SCORES]:
        raise RefoldError(f"no score is named {missing[0]!r}. Register it first with refold.register_score.")
    return own


def score(field: str, task: Task, attempt: Attempt) -> float:
    value = float(SCORES[field](task, attempt.text(task), attempt.check))
    if not math.isfinite(value):
        raise RefoldError(f"task {task.id}: the score {field!r} is {value}. It must be finite.")
    return value
