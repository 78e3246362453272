"""One member of the task, with annotations written in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from refold.runtime.provers.dafny.feedback import MEMBER, Feedback, claim
from refold.runtime.provers.dafny.induction import Induction, measures
from refold.runtime.provers.dafny.invariants import Family, Findings, study
from refold.runtime.provers.dafny.reveals import reveals
from refold.runtime.provers.dafny.selection import Breadth, choose
from refold.runtime.provers.dafny.values import Array
from refold.runtime.verifiers.dafny.assumptions import assumptions, gaps, is_unbounded
from refold.runtime.verifiers.dafny.edits import Edit, Edited, inner_indentation, insertion, removal
from refold.runtime.verifiers.dafny.members import LEMMAS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

_SLICE = re.compile(r"([A-Za-z][\w']*)\[(\.\.)?([A-Za-z][\w']*)(?(2)|\.\.)\]")


@dataclass(frozen=True)
class Approach:
    order: Sequence[Family]  # which guesses are preferred
    keeps: bool  # whether the task's own annotations stay, where Dafny did not refute them
    generous: bool
    later: bool  # than the first round
    variation: int  # how many drafts were dropped as repeats


@dataclass
class Draft:
    program: Program
    member: Member
    feedback: Feedback
    approach: Approach
    rng: Random

    def text(self) -> str:
        node, edits = self.member.node, [*self._recursion(), *self._reveals()]
        for number, findings in enumerate(study(self.program.source.text, self.member.name)):
            edits += self._loop(number, findings)
        if self.member.kind in LEMMAS:
            edits += self._lemma()
        shifted = ((start - node.start, end - node.start, text) for start, end, text in edits)
        return Edited(self.program.source.text[node.start : node.end], shifted).text

    def _clauses(self, owner: Node, lines: list[str]) -> Iterator[Edit]:
        source, body = self.program.source, owner.one("block", "definition")
        if body and lines:
            yield insertion(source, body.start, lines, inner_indentation(owner))

    def _statements(self, offset: int, lines: list[str], owner: Node) -> Edit:
        return insertion(self.program.source, offset, lines, inner_indentation(owner))

    def _measure(self, owner: Node, number: int, guesses: Sequence[str]) -> tuple[list[Edit], list[str]]:
        """The removal of a `decreases` that failed, and another in its place."""
        refuted = self.feedback.refuted_in(number)
        left = [clause for guess in guesses if (clause := f"decreases {guess}") not in refuted]
        given = owner.all("decreases")
        if number not in self.feedback.endless or not left or any(map(is_unbounded, given)):
            return [], []
        return [removal(clause) for clause in given], [
            left[(self.approach.variation + self.approach.generous) % len(left)]
        ]

    def _recursion(self) -> Iterator[Edit]:
        if self.member.body and self.member.simple in self.member.body.tokens:
            removals, lines = self._measure(self.member.node, MEMBER, measures(self.member))
            yield from (*removals, *self._clauses(self.member.node, lines))

    def _reveals(self) -> Iterator[Edit]:
        """At the start of a method or function. A lemma has them among its steps."""
        body = self.member.body
        if body and self.member.kind not in LEMMAS:
            yield self._statements(
                self.program.source.start(body.first + 1), self._unrevealed(), self.member.node
            )

    def _unrevealed(self) -> list[str]:
        given = {node.text for node in self.member.node.walk() if node.kind == "reveal"}
        unwanted = self.feedback.refuted_in(MEMBER) | given
        return [step for step in reveals(self.program, self.member) if step not in unwanted]

    def _loop(self, number: int, findings: Findings) -> Iterator[Edit]:
        node, refuted = findings.loop.node, self._doubted(number, findings)
        given = node.all("invariant")
        kept = [clause for clause in given if self.approach.keeps and claim(clause) not in refuted]
        chosen = choose(findings, self.approach.order, refuted, self._breadth())
        lines = [f"invariant {text}" for text in chosen if text not in map(claim, kept)]
        removals, measure = self._measure(node, number, findings.measures)
        yield from (removal(clause) for clause in given if clause not in kept)
        yield from (*removals, *self._clauses(node, lines + measure))
        yield from self._slice_facts(findings, chosen)

    def _breadth(self) -> Breadth:
        if self.approach.generous:
            return "all" if self.approach.later or self.approach.variation else "each family"
        return "each family" if self.approach.variation == 1 else "least"

    def _doubted(self, number: int, findings: Findings) -> set[str]:
        """What to leave out. A variation gives some refuted guesses a second try, and rests some others."""
        refuted = self.feedback.refuted_in(number)
        if self.approach.generous and not self.approach.variation:
            # What held in every test, and was not shown to be maintained, often lacks only support.
            tested = {
                c.text for c in findings.conjectures if c.family not in ("range", "bound") and c.excludes
            }
            return refuted - {text for text in tested if (number, text) in self.feedback.unsupported}
        if self.approach.variation < 2:
            return refuted
        others = [guess.text for guess in findings.conjectures if guess.family != "range"]
        return {
            text
            for text in [*sorted(refuted), *others]
            if self.rng.random() < (0.7 if text in refuted else 0.3)
        }

    def _slice_facts(self, findings: Findings, invariants: list[str]) -> Iterator[Edit]:
        """How a slice that is passed to a function grows or shrinks. Dafny does not see it unasked."""
        loop, body = findings.loop, findings.loop.node.one("block")
        inside, after = [], []
        for name, prefix, i in dict.fromkeys(
            m for text in invariants if "(" in text for m in _SLICE.findall(text)
        ):
            length, whole = loop.length(name), name + "[..]" * (loop.types.get(name) is Array)
            if prefix:
                grown = f"{name}[..{i} + 1]"
                facts = f"{grown}[..{i}] == {name}[..{i}] && {grown} == {name}[..{i}] + [{name}[{i}]]"
                inside.append(f"assert 0 <= {i} < {length} ==> {facts};")
                after.append(f"assert {name}[..{length}] == {whole};")
            else:
                inside.append(f"assert 0 <= {i} < {length} ==> {name}[{i}..][1..] == {name}[{i} + 1..];")
                inside.append(f"assert 0 < {i} <= {length} ==> {name}[{i} - 1..][1..] == {name}[{i}..];")
        if body and inside:
            yield self._statements(self.program.source.start(body.first + 1), inside, loop.node)
        if after:
            source = self.program.source
            yield insertion(source, source.start(loop.node.last), after, source.indentation(loop.node.start))

    def _lemma(self) -> Iterator[Edit]:
        member, refuted = self.member, self.feedback.refuted_in(MEMBER)
        steps = [step for step in dict.fromkeys(self._steps()) if step not in refuted]
        if member.body is None:
            yield member.node.end, member.node.end, " { " + " ".join(steps) + " }"
            return
        rewritable = member.node.one("ensures") and not any(assumptions(member.body))
        dropped = [
            s for s in member.body.children if rewritable and (not self.approach.keeps or s.text in refuted)
        ]
        yield from map(removal, [*dropped, *gaps(member)])
        first = next((statement for statement in member.body.children if statement not in dropped), None)
        yield self._statements(
            first.start if first and not gaps(member) else member.body.end - 1, steps, member.node
        )

    def _steps(self) -> Iterator[str]:
        induction, approach = Induction(self.program, self.member), self.approach
        descents, matches = induction.descents(), list(induction.matches())
        if not approach.generous:
            descents = descents[approach.variation % max(len(descents), 1) :][:1]
        elif approach.variation:
            descents = self.rng.sample(descents, min(len(descents), 2))
        yield from self._unrevealed() if approach.keeps else reveals(self.program, self.member)
        if self._unrevealed() and not (approach.generous or approach.later or approach.variation):
            return  # often it is all that is missing
        yield from induction.base_facts()
        yield from (step for descent in descents for step in induction.steps(descent))
        yield from matches[approach.variation % max(len(matches), 1) :][:1]
        if approach.generous or approach.variation % 2:
            yield from induction.instances()
