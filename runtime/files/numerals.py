"""Numbers and truth values as spreadsheets write them."""

import re
from contextlib import suppress
from typing import Literal

Mark = Literal[".", ","]  # the decimal mark
MARKS: tuple[Mark, ...] = (".", ",")

_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso"), 0.0),
}
_GROUPING = {".": r"[,'’\s]", ",": r"[.'’\s]"}
_SEPARATOR = {mark: re.compile(grouping) for mark, grouping in _GROUPING.items()}
_SPELLING = {
    mark: re.compile(
        rf"[+-]?((\d*|[1-9]\d?\d?({grouping}\d\d\d)+)([{mark}]\d*)?(e[+-]?\d+)?|nan|inf|infinity)"
    )
    for mark, grouping in _GROUPING.items()
}


def readings(cell: str) -> dict[Mark, float]:
    """What a cell means under each decimal mark that makes it a number. Only the likes of 1,234 differ."""
    text = cell.lower().replace("−", "-")
    if text in _TRUTH:
        return dict.fromkeys(MARKS, _TRUTH[text])
    digits, scale = (text[:-1].rstrip(), "e-2") if text.endswith("%") else (text, "")
    meant = {}
    for mark in MARKS:
        if _SPELLING[mark].fullmatch(digits):
            with suppress(ValueError):
                meant[mark] = float(_SEPARATOR[mark].sub("", digits).replace(",", ".") + scale)
    return meant
