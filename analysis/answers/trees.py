"""What a piece of mathematics is parsed into."""

from collections.abc import Iterator
from fractions import Fraction

from refold.events.base import Record


class Unreadable(Exception):
    """The text is ambiguous, or outside what we understand. Nothing is guessed about it."""


class Node(Record, frozen=True, cache_hash=True):
    """Sums and products are flat: `a - b` is +(a, neg(b)), `a/b` is *(a, inv(b))."""

    op: str
    args: tuple["Node", ...] = ()
    text: str = ""  # a number's digits, a name, a unit, or a pair of brackets


def apply(op: str, *args: Node) -> Node:
    return Node(op, args)


def number(value: int | str) -> Node:
    return Node("number", text=str(value))


def quotient(numerator: Node, denominator: Node) -> Node:
    return apply("*", numerator, apply("inv", denominator))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        yield from walk(arg)


def names(node: Node) -> set[str]:
    return {part.text for part in walk(node) if part.op == "name"}


def degree(node: Node) -> int:
    """An upper bound, in which anything but a sum or product of unknowns counts as not linear."""
    if node.op in ("relation", "+", "neg"):
        return max(map(degree, node.args))
    if node.op == "*":
        return sum(map(degree, node.args))
    return 1 if node.op == "name" else 2 * bool(names(node))


def is_whole(node: Node) -> bool:
    return node.op == "number" and node.text.isdigit()


def numeral_value(digits: str) -> Fraction:
    """The value of "12", "0.25", or "0.1(6)" whose bracketed digits repeat."""
    head, _, repeating = digits.removesuffix(")").partition("(")
    value = Fraction(f"0{head}")
    if repeating:
        places = len(head.partition(".")[2])
        value += Fraction(int(repeating), 10**places * (10 ** len(repeating) - 1))
    return value
