"""An answer as it is compared: its tokens, its words if it is prose, and its tree in a normal form."""

import re
from functools import lru_cache
from itertools import accumulate

from msgspec.structs import replace

from refold.analysis.answers.relations import is_assignment, normal_list, normal_relation
from refold.analysis.answers.structures import parse
from refold.analysis.answers.tokens import Token, tokenize
from refold.analysis.answers.trees import Node, Unreadable, apply, number
from refold.events.base import Record

MAX_CHARACTERS = 1000  # a longer answer equals only itself

COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty""".split()
_INFIXES = {"choose", "over"}  # which need their braces
_CHOICE = re.compile(
    r"(?:\\[,; ]|[\s*$])*+(\\(?:text(?:bf)?|mathrm)\{)?\s*+(?:\(([A-E])\)|([A-E])(?:\)|[.:](?=\s)))"
)
_ANOTHER_CHOICE = re.compile(r"\([A-E]\)|^(?:\\[,; ]|\\text\{|[\s}])*+(?:[(^_,=]|(?:and|or)\b|[A-E][.)])")


class Reading(Record, frozen=True):
    spelling: tuple[str, ...]
    words: str | None
    tree: Node | None
    choice: str | None = None  # the letter of "(C) 12", whose other fields are those of the 12


@lru_cache(maxsize=16384)
def read(answer: str) -> Reading:
    if len(answer) > MAX_CHARACTERS:
        return Reading((answer.strip(),), None, None)
    if (choice := _CHOICE.match(answer)) and not _ANOTHER_CHOICE.search(rest := answer[choice.end() :]):
        option = _read((choice[1] or "") + rest)
        if re.search(r"\w", "".join(option.spelling)):
            return replace(option, choice=(choice[2] or choice[3]).lower())
    return _read(answer)


def _read(answer: str) -> Reading:
    tokens = _trimmed(tokenize(re.sub(r"^\s*\*\*(.+)\*\*\s*$", r"\1", answer)))
    spelling = tuple(token.text for token in tokens)
    words = _words(answer, tokens)
    if words in COUNTING:
        return Reading(spelling, None, number(COUNTING.index(words)))
    try:
        return Reading(spelling, words, _normal(parse(tokens)))
    except Unreadable:
        return Reading(spelling, words, None)


def _trimmed(tokens: list[Token]) -> list[Token]:
    while tokens and tokens[-1].text == ".":
        tokens.pop()
    while len(tokens) > 2 and tokens[0].text == "{" and _is_one_group(tokens):
        tokens = tokens[1:-1]
    return tokens


def _is_one_group(tokens: list[Token]) -> bool:
    """Whether the outer braces only enclose, as those left by a box do."""
    depths = list(accumulate((token.text == "{") - (token.text == "}") for token in tokens))
    return depths[-1] == 0 and 0 not in depths[:-1] and not _INFIXES & {token.text for token in tokens}


def _words(answer: str, tokens: list[Token]) -> str | None:
    """Prose is never a product of variables: "east" is not "seat". Nor does letter case matter in it."""
    if [token.text for token in (*tokens[:-2], *tokens[-1:])] in (["(", ")"], [")"]):
        tokens = tokens[-2:-1]
    text = "".join(token.text for token in tokens)
    if re.fullmatch(r"\d+(-\d+)+", text):  # a score, a range or a date: 3-1 is not 4-2
        return text
    if not tokens or not all(token.kind in ("word", "letter") for token in tokens):
        return None
    if len(text) == 1:
        return text.lower() if text in "ABCDE" or (text in "abcde" and answer.strip() != text) else None
    greek = any(token.kind == "letter" and len(token.text) > 1 for token in tokens)
    return None if greek or re.fullmatch("[a-d]{2}|[k-np-tv-z]+", text) else text.lower()


def _normal(node: Node) -> Node:
    node = Node(node.op, tuple(map(_normal, node.args)), node.text)
    if node.op == "relation":
        return normal_relation(node)
    if node.op == "list":
        return normal_list(node)
    if node.op == "such that" and is_assignment(node.args[0]) and node.args[0].args[0].text == node.text:
        return node.args[0].args[1]
    if node.op in ("*", "neg") and node.args[-1].op == "matrix":
        *factors, matrix = node.args
        rows = ([apply(node.op, *factors, cell) for cell in row.args] for row in matrix.args)
        return apply("matrix", *(apply("row", *cells) for cells in rows))
    return node
