"""Small Dafny values in Python, their operators, and random ones of a type."""

import operator
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

Value = Any  # int, bool, str (a char), tuple (a sequence), frozenset, Multiset or Array
State = dict[str, Value]
MAX_BITS = 256
MAX_LENGTH = 200
_COLLECTION = re.compile(r"(seq|set|array\??)<(.*)>")


class Undefined(Exception):
    """The expression is ill-formed here: an index out of range, an unmet precondition, the wrong type."""


class Unknown(Exception):
    """It uses something that is not modelled, or takes too long."""


@dataclass(eq=False)
class Array:
    items: list[Value]
    before: tuple[Value, ...] | None  # on entry to the method; None: allocated since


class Multiset(Counter[Value]):
    def __len__(self) -> int:
        return self.total()

    def __add__(self, other: Any) -> "Multiset":
        return Multiset(super().__add__(other))

    def __sub__(self, other: Any) -> "Multiset":
        return Multiset(super().__sub__(other))


def snapshot(state: State) -> State:
    return {name: Array(list(v.items), v.before) if isinstance(v, Array) else v for name, v in state.items()}


def bounded(value: Value) -> Value:
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise Unknown
    if isinstance(value, tuple) and len(value) > MAX_LENGTH:
        raise Unknown
    return value


def _alike(apply: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def checked(left: Value, right: Value) -> Value:
        if type(left) is not type(right) and left is not None and right is not None:
            raise Undefined
        return apply(left, right)

    return checked


def _at_most(left: Value, right: Value) -> Value:
    return right[: len(left)] == left if isinstance(left, tuple) else left <= right


OPERATORS = {
    symbol: _alike(apply)
    for symbol, apply in {
        "==": operator.eq,
        "!=": operator.ne,
        "<==>": operator.eq,
        "<=": _at_most,
        "<": lambda a, b: a != b and _at_most(a, b),
        ">=": operator.ge,
        ">": operator.gt,
        "!!": lambda a, b: not a & b,
        "+": lambda a, b: bounded(a | b if isinstance(a, frozenset) else a + b),
        "-": operator.sub,
        "*": lambda a, b: bounded(a & b if isinstance(a, frozenset) else a * b),
        "/": lambda a, b: (a - a % abs(b)) // b,  # Euclidean, as Dafny's is
        "%": lambda a, b: a % abs(b),
    }.items()
} | {"in": lambda a, b: a in b, "!in": lambda a, b: a not in b}


def has_type(value: Value, name: str) -> bool:
    """False only if it surely has not."""
    if name in ("int", "nat"):
        return type(value) is int and (name == "int" or value >= 0)
    kinds = {"bool": bool, "char": str, "string": tuple, "seq": tuple, "set": frozenset, "array": Array}
    return isinstance(value, kinds.get(name.partition("<")[0].rstrip("?"), object))


def random_value(name: str, rng: Random, size: int) -> Value:
    """Type parameters stand for integers."""
    if name == "bool":
        return rng.random() < 0.5
    if name == "char":
        return rng.choice("abAZ0 ,"[: size + 1])
    if name in ("int", "nat") or (len(name) == 1 and name.isupper()):
        return rng.randint(0 if name == "nat" or rng.random() < 0.6 else -size, size + 1)
    collection = _COLLECTION.fullmatch("seq<char>" if name == "string" else name)
    if collection is None:
        raise Unknown
    kind, element = collection.groups()
    length = rng.randint(0, min(size, 6))
    items = [random_value(element, rng, size if "<" not in element else 2) for _ in range(length)]
    if "<" not in element and rng.random() < 0.3:
        items.sort()
    if kind == "seq":
        return tuple(items)
    return frozenset(items) if kind == "set" else Array(items, tuple(items))


def disturbed(value: Value, rng: Random) -> Value:
    """A value of the same type that is a little different."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + rng.choice((-1, 1, -1, 1, -2, 2, -5, 5))
    if isinstance(value, str):
        return chr(ord(value) ^ 1)
    if isinstance(value, Array):
        return Array(_one_changed(value.items, rng), value.before)
    if isinstance(value, tuple | frozenset) and value:
        items = list(value) if isinstance(value, tuple) else sorted(value, key=repr)
        return type(value)(rng.choice([items[:-1], items[1:], items + items[:1], _one_changed(items, rng)]))
    return value


def _one_changed(items: list[Value], rng: Random) -> list[Value]:
    changed = list(items)
    if items:
        first, second = rng.randrange(len(items)), rng.randrange(len(items))
        if first != second and rng.random() < 0.4:
            changed[first], changed[second] = items[second], items[first]
        else:
            changed[first] = disturbed(items[first], rng)
    return changed
