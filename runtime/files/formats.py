"""The formats that a table may have. Each reads a file as a stream of records."""

import csv
import glob
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from refold.events.errors import RefoldError
from refold.runtime.files.text import MAX_FILE_BYTES

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

HEADER_WITHIN_LINES = 100

Record = tuple[int, tuple[str, ...], Collection[Any]]  # its line or number, its columns' names, its values

_DELIMITERS = ",;\t|"
_PARQUET_ROWS_AT_ONCE = 512
_AS_IN_JSON = re.compile(r"varchar|boolean|double|u?(tiny|small|big)?int(eger)?|list|struct|map")


class _Text:
    def __init__(self, name: str, lines: Iterable[str]) -> None:
        self.name = name
        self._lines = lines

    def place(self, number: int) -> str:
        return f"{self.name}:{number}"


class JsonLines(_Text):
    def __iter__(self) -> Iterator[Record]:
        for number, line in enumerate(self._lines, 1):
            if text := line.lstrip("\ufeff").strip():  # files that were joined each bring their own mark
                place = self.place(number)
                yield _record(place, number, _decode(place, text))


class JsonDocument(_Text):
    """An array of objects or one indented object, which is read whole."""

    def place(self, number: int) -> str:
        return f"{self.name}: item {number}"

    def __iter__(self) -> Iterator[Record]:
        text = bytearray()
        for line in self._lines:
            text += line.encode()
            if len(text) > MAX_FILE_BYTES:
                raise RefoldError(f"{self.name}: over 2 GiB in one JSON document. Save it as JSON Lines.")
        document = _decode(self.name, text.decode())
        for number, item in enumerate(document if isinstance(document, list) else [document], 1):
            yield _record(self.place(number), number, item)


class Delimited(_Text):
    """CSV as spreadsheets save it. The header is the early line that has most of the `expected` names."""

    def __init__(self, name: str, lines: Iterator[str], expected: Collection[str]) -> None:
        early = list(islice(lines, HEADER_WITHIN_LINES))
        self._skipped, self.delimiter = _find_header(name, early, expected)
        super().__init__(name, chain(early[self._skipped :], lines))
        self._rows = self._filled_rows()
        _, self._header = next(self._rows)
        self.columns = _column_names(name, self._header)

    def __iter__(self) -> Iterator[Record]:
        width = len(self._header)
        for line, row in self._rows:
            if row != self._header:  # which files that were joined repeat
                yield line, self.columns, row if len(row) == width else _fitted(row, width, self.place(line))

    def _filled_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each with the line on which it starts."""
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(self._lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self._skipped + 1
        try:
            for row in reader:
                if "".join(row).strip():
                    yield line, row
                line = self._skipped + 1 + reader.line_num
        except csv.Error as error:
            raise RefoldError(
                f"{self.place(line)}: a quotation mark is unclosed or misplaced: {error}."
            ) from None


class Parquet:
    """Values are those that the same table would have in JSON, so lists and structs are kept."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self._path = path

    def place(self, number: int) -> str:
        return f"{self.name}: row {number}"

    def __iter__(self) -> Iterator[Record]:
        import duckdb

        from refold.events import database

        source = database.literal(glob.escape(str(self._path.absolute())))
        scan = f"FROM read_parquet({source}, hive_partitioning = false)"
        try:
            with database.connect() as connection:
                table = connection.sql(scan)
                names = _column_names(self.name, table.columns)
                columns = ", ".join(map(_json_like, range(1, len(names) + 1), table.types))
                result = connection.execute(f"SELECT {columns} {scan}")
                batches = iter(lambda: result.fetchmany(_PARQUET_ROWS_AT_ONCE), [])
                for number, values in enumerate(chain.from_iterable(batches), 1):
                    yield number, names, values
        except duckdb.Error as error:
            raise RefoldError(
                f"{self.name}: not a whole Parquet file: {database.first_line(error)}"
            ) from None


Records = JsonLines | JsonDocument | Delimited | Parquet


def _column_names(place: str, headings: Iterable[str]) -> tuple[str, ...]:
    """In lower case, with `_` for spaces and punctuation. A column with no heading has the empty name."""
    try:
        return _distinct_names(tuple(headings))
    except ValueError as repeated:
        raise RefoldError(f"{place}: two columns are named {repeated}. Keep one of them.") from None


@lru_cache(maxsize=64)
def _distinct_names(headings: tuple[str, ...]) -> tuple[str, ...]:
    names, seen = tuple(map(_column_name, headings)), set()
    for name in filter(None, names):
        if name in seen:
            raise ValueError(repr(name))
        seen.add(name)
    return names


def _column_name(heading: str) -> str:
    return "_".join(re.findall(r"\w+", heading.lower()))


def _json_like(position: int, kind: "DuckDBPyType") -> str:
    if kind.id == "float":  # or 0.1 would become 0.10000000149
        return f"#{position}::VARCHAR::DOUBLE"
    return f"#{position}" if _AS_IN_JSON.fullmatch(kind.id) else f"#{position}::VARCHAR"


def _record(place: str, number: int, item: object) -> Record:
    if not isinstance(item, dict):
        raise RefoldError(f"{place}: expected a JSON object, found {type(item).__name__}.")
    return number, _column_names(place, item), item.values()


def _decode(place: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        has_nan = re.search(r"[:,\[]\s*-?(NaN|Infinity)\s*[,\]}]", text)
        advice = "JSON has no NaN or Infinity." if has_nan else "Each line must be one JSON object."
        raise RefoldError(f"{place}: {error}. {advice}") from None
    except RecursionError:
        raise RefoldError(f"{place}: the JSON is nested too deeply.") from None


def _find_header(name: str, lines: Sequence[str], expected: Collection[str]) -> tuple[int, str]:
    def matches(option: tuple[int, str]) -> int:
        cells = next(csv.reader([lines[option[0]][:100_000]], delimiter=option[1], skipinitialspace=True), [])
        return len(set(map(_column_name, cells)).intersection(expected))

    options = [(line, delimiter) for line in range(len(lines)) for delimiter in _DELIMITERS]
    best = max(options, key=matches, default=None)
    if best is None or not matches(best):
        raise RefoldError(f"{name}: no header row. Its columns should be among {', '.join(expected)}.")
    return best


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    if "".join(row[width:]).strip():
        raise RefoldError(
            f"{place}: {len(row)} values under {width} columns. Quote any that holds the separator."
        )
    return row[:width] + [""] * (width - len(row))
