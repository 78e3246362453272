"""Results on standard output. Text from users and models is never read as markup or terminal codes."""

import sys
from contextlib import suppress

import msgspec

from refold.analysis.tables import CONTROL, Table, cell_text


def printable(text: str) -> str:
    return CONTROL.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\ufffd")


def say(text: str) -> None:
    print(printable(text))


def note(text: str) -> None:
    """A remark on standard error, which leaves standard output to the result."""
    with suppress(OSError):  # a run must outlive its terminal, or the `tee` that Ctrl-C has ended
        print(printable(text), file=sys.stderr)


def to_json(document: object) -> str:
    text = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(document).decode()
    return CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def print_json(document: object) -> None:
    print(to_json(document))


def print_table(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(table.columns):
        numeric = table.is_numeric(index)
        drawn.add_column(Text(printable(column)), justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell_text(value))) for value in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    if table.title:
        console.print(Text(printable(table.title), style="bold"))
    console.print(drawn)
    if table.note:
        console.print(Text(printable(table.note), style="dim"))
    console.print()
