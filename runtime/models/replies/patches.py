"""Diffs as models write them: the hunks' line numbers are missing or wrong, and their counts mean nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MOST_HUNKS = 100  # each costs a pass over the file

_HUNK_HEADER = re.compile(r"^@@(?: -(\d{1,9})|[ \t]|$).*\n?", re.MULTILINE)
_FILE_HEADER = re.compile(r"\A(?:(?:diff --git|index|---|\+\+\+) .*\n)*+")


class _Hunk(NamedTuple):
    line: int
    old: list[str]
    new: list[str]


def is_diff(text: str) -> bool:
    return bool(_HUNK_HEADER.match(_FILE_HEADER.sub("", text)))


def patched(text: str, diff: str) -> str | None:
    """`text` with the diff applied, or None if it does not hold the lines that some hunk changes."""
    lines = text.split("\n")
    for count, hunk in enumerate(_hunks(diff)):
        start = _place(lines, hunk) if count < MOST_HUNKS else None
        if start is None:
            return None
        lines[start : start + len(hunk.old)] = hunk.new
    return "\n".join(lines)


def new_side(diff: str) -> list[str]:
    return [line for hunk in _hunks(diff) for line in hunk.new]


def _hunks(diff: str) -> Iterator[_Hunk]:
    pieces = _HUNK_HEADER.split(diff)
    if len(pieces) == 1:
        pieces = ["", "", _FILE_HEADER.sub("", diff)]
    for line, body in zip(pieces[1::2], pieces[2::2], strict=True):
        rows = [row for row in body.rstrip().split("\n") if not row.startswith("\\ No newline")]
        yield _Hunk(int(line or 0), _side(rows, "-"), _side(rows, "+"))


def _side(rows: list[str], sign: str) -> list[str]:
    """A line of context may have lost the space that marks it."""
    kept = (row for row in rows if row.startswith(sign) or not row.startswith(("+", "-")))
    return [row[1:] if row.startswith((sign, " ")) else row for row in kept]


def _place(lines: list[str], hunk: _Hunk) -> int | None:
    """Where the old lines stand, indentation aside. Of several places, the nearest to the stated line."""
    if not hunk.old:
        return hunk.line or None
    text, old = (_bounded(each) for each in (lines, hunk.old))
    stated = len(_bounded(lines[: hunk.line]))
    nearby = (text.rfind(old, 0, stated + len(old)), text.find(old, stated))
    places = [text.count("\n", 0, offset) for offset in nearby if offset >= 0]
    return min(places, key=lambda place: abs(place + 1 - hunk.line), default=None)


def _bounded(lines: list[str]) -> str:
    return "\n" + "".join(line.strip() + "\n" for line in lines)
