"""Proof steps for a lemma: calls that follow its functions' recursion, and facts about sequences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from random import Random

from refold.runtime.provers.dafny.evaluation import Evaluator
from refold.runtime.provers.dafny.execution import inputs
from refold.runtime.provers.dafny.terms import (
    arguments,
    bare,
    callee,
    clauses,
    definition,
    formals,
    negation,
    operand,
    parse,
    substitute,
)
from refold.runtime.verifiers.dafny.members import LEMMAS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

_MAX_INSTANCES = 4  # of one other lemma


@dataclass(frozen=True)
class Descent:
    """Smaller arguments, and when they are smaller."""

    conditions: tuple[str, ...]
    values: dict[str, str]


class Induction:
    def __init__(self, program: Program, lemma: Member) -> None:
        self._program, self._lemma = program, lemma
        self._types = formals(lemma)
        self._calls = [
            node for goal in clauses(lemma, "ensures") for node in goal.walk() if node.kind == "call"
        ]
        self._evaluator = Evaluator(program)
        self._states = list(inputs(self._evaluator, lemma, Random(0)))

    def descents(self) -> list[Descent]:
        """Those that the goal's functions make come first."""
        found = [*self._mirrored(), *self._structural()]
        return list({tuple(descent.values.items()): descent for descent in found}.values())

    def steps(self, descent: Descent) -> Iterator[str]:
        call = guarded_call(self._lemma, descent.values, descent.conditions)
        yield from [call] if call else []
        for fact in self._sequence_facts(descent):
            yield _guarded(descent.conditions, f"assert {fact};")

    def _mirrored(self) -> Iterator[Descent]:
        for call in self._calls:
            function = callee(self._program, call)
            body = definition(function)
            if function is None or body is None:
                continue
            given = arguments(call, function)
            for conditions, inner in _recursive_calls(body, function.simple, ()):
                pairs = zip(call.children[1:], inner.children[1:], strict=False)
                values = {old.name: substitute(new, given) for old, new in pairs if old.text in self._types}
                values = {name: value for name, value in values.items() if name != value}
                if values and inner.names() <= {*given, *self._program.declared}:
                    parsed = (parse(condition) for condition in conditions)
                    yield Descent(tuple(substitute(node, given) for node in parsed if node), values)

    def _structural(self) -> Iterator[Descent]:
        for name, kind in self._types.items():
            if kind in ("int", "nat"):
                yield Descent((f"{name} > 0",), {name: f"{name} - 1"})
            elif kind == "string" or kind.startswith("seq<"):
                yield from (
                    Descent((f"|{name}| > 0",), {name: name + cut}) for cut in ("[1..]", f"[..|{name}| - 1]")
                )

    def _sequence_facts(self, descent: Descent) -> Iterator[str]:
        """Dafny does not see that two sequences are equal until it is asked."""
        for whole in self._compounds():
            smaller = substitute(whole, descent.values)
            shorter = [f"{operand(whole.text)}[{cut}]" for cut in ("1..", f"..|{whole.text}| - 1")]
            facts = (f"{text} == {smaller}" for text in shorter)
            yield from (fact for fact in facts if self._always(descent.conditions, fact))

    def base_facts(self) -> Iterator[str]:
        for whole, name in product(self._compounds(), self._types):
            for other in dict.fromkeys(part.text for part in whole.children):
                conditions, fact = (f"|{name}| == 0",), f"{whole.text} == {other}"
                if name in whole.names() and self._always(conditions, fact):
                    yield _guarded(conditions, f"assert {fact};")

    def _compounds(self) -> list[Node]:
        found = (bare(argument) for call in self._calls for argument in call.children[1:])
        return list(
            {node.text: node for node in found if node.kind in ("binary", "slice", "update")}.values()
        )

    def _always(self, conditions: tuple[str, ...], fact: str) -> bool:
        premise, conclusion = parse(" && ".join(map(operand, conditions)) or "true"), parse(fact)
        if premise is None or conclusion is None:
            return False
        applies, claim = self._evaluator.compile(premise), self._evaluator.compile(conclusion)
        states = [state for state in self._states if self._evaluator.holds(applies, state)]
        return bool(states) and all(self._evaluator.holds(claim, state) for state in states)

    def matches(self) -> Iterator[str]:
        """For each parameter of a datatype: its cases, with the lemma at every part of the same type."""
        for name, kind in self._types.items():
            datatype = next(iter(self._program.declared.get(kind.partition("<")[0], [])), None)
            if datatype and datatype.kind == "datatype":
                cases = [self._case(name, datatype, *constructor) for constructor in _constructors(datatype)]
                yield f"match {name} {{ {' '.join(cases)} }}"

    def _case(self, name: str, datatype: Member, constructor: str, types: list[str]) -> str:
        fields = [f"{name}{position}'" for position in range(len(types))]
        smaller = [field for field, kind in zip(fields, types, strict=True) if kind == datatype.simple]
        calls = [guarded_call(self._lemma, {name: field}) or "" for field in smaller]
        return " ".join([f"case {constructor}({', '.join(fields)}) =>".replace("()", ""), *calls])

    def instances(self) -> Iterator[str]:
        """Calls to earlier lemmas about the same functions."""
        functions = {call.name for call in self._calls}
        for other in self._program.callables.values():
            if other is self._lemma:
                return
            if other.kind in LEMMAS and other.scope == self._lemma.scope and functions & {*other.node.tokens}:
                wanted = formals(other)
                options = [
                    [n for n, k in self._types.items() if _same_type(k, kind)] for kind in wanted.values()
                ]
                chosen = (names for names in islice(product(*options), 200) if len({*names}) == len(names))
                for names in islice(chosen, _MAX_INSTANCES):
                    call = guarded_call(other, dict(zip(wanted, names, strict=True)))
                    yield from [call] if call else []


def guarded_call(lemma: Member, values: dict[str, str], conditions: tuple[str, ...] = ()) -> str | None:
    """A call that is made only where the lemma's preconditions hold."""
    types = formals(lemma)
    if formals(lemma, "results"):
        return None
    natural = [f"{value} >= 0" for name, value in values.items() if types.get(name) == "nat"]
    required = [
        substitute(clause, values) for clause in clauses(lemma, "requires") if clause.names() & {*values}
    ]
    listed = ", ".join(values.get(name, name) for name in types)
    return _guarded((*conditions, *natural, *required), f"{lemma.simple}({listed});")


def _guarded(conditions: tuple[str, ...], statement: str) -> str:
    parts = [operand(text, "logic") for text in conditions]
    return f"if {' && '.join(dict.fromkeys(parts))} {{ {statement} }}" if parts else statement


def _same_type(first: str, second: str) -> bool:
    return re.sub(r"\bnat\b", "int", first) == re.sub(r"\bnat\b", "int", second)


def _recursive_calls(
    node: Node, name: str, conditions: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Node]]:
    if node.kind == "conditional" and len(node.children) == 3:
        guard, first, second = node.children
        yield from _recursive_calls(first, name, (*conditions, guard.text))
        yield from _recursive_calls(second, name, (*conditions, negation(guard)))
    elif node.kind == "call" and node.name == name:
        yield conditions, node
    else:
        for child in node.children:
            yield from _recursive_calls(child, name, conditions)


def _constructors(datatype: Member) -> Iterator[tuple[str, list[str]]]:
    """Each with the names of its fields' types."""
    parts = [part for part in datatype.node.parts() if isinstance(part, str) or part.kind == "parameters"]
    for before, part, after in zip(parts, parts[1:], [*parts[2:], ""], strict=False):
        if before in ("=", "|") and isinstance(part, str) and part != "|":
            fields = [] if isinstance(after, str) else after.all("formal")
            types = (next(node for node in field.walk() if node.kind == "type") for field in fields)
            yield part, [kind.tokens[0] for kind in types]


def measures(member: Member) -> list[str]:
    """Guesses at what a recursion makes smaller: first the room above an argument that grows."""
    types = formals(member)
    numbers = [name for name, kind in types.items() if kind in ("int", "nat")]
    sizes = [f"|{name}|" for name, kind in types.items() if kind.startswith(("seq<", "string", "set<"))]
    sizes += [f"{name}.Length" for name, kind in types.items() if kind.startswith(("array<", "array?<"))]
    calls = [node for node in member.node.walk() if node.kind == "call" and node.name == member.simple]
    passed = [pair for call in calls for pair in arguments(call, member).items() if pair[0] != pair[1]]
    grown = [name for name, value in passed if name in numbers and "+" in value]
    compared = [{side.text for side in n.children} for n in member.node.walk() if n.name == "relation"]
    gaps = [(limit, name) for name in grown for limit in [*sizes, *numbers] if limit != name]
    gaps.sort(key=lambda gap: not any({*gap} <= sides for sides in compared))
    shrunk = [name for name, _ in passed if name not in grown]
    total = [" + ".join(numbers)] if len(numbers) > 1 else []
    return list(dict.fromkeys([*(f"{limit} - {name}" for limit, name in gaps), *shrunk, *total]))
