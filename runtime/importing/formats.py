"""Reading a table from CSV as spreadsheets save it, from JSON Lines or from Parquet."""

import csv
import glob
import io
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import duckdb

from refold.events import database
from refold.events.errors import RefoldError
from refold.runtime.files.numerals import Mark
from refold.runtime.files.sheet import MAX_ROWS, Sheet
from refold.runtime.files.text import read_objects, read_text

HEADER_WITHIN_LINES = 100
_DELIMITERS = ",;\t|"
_ROWS_AT_ONCE = 256


def read_sheet(path: Path, expected: Collection[str], decimal: Mark | None = None) -> Sheet:
    """A file's columns, named in lower case. In CSV the header is the line with most `expected` names."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise RefoldError(f"{path}: workbooks cannot be read. Save the sheet as CSV (UTF-8).")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(path)
    return _read_delimited(path, expected, decimal)


def _read_parquet(path: Path) -> Sheet:
    source = database.literal(glob.escape(str(path.absolute())))
    if not path.is_file():
        raise RefoldError(f"{path}: no such file.")
    try:
        with database.connect() as connection:
            select = f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM read_parquet({source})"
            names = connection.sql(f"FROM read_parquet({source})").columns
            columns = connection.sql(select).limit(MAX_ROWS + 1).fetchnumpy().values()
    except duckdb.Error as error:
        raise RefoldError(f"{path}: not a Parquet file: {database.first_line(error)}") from None
    return Sheet(path, _named(path, names, columns), lambda row: f"{path}: row {row + 1}", ".")


def _read_json(path: Path) -> Sheet:
    places: list[str] = []
    columns: dict[str, list[str]] = {}
    objects = islice(read_objects(path), MAX_ROWS + 1)
    while batch := list(islice(objects, _ROWS_AT_ONCE)):
        rows = [row for _, row in batch]
        for name in dict.fromkeys(chain(columns, chain.from_iterable(rows))):
            if name not in columns:
                columns[name] = [""] * len(places)
            columns[name] += _cells([row.get(name) for row in rows])
        places += [place for place, _ in batch]
    return Sheet(path, _named(path, list(columns), columns.values()), places.__getitem__, ".")


def _cells(values: list[object]) -> Iterator[str]:
    given = ["" if value is None else value for value in values] if None in values else values
    return map(sys.intern, map(str, given))  # most values repeat


def _read_delimited(path: Path, expected: Collection[str], decimal: Mark | None) -> Sheet:
    stream = io.StringIO(read_text(path), newline=None)
    skipped, delimiter = _find_header(path, list(islice(stream, HEADER_WITHIN_LINES)), expected)
    stream.seek(0)
    rows = _records(path, islice(stream, skipped, None), delimiter, skipped + 1)
    _, header = next(rows)
    width, lines = len(header), []
    cells: list[str] = []
    for line, row in islice(rows, MAX_ROWS + 1):
        if row != header:  # which files that were joined repeat
            lines.append(line)
            cells += map(sys.intern, row if len(row) == width else _fitted(row, width, f"{path}:{line}"))
    columns = _named(path, header, (cells[column::width] for column in range(width)))
    if decimal is None and delimiter != ";" and not _has_comma(columns.values()):
        decimal = "."
    return Sheet(path, columns, lambda row: f"{path}:{lines[row]}", decimal)


def _records(path: Path, lines: Iterable[str], delimiter: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with the line on which it starts. The first starts on `line`."""
    csv.field_size_limit(2**31 - 1)
    reader, first = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), line
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise RefoldError(f"{path}:{line}: a quotation mark is unclosed or misplaced: {error}.") from None


def _find_header(path: Path, lines: Sequence[str], expected: Collection[str]) -> tuple[int, str]:
    def matches(option: tuple[int, str]) -> int:
        cells = next(csv.reader([lines[option[0]][:100_000]], delimiter=option[1], skipinitialspace=True), [])
        return len(set(map(_column_name, cells)).intersection(expected))

    options = [(line, delimiter) for line in range(len(lines)) for delimiter in _DELIMITERS]
    best = max(options, key=matches, default=None)
    if best is None or not matches(best):
        raise RefoldError(f"{path}: no header row. Its columns should be among {', '.join(expected)}.")
    return best


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    if "".join(row[width:]).strip():
        raise RefoldError(
            f"{place}: {len(row)} values under {width} columns. Quote any that holds the separator."
        )
    return row[:width] + [""] * (width - len(row))


def _has_comma(columns: Iterable[list[str]]) -> bool:
    """Whether any cell may be a number with a comma in it."""
    return any(re.search(r"\d,\d", text) for text in map("\n".join, columns) if "," in text)


def _named(path: Path, header: Sequence[str], columns: Iterable[Iterable[str]]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for name, cells in zip(map(_column_name, header), columns, strict=True):
        if name in named:
            raise RefoldError(f"{path}: two columns are named {name!r}. Keep one of them.")
        if name:
            named[name] = list(map(str.strip, cells))
    return named


def _column_name(heading: str) -> str:
    """As a rule can name it."""
    return "_".join(re.findall(r"\w+", heading.lower()))
