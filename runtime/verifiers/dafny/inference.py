"""A hint can steer Dafny's type inference, and so change what the task claims.

`forall x :: x >= 0` becomes true once a trigger passes `x` as a `nat`. So where a candidate has touched text
in which the task leaves a variable's type unwritten, Dafny must infer the same type as it did for the task.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise

from refold.runtime.verifiers.dafny.assumptions import is_trusted
from refold.runtime.verifiers.dafny.code import printed_members
from refold.runtime.verifiers.dafny.integrity import Review
from refold.runtime.verifiers.dafny.members import CALLABLES, FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import RESERVED, Node

_PROOF = ("invariant", "decreases", "attribute", "by")
_NO_VALUE = ("binder", "modifies", *_PROOF)
# The forms whose value does not depend on the type that is inferred for them.
_KNOWN = (
    *("values", "name", "literal", "unary", "binary", "size", "cast", "type", "parentheses", "display"),
    *("index", "slice", "update", "select", "conditional"),
)
_BUILT_IN = ("old", "multiset")
_AFTER_A_TYPE = frozenset({",", "|", "::", ":=", ":|", ":-", ";", ")", "=>", "{", "}", *RESERVED}) - {"ghost"}


@dataclass(frozen=True)
class Untyped:
    """The variables of one name, in one of the task's members."""

    member: Member
    name: str
    may_run: int  # how many they are, if all are locals that may be in the ghost-free print; else 0
    may_be_nat: bool  # each starts with a known value, so `nat` for `int` only adds to what must be proved
    has_namesake: bool  # in the added text


def steerable(task: Program, review: Review, holes: Set[str]) -> list[Untyped]:
    found = []
    for new, old in review.edited.items():
        if old is None or old.kind not in CALLABLES:
            continue
        kept = {tuple(part.tokens) for part in new.node.children}
        is_free = old.name in holes or (old.is_lemma and old.node.one("ensures") and not is_trusted(new))
        added = (part for node in review.added.get(new, []) for part in node.walk())
        rebound = {node.name for node in added if node.kind == "binder"}
        parts = (
            p for p in old.node.children if tuple(p.tokens) not in kept and not (is_free and p is old.body)
        )
        owners: dict[str, list[tuple[Node, Node]]] = {}
        for name, owner, block in (each for part in parts for each in _untyped(task, old, part, old.node)):
            owners.setdefault(name, []).append((owner, block))
        for name, places in owners.items():
            are_locals = all(owner.kind == "for" or owner.name == "var" for owner, _ in places)
            is_code = are_locals and not (old.is_lemma or old.has_modifier("ghost"))
            is_known = all(_starts_known(task, old, name, *place) for place in places)
            found.append(Untyped(old, name, len(places) * is_code, is_known, name in rebound))
    return found


def changed_types(before: str, after: str, variables: list[Untyped]) -> list[str]:
    """By two prints made after resolution."""
    old, new = printed_members(before), printed_members(after)
    reasons = []
    for each in variables:
        versions = old[each.member.simple], new[each.member.simple]
        was, now = (
            _types([m for m in own if m not in other], each) for own, other in (versions, versions[::-1])
        )
        if not versions[0]:
            reasons.append(f"Dafny did not print the types of {each.member.name}, so they cannot be compared")
        elif len({*was}) > 1 and each.has_namesake:  # the print does not say which variable is whose
            reasons.append(
                f"{each.member.name} binds `{each.name}`, which has several types there. Rename it"
            )
        elif {*now} - {*was} or (len({*was}) > 1 and was != now):
            kind = next((kind for kind in now if kind not in was), "another")
            reasons.append(f"{each.member.name} makes Dafny infer `{kind}` for the task's `{each.name}`")
    return reasons


def is_in_code(code: str, variable: Untyped) -> bool:
    """Whether the task's ghost-free print gives its type."""
    versions = printed_members(code)[variable.member.simple]
    declared = (sum(pair == (variable.name, ":") for pair in pairwise(tokens)) for tokens in versions)
    return variable.may_run > 0 and min(declared, default=0) >= variable.may_run


def _untyped(task: Program, member: Member, node: Node, parent: Node) -> Iterator[tuple[str, Node, Node]]:
    """Each variable whose type is left to inference, with what binds it and what holds that."""
    if node.kind in _PROOF:
        return
    binders = [binder for binder in node.all("binder") if not binder.children]
    if node.kind == "case" and parent.kind in ("match", "cases"):  # 2.3 is not given a pattern's own types
        subject = next(child for child in parent.children if child.kind != "attribute")
        binders = [] if _has_settled_type(task, member, subject) else node.all("binder")
    yield from ((binder.name, node, parent) for binder in binders if binder.name != "_")
    for child in node.children:
        yield from _untyped(task, member, child, node)


def _has_settled_type(task: Program, member: Member, value: Node) -> bool:
    """Whether its type follows from declarations and from variables, which are compared in their turn."""
    if value.kind == "name":
        return value.name == "this" or any(
            node.kind == "binder" and node.name == value.name for node in member.node.walk()
        )
    if value.kind == "call":
        return _is_plain_call(task, value)
    parts = {"parentheses": value.children, "select": value.children[:1], "index": value.children[:1]}
    return value.kind in parts and all(_has_settled_type(task, member, part) for part in parts[value.kind])


def _is_plain_call(task: Program, call: Node) -> bool:
    """Whether it surely calls a member that has no type parameter, of its own or from its class."""
    callees = task.declared.get(call.name, [])
    owners = (owner for callee in callees for owner in (callee, *task.containers(callee)))
    is_generic = any("<" in owner.node.parts() for owner in owners)
    return bool(callees) and all(callee.kind in CALLABLES for callee in callees) and not is_generic


def _starts_known(task: Program, member: Member, name: str, owner: Node, block: Node) -> bool:
    if owner.kind == "for" or (owner.kind == "let" and ":=" in owner.parts()):
        return not any(
            _is_arbitrary(task, value) for value in owner.children[:-1] if value.kind not in _NO_VALUE
        )
    if owner.kind != "var" or member.kind in FUNCTIONS:
        return False
    assignments = [
        statement
        for statement in member.node.walk()
        if statement.kind == "assign" and name in (target.text for target in statement.children[0].children)
    ]
    if not owner.one("values"):
        later = block.children[block.children.index(owner) + 1 :]
        first = next((statement for statement in later if name in statement.tokens), None)
        if first not in assignments or (first and name in first.children[1].tokens):
            return False
    values = (each for statement in (owner, *assignments) for each in statement.all("values"))
    return not any(each.name == ":|" or "*" in each.parts() or _is_arbitrary(task, each) for each in values)


def _is_arbitrary(task: Program, value: Node) -> bool:
    """Whether it may be any value of whichever type is inferred."""
    return not all(
        (node.name in _BUILT_IN or _is_plain_call(task, node)) if node.kind == "call" else node.kind in _KNOWN
        for node in value.walk()
    )


def _types(members: list[list[str]], variable: Untyped) -> list[str]:
    found = []
    for tokens in members:
        for index, pair in enumerate(pairwise(tokens)):
            if pair == (variable.name, ":"):
                kind = [
                    "int" if variable.may_be_nat and at == "nat" else at for at in _type_at(tokens, index + 2)
                ]
                found.append("".join(kind))
    return found


def _type_at(tokens: list[str], start: int) -> list[str]:
    depth = 0
    for index in range(start, len(tokens)):
        if depth == 0 and tokens[index] in _AFTER_A_TYPE:
            return tokens[start:index]
        depth += (tokens[index] in ("<", "(")) - (tokens[index] in (">", ")"))
    return tokens[start:]
