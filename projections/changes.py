"""A candidate's file, and how it differs from its parent's. Only the lines near the edits are compared."""

import re
from difflib import unified_diff
from itertools import islice, takewhile

from refold.events.base import Record

CONTEXT_LINES = 3
PARAGRAPH_LINES = 10  # on each side

_HUNK = re.compile(r"(?<= [-+])\d+")


class Splice(Record, frozen=True):
    """A task's file with the code points from `start` to `end` replaced."""

    start: int
    end: int
    text: str

    def applied(self, file: str, low: int = 0, high: int | None = None) -> str:
        return file[low : self.start] + self.text + file[self.end : high]


def difference(file: str, parent: Splice | None, child: Splice) -> str:
    """The hunks of a unified diff, numbered as in the whole files. No parent means `file` itself."""
    parent = parent or Splice(child.start, child.start, "")
    low, high = min(parent.start, child.start), max(parent.end, child.end)
    for _ in range(CONTEXT_LINES + 1):
        low = max(file.rfind("\n", 0, low), 0)
        high = file.find("\n", high) + 1 or len(file)
    low += low > 0
    skipped = file.count("\n", 0, low)
    old, new = (_lines(splice.applied(file, low, high)) for splice in (parent, child))
    hunks = islice(unified_diff(old, new, n=CONTEXT_LINES, lineterm=""), 2, None)
    return "\n".join(
        _HUNK.sub(lambda first: str(int(first[0]) + skipped), line) if line[0] == "@" else line
        for line in hunks
    )


def paragraph(file: str, line: int) -> tuple[int, str]:
    """The lines around this one, as far as a blank line or a limit, with the number of the first."""
    every = _lines(file)
    line = min(max(line, 1), len(every))
    before = list(takewhile(str.strip, every[: line - 1][::-1][:PARAGRAPH_LINES]))
    after = takewhile(str.strip, every[line : line + PARAGRAPH_LINES])
    return line - len(before), "\n".join([*before[::-1], every[line - 1], *after])


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, as for the verifiers."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")
