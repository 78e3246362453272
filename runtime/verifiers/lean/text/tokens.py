"""Lean text as tokens. A project may add symbols of its own, so most symbols are one character here."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, cast

from refold.events.base import Record

Kind = Literal["name", "number", "string", "char", "doc", "symbol", "unclosed"]
Place = tuple[int, int]
"""A line from 1 and a column from 0, as Lean counts them."""

OPENING = frozenset(["(", "[", "{", "⟨", "⦃", "⟦", "‹", "@["])
CLOSING = frozenset([")", "]", "}", "⟩", "⦄", "⟧", "›"])

_LETTER = "A-Za-z_α-κμ-ωΑ-ΟΡ\u03a2Τ-Ωϊ-ϻ\u1f00-\u1ffe\u2100-\u214f\U0001d49c-\U0001d59fÀ-ÖØ-öø-ſ"
_PART = rf"(?:[{_LETTER}][{_LETTER}0-9'!?₀-₉ₐ-ₜᵢ-ᵪⱼ]*+|«[^»]*+»)"
_TOKEN = re.compile(
    rf"""(?:[\s\ufeff]++|--[^\n]*+)*+
    (?: (?P<raw>r\#*+")
      | (?P<name>{_PART}(?:\.{_PART})*+)
      | (?P<comment>/-)
      | (?P<number>0[xX][0-9a-fA-F_]++|0[bB][01_]++|0[oO][0-7_]++|[0-9][0-9_]*+(?:[eE][-+]?[0-9]++)?)
      | (?P<string>"(?:[^"\\]++|\\.)*+")
      | (?P<char>'(?:[^'\\]|\\(?:x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|.))')
      | (?P<unclosed>"|«)
      | (?P<symbol>:=|=>|@\[|<;>|\#[a-z][a-z_]{{2,}}+[!?]?|.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_STRING_PIECE = re.compile(r'(?:[^"{\\]++|\\.)*+(["{]?)', re.DOTALL)
_COMMENT_EDGE = re.compile("/-|-/")
_COMPONENT = re.compile(r"«([^»]*)»|([^.]+)")


class Token(Record, frozen=True):
    kind: Kind
    text: str
    start: int
    end: int
    indent: int | None  # its column, if it is the first on its line


def tokenize(text: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """The tokens between two offsets. A comment or string that never closes is one last token."""
    end = len(text) if end is None else end
    position = start
    line_start: int | None = text.rfind("\n", 0, start) + 1 or int(text.startswith("\ufeff"))
    braces: list[bool] = []  # those that are open; True where a string goes on after the closing one
    while found := _TOKEN.match(text, position, end):
        kind = found.lastgroup or ""
        first, last = found.span(kind)
        if text[first] in '{}"' and (piece := _interpolated(text, first, end, braces)):
            kind, last = "string", piece
        if first > position and (newline := text.rfind("\n", position, first)) >= 0:
            line_start = newline + 1
        if kind in ("comment", "raw", "unclosed"):
            kind, last = _enclosed(text, kind, first, last, end)
        position = last
        if kind != "comment":
            indent = None if line_start is None else first - line_start
            yield Token(cast(Kind, kind), text[first:last], first, last, indent)
            line_start = None
        elif (newline := text.rfind("\n", first, last)) >= 0:
            line_start = newline + 1


def _interpolated(text: str, first: int, end: int, braces: list[bool]) -> int | None:
    """The end of the piece of an interpolated string that begins at `first`, if one does."""
    if text[first] == "{":
        braces.append(False)
        return None
    resumes = text[first] == "}" and bool(braces) and braces.pop()
    if not resumes and not (text[first] == '"' and text.endswith(("s!", "m!", "f!"), 0, first)):
        return None
    piece = _STRING_PIECE.match(text, first + 1, end)
    assert piece
    if piece[1] == "{":
        braces.append(True)
    return piece.end()


def _enclosed(text: str, kind: str, first: int, inside: int, end: int) -> tuple[str, int]:
    """The kind and the end of what opens at `first`."""
    if kind == "raw":
        closer = '"' + "#" * (inside - first - 2)
        if (close := text.find(closer, inside, end)) >= 0:
            return "string", close + len(closer)
    if kind == "comment":
        depth = 1
        # Lean reads one character past the opener before it looks for the end.
        for edge in _COMMENT_EDGE.finditer(text, inside + 1, end):
            depth += 1 if edge[0] == "/-" else -1
            if depth == 0:
                return "doc" if text.startswith("/--", first) else "comment", edge.end()
    return "unclosed", end


def words(tokens: Iterable[Token]) -> list[str]:
    """What the tokens say, doc comments aside."""
    return [token.text for token in tokens if token.kind != "doc"]


def components(name: str) -> list[str]:
    """The parts of a dotted name, without their guillemets."""
    return [quoted or plain for quoted, plain in _COMPONENT.findall(name)]


def unquoted(name: str) -> str:
    return name.replace("«", "").replace("»", "")


def with_depth(tokens: Sequence[Token], first: int = 0) -> Iterator[tuple[int, Token, int]]:
    """Each token with its index and the number of brackets around it. A bracket is outside itself."""
    depth = 0
    for index in range(first, len(tokens)):
        token = tokens[index]
        depth -= token.text in CLOSING
        yield index, token, depth
        depth += token.text in OPENING


class Lines:
    """Converts between the offsets of a text and its places."""

    def __init__(self, text: str) -> None:
        self._starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def place(self, offset: int) -> Place:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def offset(self, line: int, column: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1] + column
