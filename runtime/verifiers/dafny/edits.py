"""Replacing spans of a text, and finding a place of the result in the original."""

from bisect import bisect_right
from collections.abc import Iterable

from refold.runtime.verifiers.dafny.tokens import LINE_BREAK, Source
from refold.runtime.verifiers.dafny.tree import Node

Edit = tuple[int, int, str]


class Edited:
    """A text with edits made. An edit inside an earlier one is dropped."""

    def __init__(self, original: str, edits: Iterable[Edit]) -> None:
        pieces = []
        self._starts, self._origins = [0], [0]  # of each stretch that was kept
        self._ends = []  # of those stretches, in the original
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            if start >= self._origins[-1]:
                pieces.append(original[self._origins[-1] : start] + replacement)
                self._starts.append(self._starts[-1] + len(pieces[-1]))
                self._origins.append(end)
                self._ends.append(start)
        self._ends.append(len(original))
        self.text = "".join(pieces) + original[self._origins[-1] :]

    def origin(self, offset: int) -> int:
        """A place in new text comes from where that was put."""
        stretch = bisect_right(self._starts, offset) - 1
        return min(self._origins[stretch] + offset - self._starts[stretch], self._ends[stretch])


def newline_of(text: str) -> str:
    first = LINE_BREAK.search(text)
    return first.group() if first else "\n"


def inner_indentation(node: Node) -> str:
    """That of the node's own deeper lines, so that new ones match the file's tabs or spaces."""
    source = node.source
    outer = source.indentation(node.start)
    lines = LINE_BREAK.split(source.text[node.start : node.end])[1:]
    margins = (line[: len(line) - len(line.lstrip(" \t"))] for line in lines if line.strip())
    return next((margin for margin in margins if len(margin) > len(outer)), outer + "  ")


def removal(node: Node) -> Edit:
    """Take a node out, and its lines too if nothing else is on them."""
    source, start, end = node.source, node.start, node.end
    line_start = start - source.place(start)[1]
    line_end = source.offset(source.place(end)[0] + 1, 0)
    before, after = source.text[line_start:start], source.text[end:line_end].strip()
    if before.strip():
        return line_start + len(before.rstrip()), end, "" if not after or source.text[end].isspace() else " "
    return (line_start, line_end, "") if not after or after.startswith("//") else (start, end, "")


def insertion(source: Source, offset: int, lines: Iterable[str], indentation: str) -> Edit:
    """Put whole lines before the token at an offset, which then starts a line of its own."""
    newline = newline_of(source.text)
    text = "".join(indentation + line + newline for line in lines)
    line_start = offset - source.place(offset)[1]
    before = source.text[line_start:offset]
    if not text or not before.strip():
        return line_start, line_start, text
    return line_start + len(before.rstrip()), offset, newline + text + source.indentation(offset)
