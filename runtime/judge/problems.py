"""Reading problems: our own format, and MATH, AIME and GSM8K as they are published."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from refold.analysis.answers import final_answer
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_objects
from refold.runtime.importing.formats import read_sheet

MAX_SAMPLES = 4096

_IDS = ("id", "unique_id", "problem_id", "problem_idx")
_TEXTS = ("problem", "question")
_GOLDS = ("answer", "gold", "final_answer")
_SUBJECTS = ("subject", "type")


class Problem(Record, frozen=True):
    id: str
    problem: str
    answer: str | None = None  # the gold
    samples: tuple[str, ...] = ()  # final answers or whole solutions
    subject: str = ""


def read_problems(path: Path) -> list[Problem]:
    """From JSON Lines, JSON, CSV or Parquet. A problem with no id is named by its position."""
    problems: dict[str, Problem] = {}
    for position, (place, row) in enumerate(_rows(path), 1):
        problem = _problem(place, row, position)
        if problem.id in problems:
            raise RefoldError(f"{place}: the id {problem.id!r} is used twice. Give each problem its own.")
        problems[problem.id] = problem
    if not problems:
        raise RefoldError(f"{path}: there are no problems in it.")
    return list(problems.values())


def text_of(value: object, place: str, key: str) -> str:
    """A text that may have been saved as a number. Empty if it is missing."""
    if isinstance(value, list | dict):
        raise RefoldError(f"{place}: {key} must be text or a number, not {str(value)[:60]}.")
    if isinstance(value, float):
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    return "" if value is None else str(value).strip()


def _rows(path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        yield from read_objects(path)
        return
    sheet = read_sheet(path, (*_IDS, *_TEXTS, *_GOLDS))
    for row in range(len(sheet)):
        yield sheet.place(row), {name: cells[row] for name, cells in sheet.columns.items()}


def _problem(place: str, row: Mapping[str, Any], position: int) -> Problem:
    def first(keys: Sequence[str]) -> str:
        return next((text for key in keys if (text := text_of(row.get(key), place, key))), "")

    if not (text := first(_TEXTS)):
        raise RefoldError(f'{place}: it has no "problem" or "question".')
    if any(mark in str(row.get(key)) for key in _GOLDS for mark in "\f\b"):
        raise RefoldError(
            f"{place}: the answer holds a control character. In JSON, write \\frac as \\\\frac."
        )
    worked = "" if any(key in row for key in _GOLDS) else first(("solution",))
    gold = _gold(first(_GOLDS), worked)
    return Problem(first(_IDS) or str(position), text, gold, _samples(place, row), first(_SUBJECTS))


def _gold(answer: str, solution: str) -> str | None:
    worked = answer or solution
    return final_answer(worked) if "####" in worked or "\\boxed" in worked else answer or None


def _samples(place: str, row: Mapping[str, Any]) -> tuple[str, ...]:
    samples = row.get("samples") or []
    if not isinstance(samples, list):
        raise RefoldError(f'{place}: samples must be a list in JSON Lines, such as ["12", "13"].')
    if len(samples) > MAX_SAMPLES:
        raise RefoldError(f"{place}: {len(samples)} samples, and the limit is {MAX_SAMPLES}.")
    return tuple(text_of(sample, place, "a sample") for sample in samples)
