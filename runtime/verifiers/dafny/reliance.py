"""What a proof rests on. Dafny takes every declaration's claim as true, whether or not it verifies.

A claim reaches the solver in two ways: the proof names the declaration, or the declaration is closed.
"""

from collections import Counter
from collections.abc import Iterable

from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.integrity import Review
from refold.runtime.verifiers.dafny.members import FUNCTIONS, LEMMAS, METHODS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.written import returns_any_scalar

_STEPS = (*LEMMAS, *METHODS)


def borrowed(task: Program, candidate: Program, review: Review) -> set[Member]:
    """The members on which the edits newly rest, at any remove. They must be proved too.

    That is all that added text names, but for the definitions in which the task's member is stated.
    """
    found: set[Member] = set()
    for new, old in review.edited.items():
        if old:
            given = {member.name for member in definitions(task, [old])}
            trusted = {member for member in candidate.reach([new]) if member.name in given}
            named = (
                used for node in review.added.get(new, []) for used in candidate.named_in(node.tokens, new)
            )
            found |= candidate.reach(named, avoiding={*trusted, new})
        if is_closed(candidate, new):
            found |= candidate.reach([new])
    return found


def definitions(program: Program, members: Iterable[Member]) -> set[Member]:
    """The functions, constants and types that the members surely name, and those that define them."""
    found: set[Member] = set()
    pending = list(members)
    while pending:
        member = pending.pop()
        bound = {node.name for node in member.node.walk() if node.kind == "binder"}
        used = program.uses(member)
        namesakes = Counter(each.simple for each in used)
        sure = {each for each in used if namesakes[each.simple] == 1 and each.simple not in bound}
        fresh = {each for each in sure - found if each.kind not in _STEPS}
        found |= fresh
        pending += fresh
    return found


def is_closed(program: Program, member: Member) -> bool:
    """Whether it is a constant, or a function like one. The solver has its axioms unasked."""
    outer = program.containers(member)[-1:]
    static = not outer or outer[0].kind == "module" or member.has_modifier("static")
    has_parameters = any(formals.children for formals in member.node.all("parameters"))
    return static and not has_parameters and member.kind in ("const", *FUNCTIONS)


def ambient(program: Program) -> set[Member]:
    """The closed members that bring a claim to every proof: their own, or that of something they name."""
    return {
        member
        for member in program.members
        if is_closed(program, member)
        and (member.node.one("ensures") or not returns_any_scalar(member) or program.uses(member) - {member})
    }


def silenced(member: Member) -> Edit:
    """What takes away the claims of a closed member."""
    if member.kind == "const":
        return member.node.all("binder")[0].end, member.node.end, " "
    end = member.body.start if member.body else member.node.end
    return end, end, " requires false "
