"""The little that the text says of types, without Dafny's inference."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from refold.runtime.verifiers.dafny.members import CALLABLES, FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program, declared_names
from refold.runtime.verifiers.dafny.tree import Node

_SCALAR = re.compile(r"int|nat|real|char|bool|bv\d+|ORDINAL")
_REFERENCE = re.compile(r"class|trait|iterator|(object|array\d*)\??")
_UNKNOWN = ""


class FileTypes:
    """What kinds of type a file may have, written or inferred. Another file may have any."""

    def __init__(self, program: Program, *, is_lone: bool = True) -> None:
        includes = not is_lone or "include" in program.words
        subsets = (member for member in program.members if member.kind == "type")
        self.may_be_its_own = includes or any(member.node.one("binder") for member in subsets)
        self.may_be_multisets = includes or "multiset" in program.words
        self.may_be_ordinals = includes or not program.words.isdisjoint({"ORDINAL", "_k"})
        self.may_be_references = includes or any(map(_REFERENCE.fullmatch, program.words))
        # A reference type excludes null, an arrow excludes partial functions, and a count is a `nat`.
        built_in = self.may_be_references or self.may_be_multisets or _has_arrows(program)
        self.may_be_subsets = self.may_be_its_own or built_in or "nat" in program.words
        self.hides_names = includes or program.has_implicit_uses
        fields = (member for member in program.members if member.kind == "var")
        self.fields = {name for member in fields for name in declared_names(member)}
        self.by_name = _shared_types(program)


class Types:
    """Of the names in one member. Scopes are not followed, so a fact must hold of every namesake."""

    def __init__(self, file: FileTypes, member: Member) -> None:
        self.file = file
        self._local: dict[str, set[str]] = defaultdict(set)
        self._pending: dict[str, list[Node]] = defaultdict(list)  # unknown until their values are judged
        initial = _initial_values(member)
        for binder in _binders([member.node]):
            if not binder.children and binder in initial:
                self._pending[binder.name].append(initial[binder])
            else:
                self._local[binder.name].add(_written(binder))
        for name, values in list(self._pending.items()):
            self._local[name].add("int" if all(map(self.is_scalar, values)) else _UNKNOWN)
            del self._pending[name]

    def _of(self, name: str) -> set[str]:
        if self.file.hides_names or name in self._pending:
            return {_UNKNOWN}
        built_in = "int" if name == "Length" else _UNKNOWN
        return {*self._local.get(name, ()), *self.file.by_name.get(name, ())} or {built_in}

    def declared(self, node: Node) -> str:
        """The written type of a variable that holds a collection. No use of it can steer inference."""
        first, *others = self._of(node.name) if node.kind == "name" else [_UNKNOWN]
        return first if "<" in first and not others else _UNKNOWN

    def may_be_contradictory(self, node: Node) -> bool:
        """Whether Dafny's axioms prove `false` from it where it is ill formed, as from a count of -1."""
        if node.kind == "update" and "[" in node.parts():
            is_other = self.declared(node.children[0]).startswith(("seq<", "map<", "imap<"))
            return self.file.may_be_multisets and not is_other
        return self.file.may_be_ordinals and (node.kind == "cast" or "-" in node.parts())

    def is_scalar(self, node: Node) -> bool:
        """Whether it is surely a number, a character or a truth value."""
        if node.kind in ("name", "select", "call", "binder"):
            return all(map(_SCALAR.fullmatch, self._of(node.name)))
        if node.kind == "index":
            element = re.split("[<,]", self.declared(node.children[0]))[-1][:-1]
            return _SCALAR.fullmatch(element) is not None
        if node.kind == "binary" and node.name in ("sum", "product"):
            return any(map(self.is_scalar, node.children))
        if node.kind == "conditional":
            return any(map(self.is_scalar, node.children[-2:]))
        if node.is_bracket:
            return self.is_scalar(node.unbracketed)
        if node.kind == "literal":
            return node.name != "null" and not node.name.endswith('"')
        return node.kind in ("binary", "unary", "size", "cast") or node.name in ("forall", "exists")


def is_scalar_type(kind: Node) -> bool:
    return _SCALAR.fullmatch("".join(kind.tokens)) is not None


def returns_any_scalar(function: Member) -> bool:
    """Whether its result is a number or the like, and every such value is allowed."""
    return _result(function) != "nat" and _SCALAR.fullmatch(_result(function)) is not None


def _has_arrows(program: Program) -> bool:
    functions = {member.simple for member in program.members if member.kind in FUNCTIONS}
    for token, following in pairwise(program.source.tokens):
        if token in ("->", "-->", "~>") or (token in functions and following != "("):
            return True
    return any(node.kind == "lambda" for member in program.members for node in member.node.walk())


def _shared_types(program: Program) -> dict[str, set[str]]:
    """Of its fields, constants and destructors, and of its functions' results."""
    types: dict[str, set[str]] = defaultdict(set)
    for member in program.members:
        if member.kind in CALLABLES:
            types[member.simple].add(_result(member))
        else:
            for binder in _binders([member.node]):
                types[binder.name].add(_written(binder))
    for name, members in program.declared.items():
        if any(member.kind not in (*CALLABLES, "var", "const") for member in members):
            types[name].add(_UNKNOWN)
    return dict(types)


def _result(member: Member) -> str:
    if member.kind not in FUNCTIONS:
        return _UNKNOWN
    if member.kind != "function":
        return "bool"
    return _written(next(iter(_binders(member.node.all("results"))), member.node))


def _binders(nodes: Iterable[Node]) -> list[Node]:
    return [part for node in nodes for part in node.walk() if part.kind == "binder"]


def _written(node: Node) -> str:
    written = node.one("type")
    return "".join(written.tokens) if written else _UNKNOWN


def _initial_values(member: Member) -> dict[Node, Node]:
    """The value that each variable is declared with, outside patterns."""
    found: dict[Node, Node] = {}
    for node in member.node.walk():
        values = node.one("values") if node.kind == "var" and "(" not in node.parts() else None
        if values and values.name == ":=" and len(values.children) == len(node.all("binder")):
            found.update(zip(node.all("binder"), values.children, strict=True))
    return found
