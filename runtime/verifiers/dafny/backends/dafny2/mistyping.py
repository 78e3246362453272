"""Where Dafny 2.3 can give a value a type that it is not in, and where that would matter.

It types `s[i := v]`, `a + b`, `if` and `match` by one operand, so a `seq<nat>` can come to hold -1.
"""

from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.written import Types

_SELECTIONS = ("index", "slice", "split")
# These use the values of their parts, and rely on no part's type.
_TYPE_BLIND = (
    *("binary", "unary", "size", "cast", "conditional", *_SELECTIONS, "targets", "if", "while", "calc"),
    *("assert", "assume", "requires", "ensures", "invariant", "decreases", "reads", "modifies"),
)


def may_be_mistyped(node: Node, types: Types) -> bool:
    if node.kind == "unary":  # `!b` has the type of `b`
        return node.name == "!" and types.file.may_be_its_own
    if node.kind in _SELECTIONS:
        return not types.declared(node.children[0])
    if node.kind in ("binary", "conditional"):
        return not (types.is_scalar(node) or _joins_one_type(node, types))
    return node.kind == "cases" or _rebuilds_a_collection(node)


def relies_on(parent: Node, child: Node, *, relied_on: bool) -> bool:
    """Whether Dafny takes a child to be in its type, given whether it does so of the parent."""
    if parent.kind == "display" or parent.is_bracket or _is_call_to(parent, "old"):
        return relied_on
    if parent.kind in ("let", "hinted", "case") and child is parent.children[-1]:
        return relied_on
    if parent.kind == "cases":
        return child.kind != "case"
    if parent.kind == "select":
        return not parent.name.endswith("?")
    if parent.kind == "quantifier":
        return parent.name not in ("forall", "exists")
    return not (parent.kind in _TYPE_BLIND or _rebuilds_a_collection(parent))


def _joins_one_type(node: Node, types: Types) -> bool:
    operands = (child.children[0] if child.kind == "slice" else child for child in node.children)
    written = {types.declared(operand) for operand in operands}
    return len(written) == 1 and all(written)


def _rebuilds_a_collection(node: Node) -> bool:
    return (node.kind == "update" and "[" in node.parts()) or _is_call_to(node, "multiset")


def _is_call_to(node: Node, keyword: str) -> bool:
    return node.kind == "call" and node.name == keyword and node.children[0].kind == "name"
