"""A result as rows and columns, for the terminal, for export and for the report."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Literal

from refold.events.base import Record

Export = Literal["csv", "markdown", "latex"]

# What a terminal would obey, and the marks that make text read in another order than it is written.
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")  # an answer such as -2 is text here, and harmless
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX = str.maketrans(
    {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a line break, these would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
)


class Table(Record, frozen=True):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]  # None is a value that is undefined
    note: str = ""

    def is_numeric(self, column: int) -> bool:
        return all(isinstance(row[column], int | float | Decimal | None) for row in self.rows)


def cell_text(value: object) -> str:
    """A value as a person reads it."""
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.1f}"
    return str(value)


def span(interval: tuple[float, float] | None, digits: int = 3) -> str | None:
    """An interval as one cell."""
    return None if interval is None else f"[{interval[0]:z.{digits}f}, {interval[1]:z.{digits}f}]"


def money(dollars: float | None) -> str:
    return (
        "no known price" if dollars is None else f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"
    )


def export(tables: Sequence[Table], form: Export) -> str:
    """Tables as one text, in which no cell can act as a formula, as markup or as a terminal code."""
    if form == "csv":
        parts = [_csv(table, titled=len(tables) > 1) for table in tables]
    else:
        parts = list(map(_markdown if form == "markdown" else _latex, tables))
    return CONTROL.sub("\ufffd", "\n".join(parts))


def _csv(table: Table, *, titled: bool) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    title = [[table.title]] if titled else []
    writer.writerows(map(_inert, row) for row in (*title, table.columns, *table.rows))
    return out.getvalue().replace("\r\n", "\n")


def _inert(value: object) -> object:
    if isinstance(value, int | float | Decimal | None):
        return value
    text = str(value)
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    def line(row: Iterable[object]) -> str:
        return "| " + " | ".join(_cells(row, escape)) + " |"

    title, note = _cells((table.title, table.note), escape)
    rule = "|" + "".join("---:|" if table.is_numeric(n) else "---|" for n in range(len(table.columns)))
    grid = "\n".join([line(table.columns), rule, *map(line, table.rows)])
    return "\n\n".join(filter(None, (title and f"**{title}**", grid, note))) + "\n"


def _latex(table: Table) -> str:
    """A float for the booktabs package."""

    def escape(text: str) -> str:
        return text.translate(_LATEX)

    def line(row: Iterable[object]) -> str:
        return " & ".join(_cells(row, escape)) + r" \\"

    caption = ". ".join(filter(None, _cells((table.title, table.note), escape)))
    layout = "".join("r" if table.is_numeric(n) else "l" for n in range(len(table.columns)))
    grid = [r"\toprule", line(table.columns), r"\midrule", *map(line, table.rows), r"\bottomrule"]
    tabular = [rf"\begin{{tabular}}{{{layout}}}", *grid, r"\end{tabular}"]
    return "\n".join(
        [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", *tabular, r"\end{table}", ""]
    )


def _cells(row: Iterable[object], escape: Callable[[str], str]) -> list[str]:
    return [escape(" ".join(cell_text(value).split())) for value in row]
