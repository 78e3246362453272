"""Taking Dafny expressions apart, and writing new ones from them."""

from collections.abc import Callable, Iterator, Mapping

from refold.runtime.verifiers.dafny.expressions import LEVELS
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.statements import Statements
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.tree import Node, Unreadable

_SUFFIXED = ("call", "index", "slice", "select", "update")
_ATOMIC = (*_SUFFIXED, "name", "literal", "size", "display", "parentheses")
_ENDLESS = ("quantifier", "conditional", "let", "cases", "lambda", "hinted")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "in": "!in", "!in": "in"}


def parse(text: str) -> Node | None:
    reader = Statements(Source(text))
    try:
        node = reader.expression()
    except Unreadable:
        return None
    return None if reader.peek() else node


def operators(binary: Node) -> list[str]:
    pairs = zip(binary.children, binary.children[1:], strict=False)
    return ["".join(binary.source.tokens[left.last : right.first]) for left, right in pairs]


def bare(node: Node) -> Node:
    """Without the parentheses and hints around it."""
    while node.kind == "hinted" or (node.kind == "parentheses" and len(node.children) == 1):
        node = node.children[-1]
    return node


def conjuncts(node: Node) -> list[Node]:
    node = bare(node)
    if node.kind == "binary" and set(operators(node)) == {"&&"}:
        return [part for child in node.children for part in conjuncts(child)]
    return [node]


def operands(node: Node) -> list[Node]:
    """Its children that are expressions."""
    return [
        child
        for child in node.children
        if child.kind not in ("attribute", "binder", "semicolon", "tag", "type")
    ]


def clauses(member: Member, keyword: str) -> list[Node]:
    return [part for clause in member.node.all(keyword) for part in conjuncts(operands(clause)[0])]


def formals(member: Member, kind: str = "parameters") -> dict[str, str]:
    """Their types, without spaces, by name."""
    binders = (formal.one("binder") for group in member.node.all(kind) for formal in group.children)
    return {binder.name: "".join(binder.tokens[2:]) for binder in binders if binder}


def callee(program: Program, call: Node) -> Member | None:
    """The only member that a plain call can mean."""
    found = (
        program.declared.get(call.name, []) if call.kind == "call" and call.children[0].kind == "name" else []
    )
    return found[0] if len(found) == 1 else None


def definition(member: Member | None) -> Node | None:
    return member.body.children[0] if member and member.kind in FUNCTIONS and member.body else None


def arguments(call: Node, member: Member) -> dict[str, str]:
    return dict(zip(formals(member), (argument.text for argument in call.children[1:]), strict=False))


def rewrite(node: Node, replacement: Callable[[Node], str | None]) -> str:
    """Its text, with the outermost nodes for which there is a replacement replaced."""
    source, pieces = node.source, []
    replaced = {old.first: (old.last, text) for old, text in _replacements(node, None, replacement)}
    index = node.first
    while index < node.last:
        gap = " " if index > node.first and source.starts[index] > source.end(index - 1) else ""
        index, text = replaced.get(index, (index + 1, source.tokens[index]))
        pieces.append(gap + text)
    return "".join(pieces)


def _replacements(
    node: Node, parent: Node | None, replacement: Callable[[Node], str | None]
) -> Iterator[tuple[Node, str]]:
    text = replacement(node)
    if text is None:
        for child in node.children:
            yield from _replacements(child, node, replacement)
    elif parent is None or (parent.kind in _SUFFIXED and node is not parent.children[0]):
        yield node, text
    else:
        yield node, text if parent.kind in ("parentheses", "quantifier") else operand(text, parent.name)


def operand(text: str, level: str = "") -> str:
    """In parentheses, if it needs them beside an operator of that level, or by default beside any."""
    node = None if text.isalnum() else parse(text)
    if node is None or node.kind in _ATOMIC:
        return text
    ranks = list(LEVELS)
    tighter = node.kind == "binary" and level in ranks and ranks.index(node.name) > ranks.index(level)
    endless = any(part.last == node.last and part.kind in _ENDLESS for part in node.walk())
    return text if tighter and not endless else f"({text})"


def freshened(node: Node, taken: set[str]) -> Node:
    """With its quantifiers' variables renamed, where they would hide a name that is taken."""
    renamed: dict[Node, str] = {}
    for quantifier in (part for part in node.walk() if part.kind == "quantifier"):
        for name in taken.intersection(binder.name for binder in quantifier.all("binder")):
            fresh = fresh_name(name, {*taken, *node.tokens})
            uses = (use for use in quantifier.walk() if use.kind in ("name", "binder") and use.name == name)
            renamed |= {use: fresh + use.text.removeprefix(name) for use in uses}
    return (parse(rewrite(node, renamed.get)) if renamed else None) or node


def fresh_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "'"
    return name


def substitute(node: Node, values: Mapping[str, str]) -> str:
    """Replace free names."""
    bound = {binder.name for part in node.walk() for binder in part.all("binder")}
    return rewrite(
        node, lambda part: values.get(part.name) if part.kind == "name" and part.name not in bound else None
    )


def negation(node: Node) -> str:
    node = bare(node)
    if node.kind == "unary" and node.name == "!":
        return node.children[0].text
    if node.name == "relation" and len(node.children) == 2 and operators(node)[0] in _OPPOSITE:
        return f"{node.children[0].text} {_OPPOSITE[operators(node)[0]]} {node.children[1].text}"
    return f"!{operand(node.text)}"


def unfolded(program: Program, call: Node) -> Node | None:
    """The body of a predicate that is not recursive, with the call's arguments in it."""
    member = callee(program, call)
    body = definition(member)
    if member is None or body is None or member.simple in body.tokens:
        return None
    return parse(substitute(freshened(body, call.names()), arguments(call, member)))
