"""A candidate is verified under its task's time and resource attributes, and never under its own."""

from collections.abc import Iterator

from refold.runtime.verifiers.dafny.assumptions import LIMITS, attribute_name
from refold.runtime.verifiers.dafny.edits import Edit, removal
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node


def restored_limits(task: Program, candidate: Program) -> Iterator[Edit]:
    if not any(word.replace("_", "").lower() in LIMITS for word in task.words | candidate.words):
        return
    for name, member in candidate.callables.items():
        given, found = _limits(task.callables.get(name)), _limits(member)
        if member.problem or [node.tokens for node in given] == [node.tokens for node in found]:
            continue
        for node in given:
            prefixed = node.tokens[0] == "@"
            at = member.node.start if prefixed else member.keyword_end
            yield at, at, f"{node.text} " if prefixed else f" {node.text}"
        yield from map(removal, found)


def _limits(member: Member | None) -> list[Node]:
    attributes = member.node.all("attribute") if member else []
    return [node for node in attributes if attribute_name(node) in LIMITS]
