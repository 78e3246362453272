"""Running a method on small random inputs, to see the states that reach its loops."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from refold.runtime.provers.dafny.evaluation import FAULTS, Closure, Evaluator
from refold.runtime.provers.dafny.terms import callee, clauses, formals, operands
from refold.runtime.provers.dafny.values import (
    MAX_LENGTH,
    Array,
    State,
    Undefined,
    Unknown,
    Value,
    has_type,
    random_value,
    snapshot,
)
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.tree import Node

Visit = list[State]  # the states at a loop's head, from its entry to its exit
RUNS = 70
_DRAWS = 2500
_MAX_ITERATIONS = 40
_SILENT = ("assert", "calc", "print", "reveal", "hide", "label", "expect")


class _Jump(Exception):
    def __init__(self, keyword: str) -> None:
        self.keyword = keyword


def inputs(evaluator: Evaluator, member: Member, rng: Random) -> Iterator[State]:
    """Arguments that meet the preconditions, as far as those can be evaluated."""
    preconditions = [evaluator.compile(clause) for clause in clauses(member, "requires")]
    types, found = formals(member), 0
    with suppress(Unknown):
        for _ in range(_DRAWS):
            size = rng.choice((1, 2, 3, 5, 7, 7, 12))
            state = {name: random_value(kind, rng, size) for name, kind in types.items()}
            if all(evaluator.holds(precondition, state) is not False for precondition in preconditions):
                yield state
                found += 1
                if found == RUNS:
                    return


def observe(evaluator: Evaluator, member: Member, rng: Random) -> dict[Node, list[Visit]]:
    """Every visit to each loop of a member. A run that cannot go on keeps what it saw."""
    machine = _Machine(evaluator, rng)
    for state in inputs(evaluator, member, rng):
        evaluator.refuel()
        with suppress(Unknown, RecursionError, *FAULTS):
            machine.call(member, state)
    return machine.visits


class _Machine:
    def __init__(self, evaluator: Evaluator, rng: Random) -> None:
        self.visits: dict[Node, list[Visit]] = defaultdict(list)
        self._evaluator = evaluator
        self._rng = rng
        self._closures: dict[Node, Closure] = {}
        self._results: list[list[str]] = []  # of each call in progress

    def call(self, member: Member, state: State) -> list[Value]:
        if member.body is None:
            raise Unknown
        results = list(formals(member, "results"))
        self._results.append(results)
        try:
            with suppress(_Jump):
                self._run(member.body, state)
        finally:
            self._results.pop()
        return [state[name] for name in results]

    def _value(self, node: Node, state: State) -> Value:
        if node not in self._closures:
            self._closures[node] = self._evaluator.compile(node)
        return self._closures[node](state)

    def _run(self, node: Node, state: State) -> None:
        self._evaluator.step()
        if node.kind == "block":
            self._block(node, state)
        elif node.kind in ("var", "assign"):
            self._assign(node, state)
        elif node.kind == "if":
            self._if(node, state)
        elif node.kind in ("while", "for"):
            self._loop(node, state)
        elif node.kind == "invoke":
            self._values(node.children[:1], state)
        elif node.kind == "return":
            state.update(zip(self._results[-1], self._values(operands(node), state), strict=False))
            raise _Jump("return")
        elif node.kind in ("break", "continue") and len(node.tokens) == 2:
            raise _Jump(node.kind)
        elif node.kind == "assume":
            if not self._value(operands(node)[0], state):
                raise Undefined
        elif node.kind not in _SILENT and not node.one("ensures"):
            raise Unknown

    def _block(self, block: Node, state: State) -> None:
        declared = [binder.name for statement in block.all("var") for binder in statement.all("binder")]
        hidden = {name: state[name] for name in declared if name in state}
        try:
            for statement in block.children:
                self._run(statement, state)
        finally:
            for name in declared:
                state.pop(name, None)
            state.update(hidden)

    def _if(self, node: Node, state: State) -> None:
        if cases := node.all("case"):
            enabled = [case for case in cases if self._value(case.children[0], state)]
            self._run(self._rng.choice(enabled).children[-1], state)
            return
        guard = node.children[0]
        taken = self._rng.random() < 0.5 if guard.kind == "block" else self._value(guard, state)
        if branch := node.one("block" if taken else "else"):
            self._run(branch if taken else branch.children[-1], state)

    def _loop(self, loop: Node, state: State) -> None:
        body, (first, *rest) = loop.one("block"), operands(loop)
        counter, last, stride = "", 0, -1 if "downto" in loop.parts() else 1
        if loop.kind == "for":
            counter = loop.children[0].name
            state[counter], last = self._value(first, state), self._value(rest[0], state)
        visit: Visit = []
        if len(self._results) == 1:
            self.visits[loop].append(visit)
        while body and len(visit) < _MAX_ITERATIONS:
            visit.append(snapshot(state))
            if not (state[counter] != last if counter else self._value(first, state)):
                break
            if not self._iterate(body, state, counter, stride):
                break
        else:
            raise Unknown
        state.pop(counter, None)

    def _iterate(self, body: Node, state: State, counter: str, stride: int) -> bool:
        """Run the body once, and say whether the loop goes on. `downto` steps before its body."""
        if counter and stride < 0:
            state[counter] -= 1
        try:
            self._run(body, state)
        except _Jump as jump:
            if jump.keyword == "return":
                raise
            if jump.keyword == "break":
                return False
        if counter and stride > 0:
            state[counter] += 1
        return True

    def _assign(self, node: Node, state: State) -> None:
        targets = node.all("binder") or [target for group in node.all("targets") for target in group.children]
        right = node.one("values")
        if right is None:
            return
        if right.name != ":=":
            self._choose(targets[0].name, operands(right)[0], state)
            return
        places = [self._place(target, state) for target in targets]
        for (container, key), value in zip(places, self._values(operands(right), state), strict=True):
            container[key] = value

    def _choose(self, name: str, condition: Node, state: State) -> None:
        for state[name] in self._rng.sample(range(-12, 14), 26):
            if self._value(condition, state):
                return
        raise Unknown

    def _place(self, target: Node, state: State) -> tuple[Value, Value]:
        if target.kind in ("name", "binder"):
            return state, target.name
        self._value(target, state)  # it must exist
        return self._value(target.children[0], state).items, self._value(target.children[1], state)

    def _values(self, nodes: list[Node], state: State) -> list[Value]:
        method = callee(self._evaluator.program, nodes[0]) if nodes else None
        if method and method.is_lemma:
            return []
        if method and method.kind == "method":
            types = formals(method)
            values = [self._value(argument, state) for argument in nodes[0].children[1:]]
            if not all(map(has_type, values, types.values())):
                raise Undefined
            return self.call(method, dict(zip(types, values, strict=True)))
        return [self._allocate(n, state) if n.kind == "allocation" else self._value(n, state) for n in nodes]

    def _allocate(self, node: Node, state: State) -> Array:
        element, (length, *initial) = node.one("type"), operands(node)
        count = self._value(length, state)
        if "[" not in node.parts() or count > MAX_LENGTH:
            raise Unknown
        if initial and initial[0].kind == "lambda":
            index, item = initial[0].children[0].name, initial[0].children[-1]
            return Array([self._value(item, state | {index: n}) for n in range(count)], None)
        if initial:
            raise Unknown
        kind = "".join(element.tokens) if element else "int"
        return Array([random_value(kind, self._rng, 5) for _ in range(count)], None)
