"""A function's calls to itself in its postconditions. Under some forms, Dafny assumes what it is proving."""

from collections.abc import Iterator

from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.tree import Node

_OPERATORS = ("binary", "unary", "size", "cast", "index", "slice", "select", "display", "parentheses")


def unsafe_self_calls(member: Member, node: Node, *, is_safe: bool = True) -> Iterator[Node]:
    """Those under anything but operators, `if`, `forall`, set comprehensions and applications."""
    if member.kind not in FUNCTIONS or node.kind == "attribute":
        return
    if node.kind == "call" and node.name == member.simple and not is_safe:
        yield node
    for child in node.children:
        applied = node.kind == "call" and child is node.children[0] and child.unbracketed.kind == "lambda"
        for part in child.unbracketed.children if applied else [child]:
            yield from unsafe_self_calls(member, part, is_safe=is_safe and _keeps_allowance(node))


def _keeps_allowance(node: Node) -> bool:
    if node.kind == "quantifier":
        return node.name in ("forall", "set", "iset")
    return node.kind in (*_OPERATORS, "conditional", "ensures") or (
        node.kind == "call" and node.name != "seq"
    )


def own_results(member: Member) -> list[Node]:
    """The unsafe calls that are on the function's own arguments, and so stand for its result."""
    formals = [at.name for node in member.node.all("parameters") for at in node.walk() if at.kind == "binder"]
    clauses = member.node.all("ensures")
    rebound = {node.name for clause in clauses for node in clause.walk() if node.kind == "binder"}
    if member.has_modifier("twostate") or not rebound.isdisjoint([*formals, member.simple]):
        return []
    calls = (call for clause in clauses for call in unsafe_self_calls(member, clause))
    return [call for call in calls if [part.text for part in call.children] == [member.simple, *formals]]


def named_result(member: Member, name: str) -> Iterator[Edit]:
    """Each such call becomes the result."""
    calls = own_results(member)
    results, kind = member.node.one("results"), member.node.one("type")
    if calls and results:
        name = next(node.name for node in results.walk() if node.kind == "binder")
    elif calls and kind:
        yield from ((kind.start, kind.start, f"({name}: "), (kind.end, kind.end, ")"))
    elif calls:
        end = member.node.all("parameters")[0].end
        yield end, end, f": ({name}: bool)"
    yield from ((call.start, call.end, name) for call in calls)
