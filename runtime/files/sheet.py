"""A user's table as columns of text, and their values. Every error names the row."""

import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from refold.events.errors import RefoldError
from refold.runtime.files.formats import Delimited
from refold.runtime.files.numerals import MARKS, Mark, readings
from refold.runtime.files.tables import open_table

T = TypeVar("T")

MAX_ROWS = 5_000_000

_ROWS_AT_ONCE = 256
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "null", "none"})


class Sheet:
    def __init__(
        self, path: Path, columns: dict[str, list[str]], place: Callable[[int], str], mark: Mark | None
    ) -> None:
        self.path = path
        self.columns = columns
        self.place = place  # of a row, counted from 0
        self._declared_mark = mark
        if len(self) > MAX_ROWS:
            raise RefoldError(f"{path}: more than the limit of {MAX_ROWS:,} rows. Split it.")

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def require(self, names: Sequence[str], what: str) -> None:
        if missing := [name for name in names if name not in self.columns]:
            raise RefoldError(
                f"{self.path}: no column named {', '.join(missing)}. {what} need {', '.join(names)}; "
                f"the file has {', '.join(self.columns)[:200] or 'none'}."
            )
        if not len(self):
            raise RefoldError(f"{self.path}: there are no rows under the header.")

    def labels(self, name: str) -> list[str]:
        return self._convert(name, str)

    def numbers(self, name: str) -> list[float]:
        if self._declared_mark == "." and (plain := _plain_numbers(self.columns[name])):
            return plain
        return self._convert(name, self._number)

    def integers(self, name: str, bits: int = 32) -> list[int]:
        def integer(cell: str) -> int:
            value = int(cell) if cell.isdecimal() else self._number(cell)
            if value != int(value) or abs(value) >= 2 ** (bits - 1):
                raise ValueError(f"It must be a whole number below 2^{bits - 1}.")
            return int(value)

        return self._convert(name, integer)

    def flags(self, name: str) -> list[bool]:
        def flag(cell: str) -> bool:
            if not (meant := {0, 1} & set(readings(cell).values())):
                raise ValueError("It must be 1 or 0, or TRUE or FALSE.")
            return 1 in meant

        return self._convert(name, flag)

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's values are numbers, so that the others are mistakes."""
        given = (cell for cell in self.columns[name] if cell.lower() not in _NO_VALUE)
        sample = [bool(readings(cell)) for cell, _ in zip(given, range(1000), strict=False)]
        return bool(sample) and 2 * sum(sample) >= len(sample)

    def _convert(self, name: str, convert: Callable[[str], T]) -> list[T]:
        cells, values = self.columns[name], {}
        for cell in dict.fromkeys(cells):
            if not cell:
                raise RefoldError(f"{self.place(cells.index(cell))}: {name} is missing. Every row needs it.")
            try:
                values[cell] = convert(cell)
            except ValueError as error:
                raise RefoldError(
                    f"{self.place(cells.index(cell))}: {name} is {cell[:60]!r}. {error}"
                ) from None
        return [values[cell] for cell in cells]

    def _number(self, cell: str) -> float:
        meant = readings(cell)
        if not meant:
            raise ValueError("It must be a number.")
        if not all(map(math.isfinite, meant.values())):
            raise ValueError("It must be finite.")
        if len(set(meant.values())) == 1:
            return next(iter(meant.values()))
        if self._mark is None:
            raise ValueError(
                f"That could be {meant['.']:g} or {meant[',']:g}. Name the decimal mark with --decimal."
            )
        return meant[self._mark]

    @cached_property
    def _mark(self) -> Mark | None:
        """The decimal mark: the one declared, or else the only one that the file's numbers allow."""
        if self._declared_mark:
            return self._declared_mark
        shown: set[Mark] = set()
        for name, cells in self.columns.items():
            if self.is_numeric(name):
                for mark in MARKS:
                    marked = (cell for cell in cells if mark in cell)
                    shown.update(next((meant for meant in map(readings, marked) if len(meant) == 1), ()))
        return shown.pop() if len(shown) == 1 else None


def read_sheet(path: Path, expected: Collection[str], decimal: Mark | None = None) -> Sheet:
    """A whole table, by column. Only CSV can have a `decimal` mark other than the point."""
    numbers: list[int] = []
    columns: dict[str, list[str]] = {}
    with open_table(path, expected) as table, table.records() as records:
        if isinstance(records, Delimited):
            columns = {name: [] for name in records.columns if name}
        for names, alike in groupby(islice(records, MAX_ROWS + 1), itemgetter(1)):
            for name in filter(None, names):
                if name not in columns:
                    columns[name] = [""] * len(numbers)
            while batch := list(islice(alike, _ROWS_AT_ONCE)):
                given = dict(zip(names, zip(*map(itemgetter(2), batch), strict=True), strict=True))
                for name, cells in columns.items():
                    cells += _cells(given[name]) if name in given else [""] * len(batch)
                numbers += map(itemgetter(0), batch)
    if not isinstance(records, Delimited) or not (
        decimal or records.delimiter == ";" or _has_comma(columns.values())
    ):
        decimal = "."
    return Sheet(table.path, columns, lambda row: records.place(numbers[row]), decimal)


def _cells(values: Sequence[object]) -> Iterator[str]:
    given = ["" if value is None else value for value in values] if None in values else values
    return map(sys.intern, map(str.strip, map(str, given)))  # most values repeat


def _has_comma(columns: Iterable[list[str]]) -> bool:
    """Whether any cell may be a number with a comma in it."""
    return any(re.search(r"\d,\d", text) for text in map("\n".join, columns) if "," in text)


def _plain_numbers(cells: list[str]) -> list[float] | None:
    """The quick way, for a column that a program wrote."""
    with suppress(ValueError):
        values = list(map(float, cells))
        if all(map(math.isfinite, values)) and "_" not in "".join(cells):
            return values
    return None
