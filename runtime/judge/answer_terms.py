"""An answer as a Lean term, written from its parsed form. None of the sample's own text gets into it."""

import re
from collections.abc import Iterator
from fractions import Fraction

from refold.analysis.answers.reading import read
from refold.analysis.answers.relations import is_assignment
from refold.analysis.answers.trees import Node, Unreadable, number
from refold.analysis.answers.values import value_of
from refold.events.base import Record

LARGEST = 10**1000

_NUMBERS = {
    "Nat": "Nat",
    "ℕ": "Nat",
    "Int": "Int",
    "ℤ": "Int",
    "Rat": "Rat",
    "ℚ": "Rat",
    "Real": "ℝ",
    "ℝ": "ℝ",
}
_BRACKETS = {"List": "[]", "Finset": "{}"}
_NUMBER = f"(?:{'|'.join(_NUMBERS)})"
_PRODUCT = f"{_NUMBER}(?: ?× ?{_NUMBER})*"
_WRITABLE = re.compile(rf"{_PRODUCT}|(?:{'|'.join(_BRACKETS)}) (?:{_NUMBER}|\({_PRODUCT}\))")


class Group(Record, frozen=True):
    items: tuple["Value", ...]
    ordered: bool  # a point, as opposed to a list of solutions


Value = Fraction | str | Group  # a str is an irrational number, as Mathlib writes it


def value_in(answer: str, problem: str, *, mathlib: bool) -> Value | None:
    """None for words, intervals, formulas and the like. 10% is 10 if the problem speaks of percentages."""
    reading = read(answer)
    if reading.tree is None or reading.words:
        return None
    try:
        return _value(reading.tree, bool(re.search("%|per ?cent", problem, re.IGNORECASE)), mathlib)
    except Unreadable:
        return None


def _value(node: Node, in_percent: bool, mathlib: bool) -> Value:
    if is_assignment(node):
        return _value(node.args[1], in_percent, mathlib)
    if node.op == "unit":
        amount = _value(node.args[0], in_percent, mathlib)
        return (
            amount / 100 if node.text == "%" and not in_percent and isinstance(amount, Fraction) else amount
        )
    if node.op == "set" or (node.op, node.text) == ("tuple", "()") or node.op == "point":
        parts = sorted(node.args, key=lambda each: each.args[0].text) if node.op == "point" else node.args
        return Group(tuple(_value(part, in_percent, mathlib) for part in parts), node.op != "set")
    if isinstance(exact := value_of(node), Fraction) and abs(exact.numerator) + exact.denominator < LARGEST:
        return exact
    if not mathlib or exact is None or exact.imag:
        raise Unreadable
    return _real(node)


def _real(node: Node) -> str:
    if isinstance(exact := value_of(node), Fraction) and abs(exact.numerator) + exact.denominator < LARGEST:
        return f"({exact} : ℝ)"
    match node.op, node.args:
        case "name", _ if node.text == "pi":
            return "Real.pi"
        case "+" | "*", parts:
            return f"({f' {node.op} '.join(map(_real, parts))})"
        case "neg", (operand,):
            return f"(-{_real(operand)})"
        case "inv", (operand,):
            return f"({_real(operand)})⁻¹"
        case "root", (operand, index) if index == number(2) and exact is not None and not exact.imag:
            return f"(Real.sqrt {_real(operand)})"
        case "^", (base, Node(op="number", text=digits)) if digits.isdigit():
            return f"({_real(base)} ^ {int(digits)})"
    raise Unreadable


def is_writable(kind: str) -> bool:
    """Whether values can be written at this Lean type."""
    return bool(_WRITABLE.fullmatch(kind))


def term(value: Value, kind: str) -> str | None:
    """None if the value is not of that type, as -4 and 7/2 are no `Nat`."""
    head, _, inner = kind.partition(" ")
    if head in _BRACKETS:
        inner = inner.strip("()")
        is_one = not isinstance(value, Group) or (value.ordered and "×" in inner)
        items = value.items if isinstance(value, Group) and not is_one else (value,)
        if isinstance(value, Group) and not value.ordered:
            items = tuple(sorted(items, key=lambda item: list(_rationals(item))))
        return _joined([term(item, inner) for item in items], _BRACKETS[head])
    kinds = [each.strip() for each in kind.split("×")]
    if isinstance(value, Group):
        if len(value.items) != len(kinds):
            return None
        parts = list(map(term, value.items, kinds))
        return parts[0] if len(parts) == 1 else _joined(parts, "()")
    numbers = _NUMBERS[kinds[0]] if len(kinds) == 1 else None
    if isinstance(value, str):
        return value if numbers == "ℝ" else None
    is_whole = value.denominator == 1
    fits = {"Nat": is_whole and value >= 0, "Int": is_whole, None: False}.get(numbers, True)
    return str(value).replace("/", " / ") if fits else None


def _joined(parts: list[str | None], brackets: str) -> str | None:
    return None if None in parts else brackets[0] + ", ".join(map(str, parts)) + brackets[1]


def _rationals(value: Value) -> Iterator[Fraction]:
    if isinstance(value, Group):
        for item in value.items:
            yield from _rationals(item)
    elif isinstance(value, Fraction):
        yield value


def near_misses(value: Value) -> list[Value]:
    """Other values of the same shape, which a statement that says anything must tell from this one."""
    if isinstance(value, Fraction):
        return [each for each in (value + 1, value - 1, 2 * value + 3) if each != value]
    if isinstance(value, str):
        return [f"({value} + 1)", f"({value} - 1)"]
    items = value.items
    changed = [
        Group((*items[:index], other, *items[index + 1 :]), value.ordered)
        for index in dict.fromkeys((0, len(items) - 1) if items else ())
        for other in near_misses(items[index])[:2]
    ]
    if value.ordered:
        return [*changed]
    resized = [items[1:], (*items, *near_misses(items[-1])[:1])] if items else [(Fraction(0),)]
    return [*(Group(each, ordered=False) for each in resized), *changed[:1]]
