"""A loop, with what its text and its observed states tell about its variables."""

from dataclasses import dataclass
from functools import cached_property

from refold.runtime.provers.dafny.execution import Visit
from refold.runtime.provers.dafny.terms import (
    clauses,
    conjuncts,
    formals,
    freshened,
    operands,
    unfolded,
)
from refold.runtime.provers.dafny.values import Array, State
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

_DECLARED_TYPES = {"int": int, "nat": int, "bool": bool, "seq": tuple, "string": tuple, "array": Array}


def loops_of(member: Member) -> list[Node]:
    return [node for node in member.node.walk() if node.kind in ("while", "for") and node.one("block")]


def assignments(node: Node) -> list[tuple[Node, Node]]:
    """Each target or new variable below a node, with its value."""
    pairs: list[tuple[Node, Node]] = []
    for statement in node.walk():
        values = statement.one("values")
        if values and values.name == ":=":
            group = statement.one("targets")
            targets = group.children if group else statement.all("binder")
            pairs += zip(targets, operands(values), strict=False)
    return pairs


@dataclass
class Loop:
    program: Program
    member: Member
    node: Node
    visits: list[Visit]

    @cached_property
    def states(self) -> list[State]:
        return [state for visit in self.visits for state in visit]

    @cached_property
    def header(self) -> list[Node]:
        """The conjuncts of its guard, or the limits of a `for`."""
        parts = operands(self.node)[: 2 if self.node.kind == "for" else 1]
        return [part for node in parts for part in conjuncts(node)]

    @cached_property
    def types(self) -> dict[str, type]:
        """Of the variables in scope. With no run to look at, the declarations are all there is."""
        if self.states:
            return {name: type(value) for name, value in self.states[-1].items()}
        declared = formals(self.member) | formals(self.member, "results")
        types = {name: _DECLARED_TYPES.get(kind.partition("<")[0], object) for name, kind in declared.items()}
        return types | dict.fromkeys(self.starts, int)

    def variables(self, *kinds: type) -> list[str]:
        return [name for name, kind in self.types.items() if kind in kinds]

    @cached_property
    def changed(self) -> set[str]:
        """What the loop assigns. Dafny forgets all about these, and about every array if one is written."""
        targets = [
            target for group in self.node.walk() if group.kind == "targets" for target in group.children
        ]
        names = {target.name for target in targets if target.kind == "name"}
        calls = any(node.kind == "invoke" for node in self.node.walk()) and self.member.node.one("modifies")
        if calls or any(target.kind == "index" for target in targets):
            names |= {name for name, value in (self.states or [{}])[-1].items() if isinstance(value, Array)}
            names |= {name for clause in self.member.node.all("modifies") for name in clause.names()}
            names |= {target.children[0].name for target in targets if target.kind == "index"}
        return names | {binder.name for binder in self.node.all("binder")}

    @cached_property
    def starts(self) -> dict[str, str]:
        """The value that each counter was last given before the loop."""
        if self.node.kind == "for":
            return {self.node.children[0].name: self.header[0].text}
        stepped = {
            t.name for t, value in assignments(self.node) if value.name == "sum" and t.name in value.names()
        }
        guarded = {name for part in self.header for name in part.names()}
        earlier = (pair for pair in assignments(self.member.node) if pair[0].first < self.node.first)
        return {target.name: value.text for target, value in earlier if target.name in stepped & guarded}

    @cached_property
    def indices(self) -> list[str]:
        """The integer variables that steer a loop or pick an element, this loop's own first."""
        subscripts = [n for n in self.member.node.walk() if n.kind in ("index", "slice")]
        steering = [*self.header, *(part for node in subscripts for part in node.children[1:])]
        steering += [operands(loop)[0] for loop in loops_of(self.member)]
        named = {name for node in steering for name in node.names()} | {*self.starts}
        found = [name for name in self.variables(int) if name in named and name not in formals(self.member)]
        return sorted(found, key=lambda name: name not in self.changed)

    def length(self, name: str) -> str:
        return f"{name}.Length" if self.types.get(name) is Array else f"|{name}|"

    @cached_property
    def lengths(self) -> list[str]:
        return [self.length(name) for name in self.variables(tuple, Array, frozenset)]

    @cached_property
    def goals(self) -> list[Node]:
        """What must hold afterwards, with predicates both as they are and unfolded."""
        asserted = [operands(n)[0] for n in self.member.node.walk() if n.kind == "assert" and operands(n)]
        found = [*clauses(self.member, "ensures"), *(part for node in asserted for part in conjuncts(node))]
        for goal in list(found):
            bodies = (unfolded(self.program, node) for node in goal.walk() if node.kind == "call")
            found += [part for body in bodies if body and "::" in body.tokens for part in conjuncts(body)]
        variables = {*self.types, *self.changed}
        return [freshened(goal, variables) for goal in found]
