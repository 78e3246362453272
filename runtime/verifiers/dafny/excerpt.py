"""Which members a candidate's edits can break, and the edits that leave the others out."""

from collections.abc import Collection, Iterator, Set

from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.integrity import Review
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.reliance import is_closed


def affected(candidate: Program, review: Review, required: Collection[Member]) -> set[Member] | None:
    """The members whose own proofs the edits can touch. None: any may be."""
    if candidate.has_implicit_uses or any(member.problem for member in candidate.members):
        return None
    edited = set(review.edited)
    if any(is_closed(candidate, new) for new, old in review.edited.items() if not old):
        return None  # every proof in the file gets its axioms
    # A new call can close a cycle, and then every member on it has termination to prove.
    cyclic = candidate.users(edited, among=candidate.reach(edited))
    exposed = [new for new, old in review.edited.items() if old and old.interface != new.interface]
    dependents = candidate.users(exposed, among=candidate.members) if exposed else set()
    return {*required, *cyclic, *dependents}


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
