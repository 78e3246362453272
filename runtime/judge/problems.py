"""Reading problems: one to a row with its samples, or one row for each sample."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from refold.analysis.answers import same_answer
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.files.formats import Delimited
from refold.runtime.files.numerals import Mark
from refold.runtime.files.rows import Row
from refold.runtime.files.tables import open_table
from refold.runtime.judge.cells import GOLDS, Cells, message_text, text_of
from refold.runtime.judge.harnesses import inspect_rows, is_inspect_log, unnested

MAX_SAMPLES = 4096

_IDS = ("id", "unique_id", "problem_id", "problem_idx", "question_id")
_TEXTS = ("problem", "question", "prompt", "input")
_SUBJECTS = ("subject", "type")
# "sample" is last, since beside one of the others it is the sample's number.
_ONE_SAMPLE = ("generation", "response", "completion", "output", "model_output", "prediction", "sample")
_SAMPLES = tuple(f"{key}s" for key in reversed(_ONE_SAMPLE))
_NUMBERED_SAMPLE = re.compile(rf"(?:{'|'.join(_ONE_SAMPLE)})_?\d+")


class Problem(Record, frozen=True):
    id: str
    problem: str
    answer: str | None = None  # the gold
    samples: tuple[str, ...] = ()  # final answers or whole solutions
    subject: str = ""


class _Entry(Record, frozen=True):
    place: str
    problem: Problem  # with no id, if its row has none
    is_part: bool  # it holds one sample, and other rows may hold more


def read_problems(path: Path, decimal: Mark | None = None) -> list[Problem]:
    """From a table or an Inspect log. A problem with no id is named by its position."""
    if is_inspect_log(path):
        return _problems(path, inspect_rows(path), Cells(None, decimal))
    with open_table(path, (*_IDS, *_TEXTS, *GOLDS, *_SAMPLES)) as table:
        with table.records() as records:
            separator = records.delimiter if isinstance(records, Delimited) else None
        return _problems(table.path, unnested(table.rows()), Cells(separator, decimal))


def _problems(path: Path, rows: Iterable[Row], cells: Cells) -> list[Problem]:
    problems: dict[str, Problem] = {}
    for position, group in enumerate(_grouped([_entry(row, cells) for row in rows]), 1):
        place, problem = group[0].place, _merged(group)
        name = problem.id or str(position)
        if name in problems:
            how = ", for two different texts" if problems[name].problem != problem.problem else ""
            raise RefoldError(f"{place}: the id {name!r} is used twice{how}. Give each problem its own.")
        if len(problem.samples) > MAX_SAMPLES:
            raise RefoldError(f"{place}: {len(problem.samples)} samples, and the limit is {MAX_SAMPLES}.")
        cells.check_comma(place, problem.answer or "", problem.samples)
        problems[name] = replace(problem, id=name)
    if not problems:
        raise RefoldError(f"{path}: there are no problems in it.")
    return list(problems.values())


def _entry(row: Row, cells: Cells) -> _Entry:
    def first(keys: Sequence[str]) -> str:
        return next((text for key in keys if (text := text_of(row.values.get(key), row.place, key))), "")

    key = next(filter(row.has, _TEXTS), "")
    if not (text := message_text(row.values.get(key), row.place, key, "user")):
        raise row.error('it has no "problem" or "question".')
    given, is_part = _samples(row)
    samples = tuple(cells.sample(row, each) for each in given)
    return _Entry(row.place, Problem(first(_IDS), text, cells.gold(row), samples, first(_SUBJECTS)), is_part)


def _samples(row: Row) -> tuple[Sequence[object], bool]:
    if key := next(filter(row.has, _SAMPLES), None):
        return row.items(key), False
    if numbered := [value for key, value in row.values.items() if _NUMBERED_SAMPLE.fullmatch(key)]:
        return numbered, False
    key = next((key for key in _ONE_SAMPLE if key in row.values), None)
    if key is None:
        return (), False
    value = row.values[key]
    is_list = isinstance(value, list) and not any(isinstance(each, dict) for each in value)
    return (value, False) if is_list else ([value], True)


def _grouped(entries: Sequence[_Entry]) -> Iterable[list[_Entry]]:
    """Rows of one sample each belong together by their id, or by their text if no id repeats."""
    ids = [each.problem.id for each in entries if each.is_part and each.problem.id]
    by_id = len(set(ids)) < len(ids)
    groups: dict[object, list[_Entry]] = {}
    for index, entry in enumerate(entries):
        key = (entry.problem.id if by_id else "", entry.problem.problem) if entry.is_part else index
        groups.setdefault(key, []).append(entry)
    return groups.values()


def _merged(group: Sequence[_Entry]) -> Problem:
    golds = {each.problem.answer: each.place for each in group if each.problem.answer}
    gold = next(iter(golds), None)
    for other, place in golds.items():
        if gold and not same_answer(gold, other):
            raise RefoldError(
                f"{place}: the gold is {other[:40]!r}, and an earlier row of this problem has {gold[:40]!r}. "
                "If these are a model's answers, name their column sample."
            )
    samples = tuple(sample for each in group for sample in each.problem.samples)
    return replace(group[0].problem, answer=gold, samples=samples)
