"""The one reader of tables: JSON Lines, JSON, CSV and Parquet, gzipped or not, or `-` for standard input.

A file is read as a stream, so memory does not grow with it, unless it is one JSON document.
"""

import gzip
import shutil
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import msgspec

from refold.events.errors import RefoldError
from refold.runtime.files.formats import Delimited, JsonDocument, JsonLines, Parquet, Records
from refold.runtime.files.rows import Row
from refold.runtime.files.text import not_utf8

STANDARD_INPUT = Path("-")
MAX_LINE_CHARACTERS = 1024**3

_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITED = (".csv", ".tsv")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_GZIP = b"\x1f\x8b"
# What is not read, by how its files begin.
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"SQLite format": "an SQLite database",
    b"\x80\x04": "a pickle",
    b"\x80\x05": "a pickle",
    b"%PDF": "a PDF",
}


class Table:
    """It may be read more than once. `expected` names the columns by which a CSV header is found."""

    def __init__(self, path: Path, stored: Path, expected: Collection[str]) -> None:
        self.path = path  # as messages and default ids name it
        self.is_file = path == stored  # and not a copy of a stream
        self._stored = stored
        self._expected = expected
        self._suffix = Path(path.name.lower().removesuffix(".gz")).suffix

    def rows(self) -> Iterator[Row]:
        with self.records() as records:
            for position, (number, names, values) in enumerate(records, 1):
                named = dict(zip(names, values, strict=True))
                named.pop("", None)
                yield Row(self.path, position, records.place(number), named)

    @contextmanager
    def records(self) -> Iterator[Records]:
        name = str(self.path)
        with _reporting(self.path), ExitStack() as stack:
            with self._stored.open("rb") as file:
                opener = gzip.open if file.read(2) == _GZIP else open
            with opener(self._stored, "rb") as file:
                start = file.read(16)
            self._refuse_foreign(start)
            if start.startswith(b"PAR1") or self._suffix in _PARQUET:
                plain = self._stored
                if opener is gzip.open:
                    plain = stack.enter_context(_copy_of(stack.enter_context(opener(plain, "rb"))))
                yield Parquet(name, plain)
            else:
                text = stack.enter_context(opener(self._stored, "rt", encoding="utf-8-sig"))
                yield self._text_records(_lines(self.path, text))

    def _text_records(self, lines: Iterator[str]) -> Records:
        name, early = str(self.path), []
        for line in lines:
            early.append(line)
            if line.strip():
                break
        first, lines = "".join(early).strip(), chain(early, lines)
        is_json = self._suffix in _JSON or (self._suffix not in _DELIMITED and first[:1] in "[{")
        if not is_json:
            return Delimited(name, lines, self._expected)
        return (JsonDocument if first.startswith("[") or first == "{" else JsonLines)(name, lines)

    def _refuse_foreign(self, start: bytes) -> None:
        if self._suffix in _WORKBOOKS:
            raise RefoldError(
                f"{self.path}: {self._suffix} workbooks cannot be read. Save the sheet as CSV (UTF-8)."
            )
        kind = next((kind for mark, kind in _FOREIGN.items() if start.startswith(mark)), None)
        if kind := "a DuckDB database" if start[8:12] == b"DUCK" else kind:
            raise RefoldError(
                f"{self.path}: this is {kind}, which cannot be read. "
                "Give JSON Lines, JSON, CSV or Parquet, plain or as .gz."
            )


@contextmanager
def open_table(path: Path, expected: Collection[str]) -> Iterator[Table]:
    """A pipe can be read only once, so it is first copied to a temporary file."""
    with ExitStack() as stack:
        with _reporting(path):
            if path == STANDARD_INPUT:
                path, stored = Path("stdin"), stack.enter_context(_copy_of(sys.stdin.buffer))
            elif path.is_file():
                stored = path
            else:
                stored = stack.enter_context(_copy_of(stack.enter_context(path.open("rb"))))
        yield Table(path, stored, expected)


@contextmanager
def table_of(rows: Iterable[Mapping[str, object]]) -> Iterator[Table]:
    """A program's own rows, which may be more than memory holds."""
    with NamedTemporaryFile(prefix="refold-") as copy:
        for number, row in enumerate(rows, 1):
            try:
                copy.write(msgspec.json.encode(row) + b"\n")
            except (TypeError, ValueError) as error:
                raise RefoldError(f"rows.jsonl:{number}: {error}.") from None
        copy.flush()
        yield Table(Path("rows.jsonl"), Path(copy.name), ())


def read_rows(path: Path, expected: Collection[str]) -> Iterator[Row]:
    with open_table(path, expected) as table:
        yield from table.rows()


@contextmanager
def _copy_of(stream: IO[bytes] | gzip.GzipFile) -> Iterator[Path]:
    with NamedTemporaryFile(prefix="refold-") as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RefoldError(f"{path}: the gzip archive is damaged or cut short: {error}.") from None
    except OSError as error:
        raise RefoldError(f"{path}: {error.strerror}.") from None


def _lines(path: Path, text: IO[str]) -> Iterator[str]:
    number = 0
    try:
        while line := text.readline(MAX_LINE_CHARACTERS):
            number += 1
            if len(line) == MAX_LINE_CHARACTERS:
                raise RefoldError(f"{path}:{number}: the line is over 1 GiB long. Give one row a line.")
            yield line
    except UnicodeDecodeError as error:
        raise not_utf8(path, error, lines_before=number) from None
