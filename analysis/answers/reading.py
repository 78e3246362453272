"""An answer as it is compared: its tokens, its words if it is prose, and its tree in a normal form."""

import re
from functools import lru_cache
from itertools import accumulate

from refold.analysis.answers.structures import parse
from refold.analysis.answers.tokens import Token, tokenize
from refold.analysis.answers.trees import Node, Unreadable, apply, names, number
from refold.analysis.answers.values import CONSTANTS, equal, value_of
from refold.events.base import Record

MAX_CHARACTERS = 1000  # a longer answer equals only itself

_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty""".split()
_INFIXES = {"choose", "over"}  # which need their braces
_INFINITY = Node("∞")
_MIRRORED = str.maketrans("<>≤≥", "><≥≤")


class Reading(Record, frozen=True):
    spelling: tuple[str, ...]
    words: str | None
    tree: Node | None


@lru_cache(maxsize=16384)
def read(answer: str) -> Reading:
    if len(answer) > MAX_CHARACTERS:
        return Reading((answer.strip(),), None, None)
    tokens = _trimmed(tokenize(re.sub(r"^\s*\*\*(.+)\*\*\s*$", r"\1", answer)))
    spelling = tuple(token.text for token in tokens)
    words = _words(answer, tokens)
    if words in _COUNTING:
        return Reading(spelling, None, number(_COUNTING.index(words)))
    try:
        return Reading(spelling, words, _normal(parse(tokens)))
    except Unreadable:
        return Reading(spelling, words, None)


def is_assignment(node: Node) -> bool:
    """Whether it only gives a value to a name, as `x = 5`, `AB = 5` and `f(x) = 2x` do."""
    if node.op != "relation" or node.text != "=":
        return False
    left, right = node.args
    if left.op == "call":
        return len(left.text) == 1
    segment = left.op == "*" and all(part.text.isupper() for part in left.args)
    parts = left.args if segment or left.op == "tuple" else (left,)
    return all(part.op == "name" for part in parts) and not names(left) & names(right)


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
        return _normal_relation(node)
    if node.op == "list":
        return _normal_list(node)
    if node.op == "such that" and is_assignment(node.args[0]) and node.args[0].args[0].text == node.text:
        return node.args[0].args[1]
    if node.op in ("*", "neg") and node.args[-1].op == "matrix":
        *factors, matrix = node.args
        rows = ([apply(node.op, *factors, cell) for cell in row.args] for row in matrix.args)
        return apply("matrix", *(apply("row", *cells) for cells in rows))
    return node


def _assignment(name: Node, value: Node) -> Node:
    return Node("relation", (name, value), "=")


def _is_variable(node: Node) -> bool:
    return node.op == "name" and node.text not in CONSTANTS


def _normal_relation(node: Node) -> Node:
    """Inequalities point one way, and those that bound one variable become its interval."""
    signs, sides = node.text, node.args
    if signs.endswith("≈") and not _is_variable(sides[-2]):
        signs, sides = signs[:-1], sides[:-1]  # the exact form is the answer
    while signs.endswith("=") and _is_true_step(*sides[-2:]):
        signs, sides = signs[:-1], (*sides[:-2], sides[-1])
    if not signs:
        return sides[0]
    if set(signs) <= set(">≥") or (signs == "=" and _is_variable(sides[1]) and not names(sides[0])):
        signs, sides = signs[::-1].translate(_MIRRORED), sides[::-1]
    if signs == "∈":
        return _assignment(*sides)
    variables = [index for index, side in enumerate(sides) if names(side) - CONSTANTS.keys()]
    if set(signs) <= set("<≤") and len(variables) == 1 and _is_variable(sides[variables[0]]):
        return _interval(signs, sides, variables[0]) or Node("relation", sides, signs)
    return Node("relation", sides, signs)


def _is_true_step(before: Node, after: Node) -> bool:
    values = value_of(before), value_of(after)
    return None not in values and equal(*values)


def _interval(signs: str, sides: tuple[Node, ...], variable: int) -> Node | None:
    if len(sides) == 2 and variable == 0:
        signs, sides = f"<{signs}", (apply("neg", _INFINITY), *sides)
    elif len(sides) == 2:
        signs, sides = f"{signs}<", (*sides, _INFINITY)
    elif len(sides) != 3 or variable != 1:
        return None
    brackets = ("(" if signs[0] == "<" else "[") + (")" if signs[1] == "<" else "]")
    return _assignment(sides[1], Node("tuple", (sides[0], sides[2]), brackets))


def _normal_list(node: Node) -> Node:
    """`x < 1 or x > 2` is a union, `x = 1, y = 2` is a point, and any other list has no order."""
    if all(is_assignment(item) and item.args[0].op == "name" for item in node.args):
        named = {item.args[0].text: item for item in node.args}
        values = tuple(item.args[1] for item in node.args)
        if len(named) == 1 and node.text == "or" and all(value.op == "tuple" for value in values):
            return _assignment(node.args[0].args[0], Node("∪", values))
        if len(named) == len(values) and node.text != "or" and not any("_" in name for name in named):
            return Node("tuple", tuple(named[name] for name in sorted(named)), "()")
    if node.text == "or" and any(item.op == "relation" and item.text != "=" for item in node.args):
        return Node("∪", node.args)
    return Node("set", node.args)
