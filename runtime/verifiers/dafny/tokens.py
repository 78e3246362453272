"""Dafny's tokens, cut where its own scanner cuts them."""

import re
from bisect import bisect_right
from functools import cached_property

LINE_BREAK = re.compile(r"\r\n?|\n")  # a lone carriage return ends a line, and a `//` comment, too

_WORD = r"[A-Za-z0-9_?']"
_TOKEN = re.compile(
    rf"""
      (?P<space> [ \t\r\n]+ | \A\ufeff )
    | (?P<comment> //[^\r\n]* )
    | (?P<opening> /\* )
    | @"(?:[^"]|"")*+"?
    | "(?:[^"\\\r\n]|\\[^\r\n])*+"?
    | '{_WORD}'(?!{_WORD})
    | '(?: (?!{_WORD})[^\\\r\n] | \\u[0-9a-fA-F]{{4}} | \\U\{{[0-9a-fA-F_]+\}} | \\['"\\0nrt] )'
    | 0x[0-9a-fA-F_]+ | [0-9][0-9_]* (?:\.[0-9][0-9_]*)? (?:e-?[0-9]+)?
    | {_WORD}+
    | !in(?!{_WORD}) | <==> | ==> | <== | --> | [-~=]> | :[:=|-] | [=!<>]= | && | \|\| | \.\.\.?
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_IDENTIFIER = re.compile(rf"(?!'.'$)[A-Za-z_?']{_WORD}*")
# Dafny obeys these before it looks for comments or strings, and may skip invisible characters to find them.
_UNSEEN = r"[^ -~\r\n]*+"
_DIRECTIVES = "|".join(_UNSEEN.join(word) for word in ("#if", "#elsif", "#else", "#endif"))
_DIRECTIVE = re.compile(rf"(?<![^\r\n])[^!-~\r\n]*+(?:{_DIRECTIVES}|#[ \t]*line)")
_OPENERS = {")": "(", "]": "[", "}": "{"}


def is_word(token: str) -> bool:
    """Whether a token is an identifier or a keyword."""
    return _IDENTIFIER.fullmatch(token) is not None


class Source:
    """A text with its tokens. A comment that never closes is the token `/*`."""

    def __init__(self, text: str, *, printed: bool = False) -> None:
        self.text = text
        self.printed = printed  # by Dafny, which starts every clause on a new line
        self.tokens: list[str] = []
        self.starts: list[int] = []
        self.comments: dict[int, int] = {}  # the start of each, by its end
        position = 0
        while match := _TOKEN.match(text, position):
            start, position = match.span()
            if match.lastgroup == "opening":
                end = self._comment_end(position)
                if end is None:
                    self._add("/*", start)
                    break
                position = end
            if match.lastgroup is None:
                self._add(match.group(), start)
            elif match.lastgroup != "space":
                self.comments[position] = start

    def _add(self, token: str, start: int) -> None:
        self.tokens.append(token)
        self.starts.append(start)

    def _comment_end(self, position: int) -> int | None:
        depth = 1
        for mark in _COMMENT_MARK.finditer(self.text, position):
            depth += 1 if mark.group() == "/*" else -1
            if depth == 0:
                return mark.end()
        return None

    def start(self, index: int) -> int:
        return self.starts[index] if index < len(self.starts) else len(self.text)

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.tokens[index])

    def opens_line(self, index: int) -> bool:
        return index == 0 or LINE_BREAK.search(self.text, self.end(index - 1), self.start(index)) is not None

    @cached_property
    def closers(self) -> dict[int, int]:
        """The index of the bracket that closes each opening one."""
        closers: dict[int, int] = {}
        pending: dict[str, list[int]] = {opener: [] for opener in _OPENERS.values()}
        for index, token in enumerate(self.tokens):
            if token in pending:
                pending[token].append(index)
            elif token in _OPENERS and pending[_OPENERS[token]]:
                closers[pending[_OPENERS[token]].pop()] = index
        return closers

    @cached_property
    def directive(self) -> int | None:
        """The offset of the first line that Dafny's preprocessor would act on."""
        match = _DIRECTIVE.search(self.text)
        return match.start() if match else None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_BREAK.finditer(self.text))]

    def place(self, offset: int) -> tuple[int, int]:
        """The line, from 1, and the column, from 0."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1]

    def offset(self, line: int, column: int) -> int:
        if line > len(self.line_starts):
            return len(self.text)
        return self.line_starts[max(line, 1) - 1] + column

    def indentation(self, offset: int) -> str:
        """The white space that opens the line of an offset."""
        before = self.text[offset - self.place(offset)[1] : offset]
        return before[: len(before) - len(before.lstrip(" \t"))]
