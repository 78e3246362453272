"""The forms that a candidate may not add, because some release of Dafny proves `false` from them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import pairwise

from refold.runtime.verifiers.dafny.assumptions import may_be_empty
from refold.runtime.verifiers.dafny.guards.bugs import Bug, bugs_of
from refold.runtime.verifiers.dafny.guards.self_calls import own_results, unsafe_self_calls
from refold.runtime.verifiers.dafny.integrity import where
from refold.runtime.verifiers.dafny.members import FUNCTIONS, METHODS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.written import FileTypes, Types, is_scalar_type

Edited = Mapping[Member, Member | None]
Search = Callable[[Program, Member, Collection[Member]], Iterator[Node]]
"""Finds a form in a member of a program, given all the members that the proof rests on."""


def unsound_additions(
    version: str, program: Program, edited: Edited, required: Collection[Member]
) -> list[str]:
    reached, reasons = program.reach([*edited, *required]), []
    for bug in sorted(bugs_of(version) & _FORMS.keys()):
        search, what = _FORMS[bug]
        for new, old in edited.items():
            found = list(search(program, new, reached))
            given = Counter(_head(node) for node in old.node.walk()) if old and found else Counter()
            for node in found:
                given[_head(node)] -= 1
                if given[_head(node)] < 0:
                    place = where(program, node.start)
                    reasons.append(
                        f"{place}: {new.name} adds {what}. Dafny {version} can prove `false` from that"
                    )
    return list(dict.fromkeys(reasons))


def _head(node: Node) -> tuple[str, ...]:
    """What makes a form the task's own. Its let stays so when hints are put after it."""
    return tuple(
        node.source.tokens[node.first : node.children[-1].first if node.kind == "let" else node.last]
    )


def _self_calls(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """Those that a second run cannot replace by the function's result."""
    replaceable = set(own_results(member))
    for clause in member.node.all("ensures"):
        calls = set(unsafe_self_calls(member, clause))
        if calls - replaceable or (calls and ":|" in clause.tokens):
            yield clause


def _calls_into_empty_traits(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """2.3 takes every type to have a value. A trait that nothing extends may claim anything of its own."""
    if "trait" not in program.words:
        return
    parents = (kind for each in program.members if each.kind == "class" for kind in each.node.all("type"))
    inhabited = {*member.scope, *(token for kind in parents for token in kind.tokens)}
    given = (kind for formals in member.node.all("parameters") for kind in _types(formals))
    inhabited |= {kind.tokens[-1] for kind in given if not kind.children}
    claims = {
        each
        for each in reached
        if not each.body and each.node.one("ensures") and each.scope and each.scope[-1] not in inhabited
        if program.containers(each)[-1].kind == "trait"
    }
    callers = {each.simple for each in program.users(claims, among=reached)}
    yield from (
        node for node in member.node.walk() if node.kind in ("name", "select") and node.name in callers
    )


def _allocation_in_lambdas(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """A lambda that reads nothing keeps its value in every state, though what is allocated changes."""
    lambdas = [node for node in member.node.walk() if node.kind == "lambda"]
    if not (lambdas and (file := FileTypes(program)).may_be_references):
        return
    types = Types(file, member)
    for node in (part for each in lambdas for part in each.walk()):
        ranges = node.kind == "quantifier" or ":|" in node.parts()
        asks = node.kind == "call" and node.name in ("allocated", "fresh", "unchanged")
        doubtful = (
            each for each in node.all("binder") if not (types.is_scalar(each) or _is_counter(node, each))
        )
        if asks or (ranges and any(doubtful)):
            yield node


def _is_counter(owner: Node, variable: Node) -> bool:
    """Whether it is compared with a number, as in `0 <= i`, and is the only variable of its name."""
    nodes = list(owner.walk())
    orders = (node for node in nodes if node.name == "relation" and {"in", "!in"}.isdisjoint(node.parts()))
    pairs = (pair for node in orders for pair in pairwise(node.children))
    is_compared = any(low.text.isdecimal() and high.text == variable.name for low, high in pairs)
    namesakes = [node for node in nodes if node.kind == "binder" and node.name == variable.name]
    return is_compared and namesakes == [variable]


def _unchecked_witnesses(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """2.3 checks a newtype's witness against its constraint, and not against the type that it is based on."""
    variable = member.node.one("binder") if member.kind == "newtype" else None
    if variable is None:
        return
    constraint, *witness = member.node.children[member.node.children.index(variable) + 1 :]
    is_plain = constraint.names() <= {variable.name} and "as" not in member.node.tokens
    is_plain &= not any(node.names() for node in witness)
    base = variable.text.partition(":")[2].strip() or ("int" if is_plain else "")
    is_natural = all(node.kind in ("literal", "semicolon") for node in witness)
    if not (base in ("int", "real") or (base == "nat" and is_natural)):
        yield member.node


def _unchecked_conclusions(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """2.3 does not check that the `ensures` of a `forall` statement is well formed."""
    clauses = [each for node in member.node.walk() if node.kind == "forall" for each in node.all("ensures")]
    if clauses:
        types = Types(FileTypes(program), member)
        yield from (each for each in clauses if any(map(types.may_be_contradictory, each.walk())))


def _frames_as_values(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """Under `reads *`, 2.3 puts objects that are yet to be made in `F.reads(x)`."""
    framing = {part for node in member.node.walk() if node.kind == "reads" for part in node.walk()}
    frames = (node for node in member.node.walk() if (node.kind, node.name) == ("select", "reads"))
    yield from (node for node in frames if node not in framing)


def _extreme_predicates(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    extreme = member.kind == "copredicate" or any(
        map(member.has_modifier, ("greatest", "least", "inductive"))
    )
    if extreme and member.kind in FUNCTIONS and any("ORDINAL" in other.node.tokens for other in reached):
        yield from member.node.all("definition")


def _opaque_blocks(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    def touches_heap(node: Node) -> bool:
        if node.kind == "targets":
            fields = {name for names in program.ghost_fields.values() for name in names}
            return any(target.kind != "name" or target.name in fields for target in node.children)
        callees = program.declared.get(node.name, []) if node.kind == "call" else []
        return node.kind in ("allocation", "modifies", "modify") or any(
            each.kind in METHODS for each in callees
        )

    blocks = (node for node in member.node.walk() if node.kind == "opaque")
    return (block for block in blocks if any(map(touches_heap, block.walk())) or "fresh" in block.tokens)


def _empty_variables(program: Program, member: Member, reached: Collection[Member]) -> Iterator[Node]:
    """A type parameter counts where it may stand for an empty type, or where a claim is generic."""
    empty = {other.simple for other in reached if may_be_empty(other)}
    if not empty and not any(
        _type_parameters(program, other) for other in reached if other.node.one("ensures")
    ):
        return
    empty |= {other.simple for other in program.users([o for o in reached if may_be_empty(o)], among=reached)}
    inhabited = {
        "".join(kind.tokens) for formals in member.node.all("parameters") for kind in _types(formals)
    }
    doubtful = (empty | _type_parameters(program, member)) - inhabited
    is_exposed = not doubtful.isdisjoint(member.node.tokens)
    types = Types(FileTypes(program), member)
    results = member.node.all("results") if member.kind in FUNCTIONS else []
    for node in (*results, *(node for node in member.node.walk() if node.kind == "let")):
        written = _types(node)
        if written and len(written) == len(node.all("binder", "formal")):
            may_be = any(_may_be_empty(kind, doubtful) for kind in written)
        else:
            may_be = is_exposed and not all(map(types.is_scalar, node.children[-2:-1]))
        yield from [node] * may_be


def _types(owner: Node) -> list[Node]:
    """Those that are written for its own variables."""
    binders = (*owner.all("binder"), *(at for formal in owner.all("formal") for at in formal.all("binder")))
    return [kind for binder in binders for kind in binder.all("type")]


def _may_be_empty(kind: Node, doubtful: set[str]) -> bool:
    collection = (
        kind.tokens[0] in ("seq", "set", "iset", "multiset", "map", "imap") and "->" not in kind.tokens
    )
    return not (collection or is_scalar_type(kind) or doubtful.isdisjoint(kind.tokens))


def _type_parameters(program: Program, member: Member) -> set[str]:
    found = set()
    for owner in (*program.containers(member), member):
        own = [part for part in owner.node.parts() if isinstance(part, str)]
        if "<" in own and ">" in own:
            found |= {token for token in own[own.index("<") : own.index(">")] if token[0].isalpha()} - {"new"}
    return found


_FORMS: dict[Bug, tuple[Search, str]] = {
    "self-call": (
        _self_calls,
        "a postcondition that calls its own function under `var` or the like (name the result instead)",
    ),
    "empty trait": (_calls_into_empty_traits, "a use of what a trait claims, though no class extends it"),
    "allocation in a lambda": (_allocation_in_lambdas, "a lambda that may depend on what is allocated"),
    "newtype witness": (_unchecked_witnesses, "a newtype whose witness may lie outside its base type"),
    "forall ensures": (
        _unchecked_conclusions,
        "a multiset update or ordinal arithmetic to what a `forall` ensures",
    ),
    "frame as a value": (_frames_as_values, "a function's `.reads` outside a `reads` clause"),
    "ordinal": (_extreme_predicates, "a least or greatest predicate to a proof that uses `ORDINAL`"),
    "opaque block": (_opaque_blocks, "an `opaque` block that may allocate or change the heap"),
    "empty let": (_empty_variables, "a let variable or named result whose type may be empty"),
}
