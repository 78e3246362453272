"""A parsed formula as a term of core Lean.

Lean gives every operation a value: 1/0 is 0, and a negative exponent may be cut to zero. So an operation is
translated only where it means in Lean what it means on paper. Python decides that much, and never the answer.
"""

import re
from fractions import Fraction
from math import isqrt
from typing import Literal

from refold.analysis.answers.trees import Node, Unreadable, apply, is_whole, names, number
from refold.analysis.answers.values import value_of

Ring = Literal["Int", "Rat"]

MAX_ENUMERATED = 10_000  # the largest number whose divisors Lean is asked to list

_SUM, _PRODUCT, _POWER, _ATOM = 65, 70, 75, 1024  # Lean's own precedences
_Term = tuple[str, int]


def term(node: Node, ring: Ring, precedence: int = 0) -> str:
    """Lean text that means `node` wherever a value of `ring` is expected. Raises Unreadable."""
    if ring == "Rat" and _is_number_theory(node):
        return f"(({term(node, 'Int')} : Int) : Rat)"
    text, own = _translate(node, ring)
    return text if own >= precedence else f"({text})"


def is_integral(node: Node) -> bool:
    """Whether it can be worked out without leaving the integers."""
    if _is_number_theory(node) or node.op == "number":
        return node.op != "number" or is_whole(node)
    if node.op == "^":
        return is_integral(node.args[0]) and _constant(node.args[1]) >= 0
    return node.op in ("+", "*", "neg", "abs") and all(map(is_integral, node.args))


def _is_number_theory(node: Node) -> bool:
    return node.op in ("mod", "pmod", "!", "binom", "call", "floor", "ceil", "root", "base")


def _constant(node: Node) -> Fraction:
    value = value_of(node)
    if not isinstance(value, Fraction):
        raise Unreadable
    return value


def _natural(node: Node, least: int = 0, most: float = float("inf")) -> str:
    value = _constant(node)
    if not is_integral(node) or not least <= value <= most:
        raise Unreadable
    return str(value) if is_whole(node) else f"({term(node, 'Int')} : Int).toNat"


def _translate(node: Node, ring: Ring) -> _Term:
    match node.op, node.args:
        case "number", _ if re.match(r"0\d", node.text):
            raise Unreadable  # "gcd(1,000, 250)" has two arguments
        case "number", _ if is_whole(node):
            return str(int(node.text)), _ATOM
        case "number", _ if ring == "Rat" and "(" in node.text:  # a repeating decimal
            return str(_constant(node)).replace("/", " / "), _PRODUCT
        case "number", _ if ring == "Rat":
            return ("0" if node.text.startswith(".") else "") + node.text, _ATOM
        case "name", _ if ring == "Rat":
            return node.text, _ATOM
        case "+", (first, *rest):
            return term(first, ring, _SUM) + "".join(_summand(each, ring) for each in rest), _SUM
        case "*", (first, *rest):
            return term(first, ring, _PRODUCT) + "".join(_factor(each, ring) for each in rest), _PRODUCT
        case "neg", (operand,):
            return f"-{term(operand, ring, _ATOM)}", _SUM
        case "^", (base, exponent):
            return _power(base, exponent, ring), _POWER
        case "abs", (operand,) if not names(operand):
            inner = term(operand, ring, _ATOM)
            return (f"(({inner} : Int).natAbs : Int)" if ring == "Int" else f"Rat.abs {inner}"), _POWER
    return _number_theory(node)


def _summand(node: Node, ring: Ring) -> str:
    sign, operand = ("-", node.args[0]) if node.op == "neg" else ("+", node)
    return f" {sign} {term(operand, ring, _SUM + 1)}"


def _factor(node: Node, ring: Ring) -> str:
    if node.op != "inv":
        return f" * {term(node, ring, _PRODUCT + 1)}"
    if ring == "Int" or _constant(node.args[0]) == 0:
        raise Unreadable
    return f" / {term(node.args[0], ring, _PRODUCT + 1)}"


def _power(base: Node, exponent: Node, ring: Ring) -> str:
    if names(base):
        _natural(exponent, least=1, most=64)
    else:
        _constant(apply("^", base, exponent))  # it is defined, and of a size that the kernel can reach
    if _constant(exponent) >= 0:
        return f"{term(base, ring, _ATOM)} ^ {_natural(exponent)}"
    if ring == "Int" or not is_integral(exponent):
        raise Unreadable
    return f"{term(base, ring, _ATOM)} ^ ({term(exponent, 'Int')} : Int)"


def _number_theory(node: Node) -> _Term:
    match node.op, node.args:
        case "mod", (dividend, divisor) if dividend.op == "+" or divisor.op in ("+", "*"):
            raise Unreadable  # "10 + 17 mod 5" is read both ways
        case "mod" | "pmod", (dividend, divisor) if _constant(divisor) > 0:
            return f"{term(dividend, 'Int', _PRODUCT + 1)} % {term(divisor, 'Int', _PRODUCT + 1)}", _PRODUCT
        case "floor" | "ceil", (operand,) if not names(operand):
            return f"({term(operand, 'Rat')} : Rat).{node.op}", _ATOM
        case "base", (base,) if is_whole(base) and int(max(node.text)) < int(base.text):
            return _translate(_in_base(node.text, int(base.text)), "Int")
    return f"(({_counted(node)} : Nat) : Int)", _ATOM


def _in_base(digits: str, base: int) -> Node:
    highest_first = zip(digits, range(len(digits) - 1, -1, -1), strict=True)
    return apply("+", *(apply("*", number(d), apply("^", number(base), number(n))) for d, n in highest_first))


def _counted(node: Node) -> str:
    match node.op, node.text, node.args:
        case "!", _, (operand,):
            return _factorial(operand)
        case "binom", _, (top, bottom):
            rest = apply("+", top, apply("neg", bottom))
            return f"{_factorial(top)} / ({_factorial(bottom)} * {_factorial(rest)})"
        case "root", _, (operand, index) if index == number(2) and _is_square(_constant(operand)):
            return f"Nat.sqrt {_natural(operand)}"
        case "call", "gcd" | "lcm", (first, *rest) if rest:
            second = rest[0] if len(rest) == 1 else Node("call", tuple(rest), node.text)
            return f"Int.{node.text} {term(first, 'Int', _ATOM)} {term(second, 'Int', _ATOM)}"
        case "call", "divisor count" | "divisor sum", (operand,):
            whole = _natural(operand, least=1, most=MAX_ENUMERATED)
            divisors = f"((List.range' 1 {whole}).filter ({whole} % · = 0))"
            return f"{divisors}.{'length' if node.text == 'divisor count' else 'sum'}"
    raise Unreadable


def _factorial(node: Node) -> str:
    return f"(List.range' 1 {_natural(node, most=1000)}).foldl (· * ·) 1"


def _is_square(value: Fraction) -> bool:
    return value >= 0 and isqrt(int(value)) ** 2 == value
