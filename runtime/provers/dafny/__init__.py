"""The Dafny half of `tactics`: it guesses annotations, tests them on small inputs, and learns from Dafny."""

from random import Random

from refold.events.repair import Strategy
from refold.runtime.models.base import Brief
from refold.runtime.provers.dafny.drafts import Approach, Draft
from refold.runtime.provers.dafny.feedback import feedback
from refold.runtime.provers.dafny.invariants import Family
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.tokens import Source

_VARIATIONS = 8
_ORDERS: dict[Strategy, tuple[Family, ...]] = {
    "local": ("goal", "function", "equation", "history", "bound"),
    "multi_error": ("goal", "equation", "function", "history", "bound"),
    "reconstruct": ("function", "goal", "history", "equation", "bound"),
    "structural": ("function", "equation", "goal", "history", "bound"),
    "rewrite": ("equation", "function", "goal", "history", "bound"),
    "restart": ("goal", "history", "function", "equation", "bound"),
}
_KEEPING = ("local", "multi_error", "structural")


def propose(brief: Brief, rng: Random) -> str:
    """The required members, annotated."""
    program = read(brief.task.text)
    members = [program.callables[name] for name in brief.task.required if name in program.callables]
    return "\n\n".join(_indented(member, _version(brief, program, member, rng)) for member in members)


def _version(brief: Brief, program: Program, member: Member, rng: Random) -> str:
    """The version that Dafny accepted, or else one that it has not seen."""
    known = feedback(brief.task, (*brief.tried, brief.parent), member.name)
    if known.proved and brief.parent.check.verdict != "solved":
        return known.proved
    # Siblings have consecutive call numbers, so each round tries a small set of guesses and a large one.
    order, keeps, generous = _ORDERS[brief.strategy], brief.strategy in _KEEPING, brief.j % 2 == 0
    for variation in range(_VARIATIONS):
        text = Draft(
            program, member, known, Approach(order, keeps, generous, bool(brief.tried), variation), rng
        ).text()
        if tuple(Source(text).tokens) not in known.seen:
            break
    return text


def _indented(member: Member, text: str) -> str:
    """At the indentation that it has in the file, which its later lines still carry."""
    return member.node.source.indentation(member.node.start) + text
