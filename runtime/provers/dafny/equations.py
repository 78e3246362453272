"""Equations between a loop's numbers and the functions of its goals, found by linear algebra."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, islice, product
from math import gcd, prod

from refold.runtime.provers.dafny.evaluation import Evaluator
from refold.runtime.provers.dafny.loops import Loop
from refold.runtime.provers.dafny.terms import callee, definition, parse
from refold.runtime.provers.dafny.values import State, Undefined, Unknown
from refold.runtime.verifiers.dafny.tree import Node

Monomial = tuple[str, ...]
_MAX_NUMBERS = 8
_MAX_TERMS = 6
_MAX_COEFFICIENT = 12
_MAX_APPLICATIONS = 120  # of one function


def polynomials(evaluator: Evaluator, loop: Loop, states: Sequence[State]) -> Iterator[str]:
    """A monomial that earlier ones add up to in every state gives an equation."""
    names = sorted([*loop.variables(int), *loop.lengths], key=lambda name: _rank(loop, name))
    columns = {name: column for name in names[-_MAX_NUMBERS:] if (column := _column(evaluator, name, states))}
    degrees = range(4 if len(columns) <= 3 else 3)
    monomials = [
        monomial for degree in degrees for monomial in combinations_with_replacement(columns, degree)
    ]
    basis: list[tuple[int, list[int]]] = []
    solved: list[Monomial] = []
    for position, monomial in enumerate(monomials):
        if any(all(monomial.count(x) >= known.count(x) for x in known) for known in solved):
            continue
        # The values in each state, and then which monomials the row is made of.
        row = [prod(columns[name][n] for name in monomial) for n in range(len(states))]
        row = _reduced(row + [int(n == position) for n in range(len(monomials))], basis)
        pivot = next(n for n, entry in enumerate(row) if entry)
        if pivot < len(states):
            basis.append((pivot, row))
            continue
        solved.append(monomial)
        terms = [(factor, term) for factor, term in zip(row[len(states) :], monomials, strict=True) if factor]
        if len(terms) <= _MAX_TERMS and all(abs(factor) <= _MAX_COEFFICIENT for factor, _ in terms):
            sign = 1 if terms[-1][0] > 0 else -1
            yield f"{_sum(terms, sign)} == {_sum(terms, -sign)}"


def _rank(loop: Loop, name: str) -> tuple[bool, bool]:
    """Constants come first and results last, so that results are put in terms of the rest."""
    return name.strip("|") in loop.changed, name not in loop.indices


def _reduced(row: list[int], basis: list[tuple[int, list[int]]]) -> list[int]:
    for pivot, other in basis:
        if row[pivot]:
            ours, theirs = other[pivot], row[pivot]
            row = [a * ours - b * theirs for a, b in zip(row, other, strict=True)]
            divisor = gcd(*row)
            row = [entry // divisor for entry in row]
    return row


def _sum(terms: list[tuple[int, Monomial]], sign: int) -> str:
    factors = [([] if factor == sign and term else [str(abs(factor))]) + list(term) for factor, term in terms]
    chosen = [
        " * ".join(parts) for parts, (factor, _) in zip(factors, terms, strict=True) if factor * sign > 0
    ]
    return " + ".join(reversed(chosen)) or "0"


def _column(evaluator: Evaluator, text: str, states: Sequence[State]) -> list[int] | None:
    node = parse(text)
    try:
        closure = evaluator.compile(node) if node else None
        return [evaluator.value(closure, state) for state in states] if closure else None
    except (Undefined, Unknown):
        return None


def applications(evaluator: Evaluator, loop: Loop, states: Sequence[State]) -> Iterator[str]:
    """A variable is a goal's function at the present index, or makes up the whole with what is left."""
    changed = [name for name in loop.types if name in loop.changed]
    calls = {n.text: n for goal in loop.goals for n in goal.walk() if definition(callee(loop.program, n))}
    for whole, call in calls.items():
        for part in islice(_variants(loop, call), _MAX_APPLICATIONS):
            if _column(evaluator, part, states[:4]):
                yield from (f"{part} == {whole}", part)
                for name in changed:
                    yield f"{name} == {part}"
                    yield from (f"{name} {sign} {part} == {whole}" for sign in "+*")
                    yield from [f"{part} + {name} == {whole}"] if loop.types[name] is tuple else []


def _variants(loop: Loop, call: Node) -> Iterator[str]:
    """Those with the fewest arguments changed come first."""
    numbers = [name for name in loop.variables(int) if name in loop.changed or name in loop.indices][:5]
    choices = []
    for argument in call.children[1:]:
        whole = argument.children[0].text if argument.kind == "slice" else argument.text
        if argument.kind == "slice" or loop.types.get(whole) is tuple:
            others = [f"{whole}[{cut}]" for i in loop.indices for cut in (f"..{i}", f"{i}..")]
            others += [name for name in loop.variables(tuple) if name in loop.changed]
        elif loop.types.get(whole, int) is int:
            others = numbers + [f"{i} {shift}" for i in loop.indices for shift in ("+ 1", "- 1")]
            others += [f"{whole} - {i}" for i in loop.indices]
        else:
            others = []
        choices.append(list(enumerate([argument.text, *others])))
    combinations = islice(product(*choices), 20 * _MAX_APPLICATIONS)
    for chosen in sorted(combinations, key=lambda chosen: sum(min(n, len(numbers) + 1) for n, _ in chosen)):
        yield f"{call.name}({', '.join(text for _, text in chosen)})"
