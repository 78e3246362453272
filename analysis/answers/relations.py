"""Equations, inequalities and lists of them, in a normal form."""

from collections.abc import Sequence
from fractions import Fraction

from refold.analysis.answers.trees import Node, apply, degree, names, number, quotient
from refold.analysis.answers.values import CONSTANTS, equal, value_of

_INFINITY = Node("∞")
_MIRRORED = str.maketrans("<>≤≥", "><≥≤")


def is_assignment(node: Node) -> bool:
    """Whether it only gives a value to a name, as `x = 5`, `|AB| = 5`, `a:b = 2:5` and `f(x) = 2x` do."""
    if node.op != "relation" or node.text != "=":
        return False
    left, right = node.args
    if left.op == "call":
        return len(left.text) == 1
    return _is_label(left) and not names(left) & names(right)


def _is_label(node: Node) -> bool:
    match node.op, node.args:
        case "abs", (inner,):
            return _is_segment(inner)
        case "*", (*top, Node(op="inv", args=(bottom,))):
            return _is_name(top[0] if len(top) == 1 else apply("*", *top)) and _is_name(bottom)
        case "tuple" | ":", parts:
            return all(map(_is_name, parts))
    return _is_name(node)


def _is_name(node: Node) -> bool:
    return node.op == "name" or _is_segment(node)


def _is_segment(node: Node) -> bool:
    return node.op == "*" and all(part.op == "name" and part.text.isupper() for part in node.args)


def _assignment(name: Node, value: Node) -> Node:
    return Node("relation", (name, value), "=")


def _is_variable(node: Node) -> bool:
    return (node.op == "name" and node.text not in CONSTANTS) or (
        node.op == "call" and len(node.text) == 1 and bool(_variables(node))
    )


def _variables(node: Node) -> set[str]:
    return names(node) - CONSTANTS.keys()


def normal_relation(node: Node) -> Node:
    """Inequalities point one way, and those that bound one variable become its interval."""
    signs, sides = _without_steps(node.text, node.args)
    if not signs:
        return sides[0]
    if set(signs) <= set(">≥") or (signs == "=" and _is_variable(sides[1]) and not names(sides[0])):
        signs, sides = signs[::-1].translate(_MIRRORED), sides[::-1]
    if signs == "∈":
        return _assignment(*sides)
    relation = Node("relation", sides, signs)
    return (_interval(*_solved(signs, sides)) if set(signs) <= set("<≤") else None) or relation


def _without_steps(signs: str, sides: tuple[Node, ...]) -> tuple[str, tuple[Node, ...]]:
    """`x = a + b = 6/8 = 3/4 ≈ 0.8` says that x is 3/4."""
    if signs == "≈" and _is_variable(sides[0]):
        return "=", sides
    if signs.endswith("≈") and not _is_variable(sides[-2]):
        signs, sides = signs[:-1], sides[:-1]
    while signs.endswith("=") and (_is_true_step(*sides[-2:]) or _is_working(signs, sides)):
        signs, sides = signs[:-1], (*sides[:-2], sides[-1])
    return signs, sides


def _is_true_step(before: Node, after: Node) -> bool:
    values = value_of(before), value_of(after)
    return None not in values and equal(*values)


def _is_working(signs: str, sides: Sequence[Node]) -> bool:
    """Whether the last side but one is a formula for the first. In `x = y = 2` it is another unknown."""
    is_chain = signs.endswith("==") and _is_label(sides[0]) and not _variables(sides[-1])
    return is_chain and bool(_variables(sides[-2])) and not _is_label(sides[-2])


def _solved(signs: str, sides: tuple[Node, ...]) -> tuple[str, tuple[Node, ...]]:
    """An inequality that is linear in its one variable, with that variable by itself."""
    holders = [side for side in sides if _variables(side)]
    variables = set[str]().union(*map(_variables, holders))
    if len(variables) != 1 or (len(holders) == 1 and _is_variable(holders[0])):
        return signs, sides
    given = sides
    if len(holders) == len(sides) == 2:
        holders = [apply("+", sides[0], apply("neg", sides[1]))]
        sides = (holders[0], number(0))
    [name] = variables
    start, end = (value_of(holders[0], {name: Fraction(at)}) for at in (0, 1))
    is_linear = len(holders) == 1 and degree(holders[0]) == 1
    if not (is_linear and isinstance(start, Fraction) and isinstance(end, Fraction)) or start == end:
        return signs, given
    if max(abs(each.numerator) + each.denominator for each in (start, end)) > 10**100:
        return signs, given
    solved = tuple(
        Node("name", text=name)
        if side is holders[0]
        else quotient(apply("+", side, _rational(-start)), _rational(end - start))
        for side in sides
    )
    return (signs, solved) if end > start else (signs[::-1], solved[::-1])


def _rational(value: Fraction) -> Node:
    size = quotient(number(abs(value.numerator)), number(value.denominator))
    return apply("neg", size) if value < 0 else size


def _interval(signs: str, sides: tuple[Node, ...]) -> Node | None:
    places = [index for index, side in enumerate(sides) if _variables(side)]
    if len(places) != 1 or not _is_variable(sides[places[0]]):
        return None
    if len(sides) == 2 and places == [0]:
        signs, sides = f"<{signs}", (apply("neg", _INFINITY), *sides)
    elif len(sides) == 2:
        signs, sides = f"{signs}<", (*sides, _INFINITY)
    elif len(sides) != 3 or places != [1]:
        return None
    brackets = ("(" if signs[0] == "<" else "[") + (")" if signs[1] == "<" else "]")
    return _assignment(sides[1], Node("tuple", (sides[0], sides[2]), brackets))


def normal_list(node: Node) -> Node:
    """`x < 1 or x > 2` is a union, `x = 1, y = 2` is a point, and any other list has no order."""
    items = node.args
    if all(is_assignment(item) and item.args[0].op == "name" for item in items):
        named = [item.args[0].text for item in items]
        values = tuple(item.args[1] for item in items)
        size = len(set(named))
        if size == 1 and node.text == "or" and all(value.op == "tuple" for value in values):
            return _assignment(items[0].args[0], Node("∪", values))
        starts = range(0, len(items), size)
        is_points = size > 1 and all(len(set(named[at : at + size])) == size for at in starts)
        if is_points and (node.text != "or" or len(starts) > 1) and not any("_" in name for name in named):
            items = tuple(Node("point", items[at : at + size]) for at in starts)
            if len(items) == 1:
                return items[0]
    if node.text == "or" and any(item.op == "relation" and item.text != "=" for item in items):
        return Node("∪", items)
    # A solution that is listed twice is one solution. A root that is listed twice may be a double root.
    is_solutions = all(item.op in ("tuple", "point") for item in items)
    return Node("set", tuple(dict.fromkeys(items)) if is_solutions else items)
