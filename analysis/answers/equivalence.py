"""Whether two final answers say the same thing. In doubt, they do not."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from refold.analysis.answers.reading import read
from refold.analysis.answers.relations import is_assignment
from refold.analysis.answers.trees import Node, apply, names, number, quotient
from refold.analysis.answers.values import CONSTANTS, Value, equal, value_of
from refold.events.base import digest

_UNORDERED = frozenset({"set", "∪", "+", "*", "point"})
_ELLIPSIS = Node("…")
# Formulas are compared at points of every size, with every two letters differing in sign at some point.
_SIZES = (1, 10, 1, 1000, 10, 1, 10, 10**6, 1, 10, 10**6, 10)
# And at whole numbers, where alone a floor may differ from a ceiling. These can only tell formulas apart.
_WHOLES = (12, 13, 14, 15, 5040)


def same_answer(a: str, b: str) -> bool:
    """Whether two final answers agree. Safe on any text, from any thread.

    It is symmetric but not transitive: "5" is both "5 cm" and "5 km".
    """
    if a == b:
        return True
    first, second = read(a), read(b)
    if first.choice and second.choice:
        return first.choice == second.choice
    if (first.choice or second.choice) in {first.words, second.words} - {None}:
        return True
    if first.spelling == second.spelling:
        return True
    if first.words and second.words:
        return first.words == second.words
    if first.tree is None or second.tree is None:
        return False
    return _same(first.tree, second.tree) if a < b else _same(second.tree, first.tree)


def is_correct(answer: str, gold: str) -> bool:
    """As `same_answer`. A gold such as `52_8` also shows which base was asked for, so "52" is right."""
    tree = read(gold).tree
    in_base = tree is not None and tree.op == "base" and read(answer).spelling == (tree.text,)
    return in_base or same_answer(answer, gold)


def _same(a: Node, b: Node) -> bool:
    if a == b:
        return True
    if a.op == b.op == "relation":
        return _same_parts(a, b) or _same_relation(a, b)
    if a.op != b.op:
        for one, other in ((a, b), (b, a)):
            if is_assignment(one):
                return _same(one.args[1], other)
        for one, other in ((a, b), (b, a)):
            if plainer := _plainer(one, other):
                return any(_same(form, other) for form in plainer)
    agree = _same_values(a, b)
    return _same_parts(a, b) if agree is None else agree


def _plainer(node: Node, other: Node) -> tuple[Node, ...]:
    """What a node may stand for when the other answer lacks its decoration."""
    match node.op, node.args:
        case "unit", (amount,):
            return (amount, quotient(amount, number(100))) if node.text == "%" else (amount,)
        case "set", (only,):
            return (only,)
        case ":", (top, bottom) if not _is_time(node) or other == quotient(top, bottom):
            return (quotient(top, bottom),)
        case "point", named if other.op == "tuple":
            return (Node("tuple", tuple(sorted(named, key=lambda each: each.args[0].text)), "()"),)
        case "point", named if other.op == "set" and len(other.args) == len(named):
            return (other,) * all(map(_same, named, other.args))  # "x = 1, y = 2" and "1, 2", in that order
        case "matrix", rows if other.op == "tuple" and (
            len(rows) == 1 or all(len(r.args) == 1 for r in rows)
        ):
            return (Node("tuple", tuple(cell for row in rows for cell in row.args), "()"),)
    return ()


def _is_time(ratio: Node) -> bool:
    """Whether it may be one: 12:30 is not 0.4, though it is still 12/30."""
    return bool(re.fullmatch(r"([01]?\d|2[0-4]):[0-5]\d", ":".join(part.text for part in ratio.args)))


def _same_parts(a: Node, b: Node) -> bool:
    if (a.op, a.text, len(a.args)) != (b.op, b.text, len(b.args)):
        return False
    if a.op not in _UNORDERED or _ELLIPSIS in a.args + b.args:
        return all(map(_same, a.args, b.args))
    unmatched = list(b.args)
    for part in a.args:
        match = next((index for index, other in enumerate(unmatched) if _same_member(part, other)), None)
        if match is None:
            return False
        del unmatched[match]
    return True


def _same_member(a: Node, b: Node) -> bool:
    """A whole answer may leave out the braces around one value, but a set's member may not."""
    return (a.op == "set") == (b.op == "set") and _same(a, b)


def _same_values(a: Node, b: Node) -> bool | None:
    """None when there are too few values to tell."""
    first, second = _values(a), _values(b)
    if len(first) != len(second):  # a constant, and a formula that may be constant
        first, second = first * len(second), second * len(first)
    pairs = list(zip(first, second, strict=True))
    if not all(equal(x, y) for x, y in pairs if x is not None and y is not None):
        return False
    known = sum(x is not None and y is not None for x, y in pairs[: len(_SIZES)])
    return True if known >= min(3, len(first)) else None


def _same_relation(a: Node, b: Node) -> bool:
    """Equations agree up to a constant factor, and inequalities up to a positive one."""
    if a.text != b.text or len(a.text) != 1 or a.text not in "=≠<≤":
        return False
    gaps = [apply("+", node.args[0], apply("neg", node.args[1])) for node in (a, b)]
    ratios = [ratio for ratio in _values(quotient(*gaps))[: len(_SIZES)] if ratio is not None]
    if len(ratios) < 3 or ratios[0] == 0 or (a.text in "<≤" and (ratios[0].imag or ratios[0].real < 0)):
        return False
    return all(equal(ratio, ratios[0]) for ratio in ratios)


@lru_cache(maxsize=4096)
def _values(node: Node) -> tuple[Value | None, ...]:
    variables = sorted(names(node) - CONSTANTS.keys())
    if not variables:
        return (value_of(node),)
    points = [_point(variables, index) for index in range(len(_SIZES))]
    points += [dict.fromkeys(variables, Fraction(whole)) for whole in _WHOLES]
    return tuple(value_of(node, point) for point in points)


def _point(variables: Sequence[str], index: int) -> dict[str, Fraction]:
    point = {}
    for name in variables:
        size = Fraction(int(digest(name, str(index)), 16) % 10006 + 1, 10007) * _SIZES[index]
        negative = index == 7 or sum(map(ord, name)) >> index & 1
        point[name] = -size if negative else size
    return point
