"""Holes: the methods and functions of a task that are to be given their code."""

import re
from collections.abc import Iterable

from refold.runtime.verifiers.dafny.assumptions import gaps, lacks_body
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program

# How the files of the vericoding benchmark mark what is to be written.
_MARKED = re.compile(
    r"^[ \t]*// *<vc-spec>.*?^[ \t]*// *<vc-code>(?P<code>.*?)^[ \t]*// *</vc-code>", re.M | re.S
)
_REAL_CODE = ("if", "while", "for", "match", "forall", "conditional", "cases", "var", "call")


def marked(program: Program) -> list[Member]:
    """The members whose bodies a vericoding file asks for."""
    found = _MARKED.search(program.source.text) if "<vc-code>" in program.source.text else None
    if found is None:
        return []
    inside = [m for m in program.callables.values() if found.start() < m.node.end < found.end()]
    written = [member for member in inside if member.node.end > found.start("code")]
    unwritten = [member for member in inside if member not in written and not member.body]
    # The code belongs to the last signature, unless it opens with a declaration of its own.
    is_apart = not written or written[0].node.start > found.start("code")
    return unwritten[-1:] * is_apart + written


def given_stubs(program: Program) -> list[Member]:
    """What a vericoding file puts before the member that it asks for. A stub there is meant to be called."""
    first = min((member.node.start for member in marked(program)), default=0)
    return [member for member in program.callables.values() if member.node.start < first]


def holes(program: Program, members: Iterable[Member]) -> list[Member]:
    asked = marked(program)
    coded = (member for member in members if member.kind in ("method", "constructor", *FUNCTIONS))
    return [
        member
        for member in coded
        if lacks_body(program, member) or is_stub(member) or (member in asked and _is_dummy(member))
    ]


def is_stub(member: Member) -> bool:
    """Whether its body is only `assume false`, with a dummy value if it is a function."""
    if member.body is None or "by" in member.node.parts() or not member.body.children:
        return False
    first, *others = member.body.children
    if member.kind in FUNCTIONS:
        first = first.unbracketed.children[0] if first.unbracketed.kind == "hinted" else first
    return not others and first in gaps(member)


def _is_dummy(member: Member) -> bool:
    """Some vericoding stubs also set their results, and a few do nothing else."""
    nodes = member.body.walk() if member.body else ()
    return bool(gaps(member)) or not any(node.kind in _REAL_CODE for node in nodes)
