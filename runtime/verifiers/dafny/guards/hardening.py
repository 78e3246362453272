"""The text of a second run, which has the checks that Dafny omits in the first."""

import re
from collections.abc import Iterable, Iterator

from refold.runtime.verifiers.dafny.edits import Edit, Edited
from refold.runtime.verifiers.dafny.guards.bugs import bugs_of
from refold.runtime.verifiers.dafny.guards.self_calls import named_result
from refold.runtime.verifiers.dafny.members import LEMMAS, METHODS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.written import FileTypes, Types, is_scalar_type

_ARITHMETIC = ("literal", "unary", "binary", "parentheses")
_TOTAL = (*_ARITHMETIC, "name", "select", "index", "size")


class Hardening:
    """The edits for some members of a program, and for all that they rest on."""

    def __init__(self, program: Program, members: Iterable[Member], version: str, *, is_lone: bool) -> None:
        self._program = program
        self._types = FileTypes(program, is_lone=is_lone)
        longest = max(re.findall(r"_refold_*", program.source.text), key=len, default=None)
        self._stem = f"{longest}_" if longest else "_refold"  # no name of the program has it
        self._edits: dict[Member, list[Edit]] = {}
        own = set(members)
        reached = program.reach(own)
        for member in program.members:
            if member in reached or program.has_implicit_uses:
                edits = list(self._rewriting(member).edits(member.node))
                if member in own and "self-call" in bugs_of(version):
                    edits += named_result(member, f"result{self._stem}")
                if edits:
                    self._edits[member] = edits

    def _rewriting(self, member: Member) -> "Rewriting":
        return Rewriting(member, Types(self._types, member), self._stem)

    @property
    def members(self) -> set[Member]:
        """Those that it changes."""
        return set(self._edits)

    @property
    def is_needed(self) -> bool:
        return bool(self._edits)

    def edits(self) -> Iterator[Edit]:
        for edits in self._edits.values():
            yield from edits

    def in_the_users_terms(self, message: str) -> str:
        return message


class Rewriting:
    """The edits for one member."""

    def __init__(self, member: Member, types: Types, stem: str) -> None:
        self._member = member
        self._types = types
        self._stem = stem
        targets = (node for node in member.node.walk() if node.kind == "targets")
        self._assigned = {target for node in targets for target in node.children}

    def edits(self, node: Node, *, relied_on: bool = False) -> Iterator[Edit]:
        """In the order of the text, so that brackets at one offset nest.

        `relied_on` says whether Dafny takes the node's value to be in its type, which matters only to 2.3.
        """
        if node.kind in ("attribute", "type"):
            return
        if self._may_count_unchecked(node):
            yield from self._count(node)
        elif node.kind in ("if", "case") and self._may_bind_nothing(node):
            yield from self._binding_guard(node)
        else:
            yield from self._inside(node, relied_on=relied_on)

    def _inside(self, node: Node, *, relied_on: bool) -> Iterator[Edit]:
        for child in node.children:
            yield from self.edits(child)

    def _rendered(self, node: Node, edits: Iterable[Edit]) -> str:
        shifted = ((start - node.start, end - node.start, text) for start, end, text in edits)
        return Edited(node.source.text[node.start : node.end], shifted).text

    def _may_count_unchecked(self, node: Node) -> bool:
        if node.kind != "index" or len(node.children) != 2 or node in self._assigned:
            return False
        container, element = node.children
        is_other = re.match(r"(seq|array\??|i?map)<", self._types.declared(container))
        return self._types.file.may_be_multisets and not (is_other or self._needs_no_check(element))

    def _needs_no_check(self, element: Node) -> bool:
        """It brings the solver no claim. Under a `reads` clause, it must also leave the heap alone."""
        parts = list(element.walk())
        if not all(part.kind in _TOTAL and not self._types.may_be_contradictory(part) for part in parts):
            return False
        nodes = list(self._member.node.walk())
        is_framed = self._member.kind not in (*METHODS, *LEMMAS) or any(at.kind == "lambda" for at in nodes)
        local = {node.name for node in nodes if node.kind == "binder"} - self._types.file.fields
        return not (is_framed and self._types.file.may_be_references) or all(
            part.name in local if part.kind == "name" else part.kind in _ARITHMETIC for part in parts
        )

    def _count(self, node: Node) -> Iterator[Edit]:
        """Dafny does not check the `e` in a multiset's `m[e]`, but it does check a variable's value."""
        container, element = node.children
        name = f"element{self._stem}_{element.first}"
        value = self._rendered(element, self.edits(element, relied_on=True))
        yield put(node.start, f" (var {name} := ({value}); ")
        yield from self.edits(container)
        yield element.start, element.end, name
        yield put(node.end, ")")

    def _may_bind_nothing(self, node: Node) -> bool:
        kinds = [binder.one("type") for binder in node.all("binder")]
        return ":|" in node.parts() and not all(kind and is_scalar_type(kind) for kind in kinds)

    def _binding_guard(self, node: Node) -> Iterator[Edit]:
        """Dafny assumes that the `x` of `if x :| P` has a value even where its type has none."""
        binders, block = node.all("binder"), node.all("block")[0]
        condition = node.children[node.children.index(block) - 1]
        variables = ", ".join(binder.text for binder in binders)
        triggers = "".join(f" {each.text}" for each in node.all("attribute") if each.start > binders[0].start)
        claim = self._rendered(condition, self.edits(condition))
        yield binders[0].start, condition.end, f"(exists {variables}{triggers} :: {claim})"
        opening = node.source.end(block.first if node.kind == "if" else block.first - 1)
        yield put(opening, f" var {variables} :| ({claim}); ")
        for rest in node.children[node.children.index(block) :]:
            yield from self.edits(rest)


def calls(node: Node) -> bool:
    """A `var x :| P` counts, as it stands for a function that requires such an `x` to exist."""
    found = (part for part in node.walk() if part.kind == "call")
    return ":|" in node.tokens or any(call.name not in ("old", "fresh", "multiset") for call in found)


def put(offset: int, text: str) -> Edit:
    return offset, offset, text
