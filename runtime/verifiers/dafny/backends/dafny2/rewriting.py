"""The edits that put Dafny 2.3's missing checks into one member."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from refold.runtime.verifiers.dafny.backends.dafny2.mistyping import may_be_mistyped, relies_on
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.guards.hardening import Rewriting, calls, put
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.written import Types, returns_any_scalar

_MAX_COPY = 100_000  # characters; copies within copies would double at each level


class Rewriting2(Rewriting):
    def __init__(self, member: Member, types: Types, stem: str, cells: Callable[[], str]) -> None:
        """`cells` declares Checked.dfy in the member's module, and gives the suffix of its names."""
        super().__init__(member, types, stem)
        self._cells = cells
        self._initialised = _end_of_initialisation(member)

    def edits(self, node: Node, *, relied_on: bool = False) -> Iterator[Edit]:
        if node.kind in ("attribute", "type"):
            return
        if relied_on and self._types.file.may_be_subsets and may_be_mistyped(node, self._types):
            yield from self._checked(node)
        elif node.kind == "definition" and node.children:
            yield from self._result(node.children[0])
        elif node.kind == "binary" and node.name in ("logic", "implication"):
            yield from self._connective(node)
        elif node.kind == "binary" and node.name == "relation":
            yield from self._chain(node)
        elif node.kind == "assign" and node.start < self._initialised:
            yield from self._initialisation(node)
        elif unbounded := self._unbounded(node):
            yield from self._comprehension(node, unbounded)
        else:
            yield from super().edits(node, relied_on=relied_on)

    def _inside(self, node: Node, *, relied_on: bool) -> Iterator[Edit]:
        for child in node.children:
            yield from self.edits(child, relied_on=relies_on(node, child, relied_on=relied_on))

    def _rendered(self, node: Node, edits: Iterable[Edit]) -> str:
        return super()._rendered(node, (*edits, *untyped_patterns(node)))

    def _checked(self, node: Node) -> Iterator[Edit]:
        """The result has the very type that was checked, whichever Dafny infers."""
        suffix = self._cells()
        cell = f"cell{suffix}_{node.first}_{node.last}"
        yield put(node.start, f" (var {cell}: Checked{suffix} := Cell{suffix}(")
        yield from self.edits(node)
        yield put(node.end, f"); {cell}.value)")

    def _initialisation(self, node: Node) -> Iterator[Edit]:
        """Before `new;`, no cell may hold `this`. So each part of `f := {this} + s` is tried as `f`."""
        targets, values = (part.children for part in node.all("targets", "values"))
        pairs = zip(targets, values, strict=False)
        unions = {value: target for target, value in pairs if len(_united(value)) > 1}
        unions = {value: target for value, target in unions.items() if may_be_mistyped(value, self._types)}
        for value, target in unions.items():
            for part in _united(value):
                tried = self._rendered(part, self.edits(part, relied_on=True))
                yield put(node.start, f"if * {{ {target.text} := {tried}; assume false; }} ")
        for part in (*targets, *values):
            yield from self.edits(part, relied_on=part not in unions and part not in self._assigned)

    def _result(self, node: Node) -> Iterator[Edit]:
        """Dafny checks each branch of a function against the type of the result."""
        if node.kind == "conditional":
            branches = set(node.children[-2:])
        elif node.kind == "cases":
            branches = set(node.all("case"))
        elif node.kind in ("case", "let") or node.is_bracket:
            branches = {node.children[-1]}
        else:
            yield from self.edits(node, relied_on=not returns_any_scalar(self._member))
            return
        for child in node.children:
            relied_on = node.kind != "conditional"
            yield from self._result(child) if child in branches else self.edits(child, relied_on=relied_on)

    def _connective(self, node: Node) -> Iterator[Edit]:
        """In `a && b ==> F()`, 2.3 lets `F` be called whenever `b` holds. It reads `!(!(a && b))` whole."""
        guards = _compound_guards(node)
        opening, closing = Counter(first for first, _ in guards), {last for _, last in guards}
        for index, operand in enumerate(node.children):
            yield from [put(operand.start, " !(!(")] * opening[index]
            yield from self.edits(operand)
            yield from [put(operand.end, "))")] * (index in closing)

    def _chain(self, node: Node) -> Iterator[Edit]:
        """`a < b < c < F()` is a conjunction too, and is cut before each late call."""
        cuts = {index - 1 for index, operand in enumerate(node.children) if index > 2 and calls(operand)}
        disjoint = "!" in node.parts()  # `a !! b !! c` holds `c` against all before it
        if cuts:
            yield put(node.start, " (" + "!(!(" * len(cuts))
        copies = []
        for index, operand in enumerate(node.children):
            edits = list(self.edits(operand))
            yield from edits
            copies += [f"({self._rendered(operand, edits)})"] if cuts else []
            if index in cuts:
                copy = " + ".join(copies) if disjoint else copies[-1]
                yield put(operand.end, f")) && {copy if len(copy) < _MAX_COPY else 'too long'}")
        if cuts:
            yield put(node.end, ")")

    def _unbounded(self, node: Node) -> list[str]:
        """The variables of a comprehension that may range over objects. Dafny refuses them in a function."""
        if node.kind != "quantifier" or node.name in ("forall", "exists"):
            return []
        if self._member.kind in FUNCTIONS or not self._types.file.may_be_references:
            return []
        bounds = _conjuncts(_range(node))
        binders = (binder for binder in node.all("binder") if not self._types.is_scalar(binder))
        return [each.name for each in binders if not any(self._bounds(b, each.name) for b in bounds)]

    def _bounds(self, condition: Node, name: str) -> bool:
        if condition.kind != "binary" or condition.name != "relation":
            return False
        operands, own = condition.children, [part for part in condition.parts() if isinstance(part, str)]
        if own == ["in"]:
            return operands[0].tokens == [name]
        ordered = {*own} <= {"<", "<=", ">", ">="} and any(map(self._types.is_scalar, operands))
        return ordered and any(operand.tokens == [name] for operand in operands)

    def _comprehension(self, node: Node, unbounded: list[str]) -> Iterator[Edit]:
        """2.3 puts objects that are yet to be made in `set c: C | P(c)`, and then assumes that they exist."""
        allocated = " && ".join(f"allocated({name})" for name in unbounded)
        condition = _range(node)
        if condition is None:
            yield put(node.all("binder", "attribute")[-1].end, f" | {allocated}")
        for child in node.children:
            yield from [put(child.start, f" {allocated} && (")] * (child is condition)
            yield from self.edits(child, relied_on=child is not condition)
            yield from [put(child.end, ")")] * (child is condition)


def untyped_patterns(node: Node) -> Iterator[Edit]:
    """2.3 takes the type in `case Some(n: nat)` on trust. Without it, `n` has the type of the value."""
    matches = (part for part in node.walk() if part.kind in ("match", "cases"))
    for case in (case for match in matches for case in match.all("case")):
        typed = (binder for binder in case.all("binder") if binder.children)
        yield from ((node.source.end(binder.first), binder.end, "") for binder in typed)


def _compound_guards(node: Node) -> list[tuple[int, int]]:
    """The first and last operand of each condition that has parts and guards a call."""
    operands = node.children
    if node.name == "logic":
        guards = [(0, index) for index, following in enumerate(operands[1:]) if calls(following)]
    else:
        order = list(range(len(operands)))[:: -1 if "<==" in node.parts() else 1]
        last_call = max((place for place, index in enumerate(order) if calls(operands[index])), default=0)
        guards = [(index, index) for index in order[:last_call]]
    return [(first, last) for first, last in guards if first < last or _is_compound(operands[first])]


def _is_compound(node: Node) -> bool:
    node = node.unbracketed
    chained = node.name == "relation" and len(node.children) > 2
    return node.kind == "binary" and (chained or node.name in ("logic", "implication"))


def _end_of_initialisation(member: Member) -> int:
    if member.kind != "constructor" or member.body is None:
        return 0
    division = member.body.one("new")
    return division.start if division else member.end


def _united(node: Node) -> list[Node]:
    """The operands of `a + b + c`."""
    node = node.unbracketed
    if node.kind != "binary" or node.name != "sum" or "-" in node.parts():
        return [node]
    return [part for child in node.children for part in _united(child)]


def _range(comprehension: Node) -> Node | None:
    tokens = comprehension.source.tokens
    return next((child for child in comprehension.children if tokens[child.first - 1] == "|"), None)


def _conjuncts(condition: Node | None) -> list[Node]:
    if condition is None:
        return []
    condition = condition.unbracketed
    if condition.kind == "binary" and "&&" in condition.parts() and condition.name == "logic":
        return [part for child in condition.children for part in _conjuncts(child)]
    return [condition]
