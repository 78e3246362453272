"""Code fences as models write them, which is more loosely than Markdown allows."""

import re
from textwrap import dedent
from typing import NamedTuple

# `~~~` is also an operator in Lean, so it counts only at the start of a line.
_FENCE = re.compile(r"```+|^[ \t]*+(~~~+)(?=[ \t]*+\w*+[ \t]*+$)")
_LABEL = re.compile(r"[ \t]*+[{.]*+([A-Za-z][\w+#-]*+)?")
_CODE_ON_THE_FENCE = re.compile(r" ?(?:(lean4?|dafny) )?((?:theorem|lemma|method|by) .*)", re.IGNORECASE)
_LANGUAGE = re.compile(r"^(?:lean4?|dafny) ")
# Unindented, opening with a capital, Markdown or a tag, and running on in plain words.
_PROSE = re.compile(
    r"(?:\*\*|#+ |> |\d+\. |[-*] [A-Z]|`[^`]++` [a-z]|</?\w+>$)|[A-Z][a-z'’]*+(?:[,:!.]? [A-Za-z`]|[:!.]?$)"
)


class Block(NamedTuple):
    line: int
    label: str
    code: str


def fenced_blocks(text: str) -> list[Block]:
    """Every block, in order. One that is never closed runs to the end, or to the prose after it."""
    lines = text.split("\n")
    last_comment_end = text.count("\n", 0, max(text.rfind("-/"), 0))
    blocks = []
    number = 0
    while number < len(lines):
        line, start = lines[number], number
        number += 1
        if not (opening := _FENCE.search(line)):
            continue
        fence, info = opening[0].lstrip(), line[opening.end() :]
        follows_prose = bool(line[: opening.start()].strip())
        if fence in info:
            blocks.append(Block(start, "", _LANGUAGE.sub("", info.partition(fence)[0]).strip()))
        elif not follows_prose or len(info.split()) <= 1:
            number, body = _read_body(lines, number, fence, last_comment_end)
            blocks.append(_block(start, info, body))
    return blocks


def between_prose(text: str) -> list[str]:
    """The stretches of lines that are not prose."""
    stretches: list[list[str]] = [[]]
    in_comment = False
    for line in text.split("\n"):
        if not in_comment and _PROSE.match(line):
            stretches.append([])
        else:
            stretches[-1].append(line)
            in_comment = _ends_in_comment(line, in_comment)
    return [code for code in map(tidy, stretches) if code]


def _ends_in_comment(line: str, began_in_one: bool) -> bool:
    """Whether a Lean block comment is open after this line. Such a comment may hold prose and fences."""
    opened, closed = line.rfind("/-"), line.rfind("-/")
    return opened > closed or (began_in_one and closed < 0)


def _read_body(lines: list[str], start: int, fence: str, last_comment_end: int) -> tuple[int, list[str]]:
    """The number of the line at which to go on, and the block's lines."""
    in_comment = False
    for number in range(start, len(lines)):
        line = lines[number].strip()
        if fence in line and not (in_comment and number < last_comment_end):
            rest = line.lstrip(fence[0])
            if line.startswith(fence) and (fence[0] == "`" or not rest):
                opens_the_next = rest.isalnum()
                return number if opens_the_next else number + 1, lines[start:number]
            if _closes_after_code(line, fence):
                return number + 1, [*lines[start:number], lines[number].rstrip().rstrip("`")]
        in_comment = _ends_in_comment(line, in_comment)
    return len(lines), between_prose("\n".join(lines[start:]))[:1]


def _closes_after_code(line: str, fence: str) -> bool:
    in_line_comment = "--" in line or "//" in line
    return fence[0] == "`" and line.endswith(fence) and line.count(fence) == 1 and not in_line_comment


def _block(line: int, info: str, body: list[str]) -> Block:
    if early := _CODE_ON_THE_FENCE.match(info):
        info, body = early[1] or "", [early[2], *body]
    label = _LABEL.match(info)
    return Block(line, label[1].lower() if label and label[1] else "", tidy(body))


def tidy(lines: list[str]) -> str:
    """Lines of code without their common indentation or the blank lines around them."""
    code = "\n".join(lines)
    return (dedent(code) if code[:1].isspace() else code).strip("\n").rstrip()
