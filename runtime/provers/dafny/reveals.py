"""`reveal` statements for the opaque functions that a member's proof may have to look into."""

from refold.runtime.verifiers.dafny.assumptions import attribute_name
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program

MAX_REVEALS = 6


def reveals(program: Program, member: Member) -> list[str]:
    """Nearest first: those that it names, then those in their bodies and in its callees' specifications."""
    order = [member]
    for user in order:
        body = user.body if user is not member and user.kind not in FUNCTIONS else None
        unseen = set(user.node.source.tokens[user.node.first : body.first if body else user.node.last])
        used = (each for each in program.uses(user) if each.simple in unseen and each not in order)
        order += sorted(used, key=lambda each: each.node.start)
    hidden = [each for each in order[1:] if each.kind in FUNCTIONS and each.body and _is_opaque(each)]
    return [f"reveal {_as_seen_from(program, member, each)}();" for each in hidden[:MAX_REVEALS]]


def _is_opaque(function: Member) -> bool:
    return function.has_modifier("opaque") or "opaque" in map(attribute_name, function.node.all("attribute"))


def _as_seen_from(program: Program, user: Member, function: Member) -> str:
    module = program.module_of(function)
    inside = function.name.removeprefix(f"{module}." if module else "")
    if function.scope == user.scope:
        return function.simple
    if module == program.module_of(user):
        return inside
    # Through whichever import the member's own text reaches it, if it names one.
    selections = (node for node in user.node.walk() if (node.kind, node.name) == ("select", function.simple))
    return next((node.text for node in selections), inside) if inside == function.simple else inside
