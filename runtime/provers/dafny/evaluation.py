"""Dafny expressions as Python closures, so that a guess can be tested before a call is spent on it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn

from refold.runtime.provers.dafny.terms import (
    bare,
    callee,
    clauses,
    conjuncts,
    definition,
    formals,
    operands,
    operators,
)
from refold.runtime.provers.dafny.values import (
    OPERATORS,
    Array,
    Multiset,
    State,
    Undefined,
    Unknown,
    Value,
    has_type,
)
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

Closure = Callable[[State], Value]
FAULTS = (Undefined, TypeError, ValueError, LookupError, ArithmeticError, AttributeError)
STEPS = 3000  # for one evaluation or run. Steps and not seconds, so that a proposal is reproducible.
_MAX_CALL_DEPTH = 30
_IN_OLD = "old()"
_UNBOUNDED = range(-9, 14)  # stands for all integers


def _unknown(_: State) -> NoReturn:
    raise Unknown


def _items(value: Value, state: State) -> Value:
    if not isinstance(value, Array):
        return value
    return value.before if _IN_OLD in state else value.items


class Evaluator:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.spent = 0
        self._limit = STEPS
        self._depth = 0
        self._functions: dict[Member, tuple[dict[str, str], list[Closure], Closure]] = {}

    def refuel(self) -> None:
        self._limit, self._depth = self.spent + STEPS, 0

    def step(self) -> None:
        self.spent += 1
        if self.spent > self._limit:
            raise Unknown

    def value(self, closure: Closure, state: State) -> Value:
        """Raises Undefined or Unknown, and nothing else."""
        self.refuel()
        self.step()
        try:
            return closure(state)
        except FAULTS:
            raise Undefined from None
        except RecursionError:
            raise Unknown from None

    def holds(self, closure: Closure, state: State) -> bool | None:
        """None if that cannot be told. What is ill-formed does not hold."""
        try:
            return self.value(closure, state) is True
        except Undefined:
            return False
        except Unknown:
            return None

    def compile(self, node: Node) -> Closure:
        node = bare(node)
        builder: Callable[[Node], Closure] | None = getattr(self, f"_{node.kind}", None)
        return builder(node) if builder else _unknown

    def _all(self, nodes: Iterable[Node]) -> list[Closure]:
        return [self.compile(node) for node in nodes]

    def _name(self, node: Node) -> Closure:
        name = node.name
        constant = next(
            (m.node.children for m in self.program.declared.get(name, []) if m.kind == "const"), []
        )
        literal = next((self._literal(part) for part in constant if part.kind == "literal"), None)
        if literal:
            return lambda state: state[name] if name in state else literal(state)
        return lambda state: state[name]

    def _literal(self, node: Node) -> Closure:
        text = node.name
        value: Value = {"true": True, "false": False}.get(text)
        if text.isdigit() and len(text) < 30:
            value = int(text)
        elif text[0] in "'\"" and "\\" not in text:
            value = text[1] if text[0] == "'" else tuple(text[1:-1])
        elif value is None and text != "null":
            return _unknown
        return lambda _: value

    def _unary(self, node: Node) -> Closure:
        inner = self.compile(node.children[0])
        return (lambda state: not inner(state)) if node.name == "!" else (lambda state: -inner(state))

    def _size(self, node: Node) -> Closure:
        inner = self.compile(node.children[0])
        return lambda state: len(inner(state))

    def _select(self, node: Node) -> Closure:
        inner = self.compile(node.children[0])
        return (lambda state: len(inner(state).items)) if node.name == "Length" else _unknown

    def _cast(self, node: Node) -> Closure:
        inner = self.compile(node.children[0])
        if node.tokens[-1] not in ("int", "nat"):
            return _unknown
        return lambda state: ord(value) if isinstance(value := inner(state), str) else value

    def _display(self, node: Node) -> Closure:
        parts = self._all(node.children)
        build = {"[": tuple, "{": frozenset, "multiset": Multiset}.get(node.name)
        return (lambda state: build([part(state) for part in parts])) if build else _unknown

    def _conditional(self, node: Node) -> Closure:
        if len(node.children) != 3:
            return _unknown
        guard, first, second = self._all(node.children)
        return lambda state: first(state) if guard(state) else second(state)

    def _let(self, node: Node) -> Closure:
        names = [binder.name for binder in node.all("binder")]
        *values, body = self._all(operands(node))
        if len(names) != len(values) or ":=" not in node.parts():
            return _unknown
        return lambda state: body(
            state | {name: value(state) for name, value in zip(names, values, strict=True)}
        )

    def _binary(self, node: Node) -> Closure:
        symbols, parts = operators(node), self._all(node.children)
        if symbols[0] == "&&":
            return lambda state: all(part(state) for part in parts)
        if symbols[0] == "||":
            return lambda state: any(part(state) for part in parts)
        if node.name == "implication":
            *premises, conclusion = parts if symbols[0] == "==>" else parts[::-1]
            return lambda state: not all(premise(state) for premise in premises) or conclusion(state)
        if not all(symbol in OPERATORS for symbol in symbols):
            return _unknown
        first, rest = (
            parts[0],
            [(OPERATORS[symbol], part) for symbol, part in zip(symbols, parts[1:], strict=True)],
        )

        def chain(state: State) -> bool:
            left = first(state)
            for compare, part in rest:
                right = part(state)
                if not compare(left, right):
                    return False
                left = right
            return True

        def fold(state: State) -> Value:
            total = first(state)
            for apply, part in rest:
                total = apply(total, part(state))
            return total

        return chain if node.name == "relation" else fold

    def _index(self, node: Node) -> Closure:
        if len(node.children) != 2:
            return _unknown
        whole, position = self._all(node.children)

        def index(state: State) -> Value:
            items, at = _items(whole(state), state), position(state)
            if not isinstance(items, Multiset) and at < 0:
                raise Undefined
            return items[at]

        return index

    def _update(self, node: Node) -> Closure:
        if len(node.children) != 3 or "[" not in node.parts():
            return _unknown
        whole, position, item = self._all(node.children)

        def update(state: State) -> Value:
            items, at = whole(state), position(state)
            if not 0 <= at < len(items):
                raise Undefined
            return (*items[:at], item(state), *items[at + 1 :])

        return update

    def _slice(self, node: Node) -> Closure:
        whole, *ends = self._all(node.children)
        low = ends[0] if node.source.tokens[node.children[0].last + 1] != ".." else None
        high = ends[-1] if node.tokens[-2] != ".." else None

        def cut(state: State) -> Value:
            items = _items(whole(state), state)
            start, end = low(state) if low else 0, high(state) if high else len(items)
            if not 0 <= start <= end <= len(items):
                raise Undefined
            return tuple(items[start:end])

        return cut

    def _call(self, node: Node) -> Closure:
        parts, member = self._all(node.children[1:]), callee(self.program, node)
        if node.name == "old":
            return lambda state: parts[0](state | {_IN_OLD: True})
        if node.name == "multiset":
            return lambda state: Multiset(iter(parts[0](state)))
        if node.name == "fresh":
            return lambda state: parts[0](state).before is None
        if member is None or definition(member) is None:
            return _unknown
        return lambda state: self._apply(member, [part(state) for part in parts], state)

    def _apply(self, member: Member, values: list[Value], caller: State) -> Value:
        if member not in self._functions and (node := definition(member)):
            self._functions[member] = (
                formals(member),
                self._all(clauses(member, "requires")),
                self.compile(node),
            )
        types, preconditions, body = self._functions[member]
        state = dict(zip(types, values, strict=True)) | ({_IN_OLD: True} if _IN_OLD in caller else {})
        self.step()
        self._depth += 1
        if self._depth > _MAX_CALL_DEPTH:
            raise Unknown
        if not (all(map(has_type, values, types.values())) and all(met(state) for met in preconditions)):
            raise Undefined
        result = body(state)
        self._depth -= 1
        return result

    def _quantifier(self, node: Node) -> Closure:
        parts, binders = operands(node), node.all("binder")
        if node.name not in ("forall", "exists", "set") or "<" in node.parts() or not parts:
            return _unknown
        limits = _limits(node)
        domains = [
            (b.name, self._domain(b, limits, {x.name for x in binders[n:]})) for n, b in enumerate(binders)
        ]
        *ranges, body = self._all(parts)
        if "::" not in node.parts():
            ranges, body = [*ranges, body], self._name(binders[0])

        def instances(state: State, depth: int = 0) -> Iterator[Value]:
            name, domain = domains[depth]
            for value in domain(state):
                state[name] = value
                self.step()
                if depth + 1 < len(domains):
                    yield from instances(state, depth + 1)
                elif all(within(state) for within in ranges):
                    yield body(state)

        combine = {"forall": all, "exists": any, "set": frozenset}[node.name]
        return lambda state: combine(instances(dict(state)))  # type: ignore[operator]

    def _domain(self, binder: Node, limits: list[Node], unbound: set[str]) -> Closure:
        """Values that include all those of a bound variable that its range admits."""
        lows: list[Closure] = []
        highs: list[Closure] = []
        for limit in limits:
            symbols, texts = set(operators(limit)), [child.text for child in limit.children]
            if binder.name not in texts:
                continue
            at = texts.index(binder.name)
            before, after = (
                self._all(part for part in side if not part.names() & unbound)
                for side in (limit.children[:at], limit.children[at + 1 :])
            )
            if symbols == {"in"} and after:
                return lambda state, whole=after[0]: sorted(set(whole(state)))  # type: ignore[misc]
            if symbols <= {"<", "<="} or symbols <= {">", ">="}:
                lows += before if symbols <= {"<", "<="} else after
                highs += after if symbols <= {"<", "<="} else before
        least = 0 if binder.tokens[-1] == "nat" else _UNBOUNDED.start
        return lambda state: range(
            max([low(state) for low in lows] + [least] * (not lows or least == 0)),
            min([high(state) + 1 for high in highs], default=_UNBOUNDED.stop),
        )


def _limits(quantifier: Node) -> list[Node]:
    """The comparisons that must hold for an instance to matter."""
    *ranges, body = operands(quantifier)
    body = bare(body)
    if quantifier.name == "exists" or "::" not in quantifier.parts():
        ranges.append(body)
    elif quantifier.name == "forall" and body.name == "implication" and operators(body)[0] == "==>":
        ranges += body.children[:-1]
    return [part for node in ranges for part in conjuncts(node) if part.name == "relation"]
