"""A result as rows and columns, for the terminal, for export and for the report."""

from collections.abc import Sequence

from refold.events.base import Record


class Table(Record, frozen=True):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]  # None is a value that is undefined
    note: str = ""
