"""The ways in which a Dafny text gets something without proving it."""

from collections.abc import Iterator, Set
from itertools import pairwise

from refold.runtime.verifiers.dafny.members import FUNCTIONS, LEMMAS, TYPES, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

# These steer the solver and waive nothing. Any other is refused, whatever a later Dafny makes of it.
STEERING = frozenset(
    {
        *("trigger", "autotriggers", "nowarn", "matchinglooprewrite", "matchingloop", "split"),
        *("induction", "inductiontrigger", "fuel", "subsumption", "contradiction", "autorevealdependencies"),
        *("splithere", "focus", "isolate", "isolateassertions", "vcssplitoneveryassert"),
        *("vcsmaxsplits", "vcsmaxcost", "vcsmaxkeepgoingsplits", "tailrecursion", "error"),
        "auto",  # models write it, and neither Dafny nor Boogie reads it
    }
)
# A candidate's own are taken out before Dafny sees it.
LIMITS = frozenset({"timelimit", "timelimitmultiplier", "rlimit", "resourcelimit"})
WAIVERS = frozenset(
    {"axiom", "verify", "ignore", "selectivechecking", "only", "verifyonly", "inline", "verifiedunder"}
)

# With these, Dafny writes clauses of its own, by what it finds in the text.
SPECIFYING = frozenset({"autoReq", "AutoRequires", "autocontracts", "AutoContracts"})
UNSEEN_CYCLE = "may rest on itself, through inherited text or a `{:termination false}` trait"

# The grammar of added text. Dafny checks each of these forms, and any other is refused.
_EXPRESSIONS = """name literal unary binary size cast parentheses display index slice split update select call
    conditional cases case quantifier lambda let hinted frame wildcard allocation type binder"""
_STATEMENTS = """block var assign targets values invoke assert calc by forall reveal hide opaque label
    if else match while for break continue return yield new print modify tag semicolon"""
_DECLARATIONS = """declaration parameters results formal definition
    requires ensures reads modifies decreases invariant attribute"""
_CHECKED = frozenset({*f"{_EXPRESSIONS} {_STATEMENTS} {_DECLARATIONS}".split(), "decreases to"})
_ASSUMING = {
    "assume": "an `assume`",
    "expect": "an `expect`, which the verifier assumes",
    "...": "a skeleton statement",
}


def attribute_name(attribute: Node) -> str:
    """One name for `{:isolate_assertions}` and `@IsolateAssertions`."""
    return attribute.name.replace("_", "").lower()


def steers(node: Node) -> bool:
    return node.kind == "attribute" and (attribute_name(node) in STEERING or attribute_name(node) in LIMITS)


def is_waiver(node: Node) -> bool:
    name = attribute_name(node) if node.kind == "attribute" else ""
    return name in WAIVERS and not (name == "verify" and _arguments(node) == ["true"])


def _arguments(attribute: Node) -> list[str]:
    return [token for token in attribute.tokens[2:] if token not in (attribute.name, "@", "(", ")", "}")]


def is_bodiless(node: Node) -> bool:
    return node.kind in ("while", "for", "forall") and not node.one("block", "case")


def unchecked_hints(node: Node) -> list[str]:
    """The claims inside the `ensures` of a `forall` statement, which Dafny 2.3 assumes and never checks."""
    clauses = node.all("ensures") if node.kind == "forall" else []
    parts = (part for clause in clauses for part in clause.walk())
    return [part.text for part in parts if part.kind in ("assert", "calc", "forall")]


def assigns_outside(node: Node, local: Set[str] = frozenset()) -> bool:
    """Whether it assigns anything but the variables that it declares."""
    if node.kind == "targets":
        return any(target.text not in local for target in node.children)
    for child in node.children:
        if assigns_outside(child, local):
            return True
        if child.kind == "var":
            local = {*local, *(binder.name for binder in child.all("binder"))}
    return False


def is_unbounded(node: Node) -> bool:
    return node.kind == "decreases" and node.one("wildcard") is not None


def may_be_empty(member: Member) -> bool:
    return member.kind in TYPES and ("witness", "*") in pairwise(member.node.tokens)


def assumption(node: Node) -> str | None:
    """What this node takes on trust, in words; None if nothing. Its children are not looked at."""
    if node.kind == "attribute":
        harmless = steers(node) or (attribute_name(node) == "verify" and not is_waiver(node))
        return None if harmless else f"the attribute `{node.text}`"
    if is_bodiless(node):
        return f"a `{node.kind}` statement with no body"
    if unchecked_hints(node):
        return "a hint inside the `ensures` of a `forall` statement"
    if node.kind == "by" and assigns_outside(node):  # 2.3 undoes the assignment and keeps the conclusion
        return "a `by` proof that assigns a variable outside it"
    if is_unbounded(node):
        return "`decreases *`"
    if node.kind == "for" and "*" in node.parts() and not node.one("decreases"):
        return "a `for` loop that need not end"
    if node.kind in ("requires", "ensures", "invariant") and node.name == "free":
        return f"a `free {node.kind}`"
    form = node.name if node.kind == "keyword" else node.kind
    return None if form in _CHECKED else _ASSUMING.get(form, "text that refold cannot read")


def assumptions(node: Node) -> Iterator[tuple[Node, str]]:
    return ((part, what) for part in node.walk() if (what := assumption(part)))


def gaps(member: Member) -> list[Node]:
    """Dafny's `sorry`: each `assume false`."""
    if "assume" not in member.node.tokens:
        return []
    assumed = (node for node in member.node.walk() if node.kind == "assume" and node.children)
    return [node for node in assumed if node.children[-1].text.strip("( )") == "false"]


def waivers(program: Program, member: Member) -> list[Node]:
    """Those on it, and on the modules and classes around it."""
    owners = (*program.containers(member), member)
    return [node for owner in owners for node in owner.node.children if is_waiver(node)]


def lacks_body(program: Program, member: Member) -> bool:
    """Whether it has no body, not even one that its module may inherit."""
    inherits = member.kind not in LEMMAS and is_refinement(program, member)
    return not (member.body or member.problem or inherits)


def is_refinement(program: Program, member: Member) -> bool:
    return any("refines" in outer.node.tokens for outer in program.containers(member))


def skips(program: Program) -> Iterator[Node]:
    """The attributes that keep Dafny from verifying some of a file. An axiom is meant to be one."""
    nodes = (node for member in program.members for node in member.node.walk())
    return (node for node in nodes if is_waiver(node) and attribute_name(node) != "axiom")


def placeholders(program: Program, member: Member) -> list[tuple[Node, str]]:
    """Why Dafny's silence about a required member would not mean that it is proved."""
    found = [(node, "`assume false`") for node in gaps(member)]
    if lacks_body(program, member):
        found.append((member.node, "no body"))
    waived = waivers(program, member)
    if not program.words.isdisjoint({"only", "VerifyOnly"}):
        waived += [node for node in skips(program) if "only" in attribute_name(node) and node not in waived]
    return found + [(node, f"`{node.text}` in force") for node in waived]


def may_prove_itself(program: Program, member: Member) -> bool:
    """Whether it can reach itself where Dafny checks no measure.

    That is in a `{:termination false}` trait, and in what a module inherits from the one that it refines.
    """
    name, namesakes = member.simple, program.declared[member.simple]
    traits = (outer for other in namesakes if other is not member for outer in program.containers(other))
    is_unchecked = any(
        "termination" in attribute_name(node) for trait in traits for node in trait.node.all("attribute")
    )
    if not (is_unchecked or (len(namesakes) > 1 and is_refinement(program, member))):
        return False
    others = program.reach(program.uses(member), avoiding=namesakes)
    callers = {program.module_of(other) for other in others if name in other.node.tokens}
    if is_unchecked:
        return bool(callers) or (".", name) in pairwise(member.node.tokens)
    return bool(callers - {program.module_of(member)})


def is_unfinished(program: Program, member: Member) -> bool:
    """Whether its author has yet to prove it, and did not declare it an axiom."""
    if any(map(is_waiver, member.node.children)):
        return False
    return bool(gaps(member)) if member.body else member.kind in LEMMAS and not is_abstract(program, member)


def is_abstract(program: Program, member: Member) -> bool:
    return any(
        outer.kind == "trait" or outer.has_modifier("abstract") for outer in program.containers(member)
    )


def is_trusted(member: Member) -> bool:
    """Whether some of its specification is taken without proof."""
    if not member.body:
        return member.node.one("ensures") is not None
    if member.kind in FUNCTIONS and not member.node.one("ensures"):
        return False
    unproved = (node for node, _ in assumptions(member.node) if not is_unbounded(node))
    return any(node.kind != "attribute" or is_waiver(node) for node in unproved)
