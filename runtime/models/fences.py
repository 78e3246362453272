"""Code fences as models write them, which is more loosely than Markdown allows."""

import re
from textwrap import dedent
from typing import NamedTuple

_FENCE = re.compile(r"```+|~~~+")
_LABEL = re.compile(r"[ \t]*+[{.]*+([A-Za-z][\w+#-]*+)?")
_INLINE_LABEL = re.compile(r"(?:lean4?|dafny)\s", re.IGNORECASE)


class Block(NamedTuple):
    line: int
    label: str
    code: str


def fenced_blocks(text: str) -> list[Block]:
    """The blocks that hold something. One that is never closed runs to the end."""
    if "```" not in text and "~~~" not in text:
        return []
    lines = text.split("\n")
    last_comment_end = max((number for number, line in enumerate(lines) if "-/" in line), default=-1)
    blocks = []
    number = 0
    while number < len(lines):
        line, start = lines[number], number
        number += 1
        if not (fence := _FENCE.search(line)):
            continue
        rest = line[fence.end() :]
        inline, closed, _ = rest.partition(fence[0])
        if closed:
            label = _INLINE_LABEL.match(inline)
            blocks.append(_block(start, label[0] if label else "", [inline[label.end() if label else 0 :]]))
        elif _opens(line[: fence.start()], fence[0], rest):
            number, body = _read_body(lines, number, fence[0], last_comment_end)
            blocks.append(_block(start, rest, body))
    return [block for block in blocks if block.code]


def _opens(before: str, fence: str, rest: str) -> bool:
    """After prose, backticks open a block only if they end the line. `~~~` is also an operator in Lean."""
    if fence[0] == "~":
        return not before.strip() and len(rest.split()) <= 1
    return not before.strip() or len(rest.split()) <= 1


def _read_body(lines: list[str], start: int, fence: str, last_comment_end: int) -> tuple[int, list[str]]:
    """The number of the line after the block, and the block's lines."""
    in_comment = False  # a Lean doc comment may hold fences of its own
    for number in range(start, len(lines)):
        line = lines[number].rstrip()
        if fence in line and not (in_comment and number < last_comment_end):
            bare = line.lstrip()
            if bare.startswith(fence) and _is_closing(fence, bare.lstrip(fence[0])):
                reopens = bare.lstrip(fence[0]).isalnum()
                return number + (not reopens), lines[start:number]
            if fence[0] == "`" and line.endswith(fence) and line.count(fence) == 1 and "--" not in line:
                return number + 1, [*lines[start:number], line.rstrip("`")]
        opened, closed = line.rfind("/-"), line.rfind("-/")
        in_comment = opened > closed or (in_comment and closed < 0)
    return len(lines), lines[start:]


def _is_closing(fence: str, rest: str) -> bool:
    return fence[0] == "`" or not rest


def _block(line: int, info: str, body: list[str]) -> Block:
    label = _LABEL.match(info)
    code = "\n".join(body)
    if code[:1].isspace():
        code = dedent(code)
    return Block(line, ((label and label[1]) or "").lower(), code.strip("\n").rstrip())
