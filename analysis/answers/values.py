"""The value of an expression: exact where it is rational, and to 640 bits otherwise.

Every step checks the size of its result before computing it, so the work is bounded without a timer.
"""

import math
import operator
import threading
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, reduce
from typing import Any

from refold.analysis.answers.trees import Node, numeral_value

MAX_BITS = 40_000  # of an exact numerator or denominator: 3000! fits
PRECISION = 640
NOISE = 560  # a result this many bits below its operands is rounding error
RANGE = 160  # inexact arithmetic takes sizes from 2^-160 to 2^160, so that no term drowns in another

Value = Any  # a Fraction, or one of mpmath's untyped numbers
CONSTANTS = {"pi": "pi", "e": "e", "i": "j"}
_ELEMENTARY = {name: name for name in "sin cos tan cot sec csc sinh cosh tanh exp ln".split()} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan")
}
_OF_INTEGERS: dict[str, Callable[..., int]] = {"gcd": math.gcd, "lcm": math.lcm}

# mpmath changes its context's precision while it works.
_LOCK = threading.RLock()


class _NoValue(ArithmeticError):
    pass


def value_of(node: Node, variables: Mapping[str, Fraction] | None = None) -> Value | None:
    """None if it is undefined, not a number, or too large to compute."""
    with _LOCK:
        try:
            return _evaluate(node, variables or {})
        except ArithmeticError:
            return None


def equal(a: Value, b: Value) -> bool:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a == b
    with _LOCK:
        try:
            return bool(_add(a, -b) == 0)
        except ArithmeticError:
            return False


@cache
def _mp() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.prec = PRECISION
    return context


def _evaluate(node: Node, variables: Mapping[str, Fraction]) -> Value:
    if node.op == "number":
        return numeral_value(node.text)
    if node.op == "name" and node.text in variables:
        return variables[node.text]
    if node.op == "name" and node.text in CONSTANTS:
        return +getattr(_mp(), CONSTANTS[node.text])
    if node.op != "call" and node.op not in _OPERATIONS:
        raise _NoValue
    args = [_evaluate(arg, variables) for arg in node.args]
    return _bounded(_call(node.text, args) if node.op == "call" else _OPERATIONS[node.op](*args))


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _bounded(value: Value) -> Value:
    if isinstance(value, Fraction):
        if _bits(value) > MAX_BITS:
            raise _NoValue
        return value
    if value == 0:
        return Fraction(0)
    if not _mp().isfinite(value) or abs(_mp().mag(value)) > RANGE:
        raise _NoValue
    return value


def _inexact(value: Value) -> Value:
    if not isinstance(value, Fraction):
        return value
    if _bits(value) > RANGE:
        raise _NoValue
    return _mp().mpf(value.numerator) / value.denominator


def _integer(value: Value) -> int:
    if not isinstance(value, Fraction) or value.denominator != 1:
        raise _NoValue
    return value.numerator


def _real(value: Value) -> Value:
    if value.imag:
        raise _NoValue
    return value.real


def _add(a: Value, b: Value) -> Value:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return _bounded(a + b)
    a, b = _inexact(a), _inexact(b)
    return Fraction(0) if abs(a + b) <= _mp().ldexp(abs(a), -NOISE) else _bounded(a + b)


def _multiply(a: Value, b: Value) -> Value:
    exact = isinstance(a, Fraction) and isinstance(b, Fraction)
    return _bounded(a * b if exact else _inexact(a) * _inexact(b))


def _power(base: Value, exponent: Value) -> Value:
    if base == 0 and _real(exponent) <= 0:
        raise _NoValue
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if exponent.denominator == 1:
            if _bits(base) > 1 and (_bits(base) - 1) * abs(exponent) > MAX_BITS:
                raise _NoValue
            return base ** (exponent.numerator if _bits(base) > 1 else exponent.numerator % 2 + 2)
        if base < 0 and exponent.denominator % 2:  # the real root, as in school
            return (-1) ** (exponent.numerator % 2) * _power(-base, exponent)
    return _mp().power(_inexact(base), _inexact(exponent))


def _factorial(value: Value) -> Value:
    if not 0 <= _real(value) <= 3000:
        raise _NoValue
    if isinstance(value, Fraction) and value.denominator == 1:
        return Fraction(math.factorial(value.numerator))
    return _mp().factorial(_inexact(value))


def _binomial(top: Value, bottom: Value) -> Value:
    count = _integer(bottom)
    if not isinstance(top, Fraction) or not 0 <= count * _bits(top) <= MAX_BITS or count < 0:
        raise _NoValue
    falling = math.prod(top.numerator - step * top.denominator for step in range(count))
    return Fraction(falling, top.denominator**count * math.factorial(count))


def _floor(value: Value) -> Fraction:
    if isinstance(value, Fraction):
        return Fraction(math.floor(value))
    nearest = Fraction(int(_mp().nint(_real(value))))
    return nearest if _add(_real(value), -nearest) >= 0 else nearest - 1


def _call(name: str, args: list[Value]) -> Value:
    if name in _OF_INTEGERS:
        return reduce(lambda a, b: _bounded(Fraction(_OF_INTEGERS[name](_integer(a), _integer(b)))), args)
    if name not in _ELEMENTARY or len(args) != 1:
        raise _NoValue
    argument = _inexact(args[0])
    periodic = name in ("sin", "cos", "tan", "cot", "sec", "csc")
    if name != "ln" and abs(_mp().im(argument) if periodic else _mp().re(argument)) > RANGE / 2:
        raise _NoValue  # the result would be out of range, or too near its limit to tell from it
    result = getattr(_mp(), _ELEMENTARY[name])(argument)
    return Fraction(0) if _mp().mag(result) < -NOISE else result


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "+": lambda *terms: reduce(_add, terms),
    "*": lambda *factors: reduce(_multiply, factors),
    "neg": operator.neg,
    "inv": lambda value: 1 / value,
    "abs": abs,
    "^": _power,
    "root": lambda value, index: _power(value, 1 / index),
    "!": _factorial,
    "binom": _binomial,
    "floor": _floor,
    "ceil": lambda value: -_floor(-value),
}
