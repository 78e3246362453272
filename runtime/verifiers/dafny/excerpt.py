"""Which members a candidate's verdict rests on, and the edits that leave the others out."""

from collections.abc import Collection, Iterator, Set

from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.integrity import Review
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.written import returns_any_scalar


def borrowed(task: Program, candidate: Program, review: Review) -> set[Member]:
    """The task's members on which the edits newly rest. Dafny trusts them, so they must verify too."""
    found: set[Member] = set()
    for new, old in review.edited.items():
        if old:
            direct = task.uses(old)
            given = {used.name for used in task.reach([old]) if used in direct or not used.is_lemma}
            trusted = {member for member in candidate.reach([new]) if member.name in given}
            found |= candidate.reach(candidate.uses(new), avoiding=trusted)
        elif is_closed(candidate, new):
            found |= candidate.reach([new])
    return found - set(review.edited)


def affected(candidate: Program, review: Review, required: Collection[Member]) -> set[Member] | None:
    """The members whose own proofs the edits can touch. None: any may be."""
    if candidate.has_implicit_uses or any(member.problem for member in candidate.members):
        return None
    edited = set(review.edited)
    # A new call can close a cycle, and then every member on it has termination to prove.
    cyclic = candidate.users(edited, among=candidate.reach(edited))
    exposed = [new for new, old in review.edited.items() if old and old.interface != new.interface]
    dependents = candidate.users(exposed, among=candidate.members) if exposed else set()
    return {*required, *cyclic, *dependents}


def is_closed(program: Program, member: Member) -> bool:
    """Whether it is a constant, or a function like one. The solver has its axioms unasked."""
    outer = program.containers(member)[-1:]
    static = not outer or outer[0].kind == "module" or member.has_modifier("static")
    has_parameters = any(formals.children for formals in member.node.all("parameters"))
    return static and not has_parameters and member.kind in ("const", *FUNCTIONS)


def unconditional(program: Program) -> set[Member]:
    """The closed members that make a claim, which is false if they do not verify."""
    return {
        member
        for member in program.members
        if is_closed(program, member)
        and (
            member.kind == "const"
            or (member.body and (member.node.one("ensures") or not returns_any_scalar(member)))
        )
    }


def silenced(member: Member) -> Edit:
    """What takes away the claim of an unconditional member."""
    if member.body:
        return member.body.start, member.body.start, " requires false "
    return member.node.all("binder")[0].end, member.node.end, " "


def hollowed(member: Member) -> Edit:
    assert member.body
    return member.body.start, member.body.end, " "


def left_out(program: Program, checked: Set[Member] | None) -> list[Member]:
    """With None, everything is checked."""
    members = program.callables.values() if checked is not None else ()
    return [member for member in members if member.body and member not in (checked or ())]


def unverified(members: list[Member]) -> Iterator[Edit]:
    """They are not cut out: the solver would get other axioms, and a brittle proof another verdict."""
    return ((member.keyword_end, member.keyword_end, " {:verify false}") for member in members)
