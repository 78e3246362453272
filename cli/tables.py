"""Printing a result as tables, in the terminal or for export."""

import sys
from collections.abc import Sequence
from typing import Annotated, Literal

from cyclopts import Parameter

from refold.analysis.tables import Table, export
from refold.cli.output import note, print_json, print_table, printable

Form = Literal["table", "csv", "markdown", "latex"]
Format = Annotated[Form, Parameter(name="--format", help="How to print tables.")]


def print_tables(tables: Sequence[Table], form: Form = "table") -> None:
    if form == "table":
        for table in tables:
            print_table(table)
        return
    text = export(tables, form)
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    if form == "csv":  # which has no place for them
        for table in tables:
            if table.note:
                note(table.note)


def print_result(result: object, tables: Sequence[Table], *, json: bool, form: Form) -> None:
    if json:
        print_json(result)
    else:
        print_tables(tables, form)
