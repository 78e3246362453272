"""What earlier attempts showed about one member."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from refold.events.checks import Diagnostic, Stage, Task
from refold.runtime.models.base import Attempt
from refold.runtime.provers.dafny.loops import loops_of
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import read
from refold.runtime.verifiers.dafny.tree import Node

MEMBER = -1  # in place of a loop's number


@dataclass
class Feedback:
    proved: str | None = None  # a version in which Dafny found no error
    seen: set[tuple[str, ...]] = field(default_factory=set)  # the tokens of every version so far
    refuted: dict[int, set[str]] = field(default_factory=dict)  # invariants, measures and steps, by loop
    unsupported: set[tuple[int, str]] = field(default_factory=set)  # of those, the ones not maintained
    endless: set[int] = field(default_factory=set)  # the loops whose termination Dafny could not prove

    def refuted_in(self, loop: int) -> set[str]:
        return self.refuted.setdefault(loop, set())

    def note(self, member: Member, offset: int, diagnostic: Diagnostic) -> None:
        loops = loops_of(member)
        number = max((n for n, loop in enumerate(loops) if loop.start <= offset < loop.end), default=MEMBER)
        holder = member.node if number == MEMBER else loops[number]
        if "terminat" in diagnostic.message or "decreas" in diagnostic.message:
            self.endless.add(number)
            self.refuted_in(number).update(clause.text for clause in holder.all("decreases"))
        steps = member.body.children if member.body and number == MEMBER else []
        for node in [*holder.all("invariant", "decreases"), *steps]:
            if node.start <= offset < node.end and "postcondition" not in diagnostic.message:
                self.refuted_in(number).add(claim(node))
                if "maintained" in diagnostic.message:
                    self.unsupported.add((number, claim(node)))


def claim(node: Node) -> str:
    return node.text.removeprefix("invariant ").rstrip(";") if node.kind == "invariant" else node.text


def feedback(task: Task, attempts: Iterable[Attempt], name: str) -> Feedback:
    found = Feedback()
    for attempt in attempts:
        program = read(attempt.text(task))
        member = program.callables.get(name)
        if member is None:
            continue
        found.seen.add(tuple(member.node.tokens))
        errors = [(program.source.offset(d.line, d.column), d) for d in attempt.check.diagnostics]
        errors = [(at, d) for at, d in errors if d.severity == "error" and program.member_at(at) is member]
        for offset, diagnostic in errors:
            found.note(member, offset, diagnostic)
        if not errors and attempt.check.verdict == "failed" and attempt.check.stage >= Stage.ERRORS:
            found.proved = program.source.text[member.node.start : member.node.end]
    return found
