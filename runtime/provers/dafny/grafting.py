"""Grafting: a reply's hints go on the task's own code, and those that Dafny refutes are dropped."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import pairwise
from random import Random
from typing import Protocol

from anyio import to_thread

from refold.events.checks import Check, Stage, Task
from refold.runtime.models.base import Attempt
from refold.runtime.provers.dafny.drafts import Approach, Draft
from refold.runtime.provers.dafny.feedback import Feedback, feedback
from refold.runtime.provers.dafny.invariants import Family
from refold.runtime.provers.dafny.terms import operand, operators
from refold.runtime.provers.dafny.transplant import LOOPS, transplant
from refold.runtime.verifiers.dafny.edits import Edit, Edited, newline_of, removal
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.tree import Node

MAX_CHECKS = 10  # for one graft
MAX_TIMEOUTS = 2  # in one round, since each costs the whole time limit
MAX_POOLED = 6  # attempts; the latest are taken

_ORDER: tuple[Family, ...] = ("goal", "function", "equation", "history", "bound")
_STATEMENTS = ("assert", "invoke", "calc", "forall", "reveal", "var", "assign", "if", "match")


class Round(Protocol):
    """What grafting needs of an episode's round."""

    @property
    def task(self) -> Task: ...
    @property
    def replies(self) -> Sequence[Attempt]: ...
    @property
    def earlier(self) -> Sequence[Attempt]: ...
    @property
    def check(self) -> Callable[[str, str, Sequence[Attempt]], Awaitable[Attempt]]: ...


async def derive(round: Round) -> Sequence[Attempt]:
    """Each reply is grafted alone, then all together, and last with the free prover's guesses."""
    grafting, results = _Grafting(round), list(round.replies)
    survivors: list[Attempt] = []
    for index, reply in enumerate(round.replies):
        if graft := await grafting.graft("graft", [reply]):
            survivors.append(graft)
            results[index] = _better(reply, graft)
            if graft.check.verdict == "solved":
                return results
    sources = [*round.replies, *reversed(round.earlier)][:MAX_POOLED]
    best = await grafting.graft("pooled graft", sources, survivors) if len(sources) > 1 else None
    if survivors and not (best and best.check.verdict == "solved") and grafting.has_time:
        guesses = await to_thread.run_sync(_guesses, round.task, grafting.tried)
        best = await grafting.graft("graft with guesses", sources, [best] if best else survivors, guesses)
    if best and best.check.verdict == "solved":
        results[0] = best
    return results


def _better(reply: Attempt, graft: Attempt) -> Attempt:
    """A reply that Dafny checked stays, since its errors tell the model more than a graft's."""
    replaces = reply.check.stage < Stage.ERRORS <= graft.check.stage
    return graft if replaces or graft.check.verdict == "solved" else reply


def _guesses(task: Task, tried: Sequence[Attempt]) -> str:
    """What the free prover would try first. It has the bounds and measures that models most often omit."""
    program, approach = read(task.text), Approach(_ORDER, keeps=True, generous=True, later=False, variation=0)
    edits = []
    for member in (program.callables[name] for name in task.required if name in program.callables):
        known = feedback(task, tried, member.name)
        if known.proved is None:
            draft = Draft(program, member, Feedback(endless=known.endless), approach, Random(0))
            edits.append((member.node.start, member.node.end, draft.text()))
    return Edited(task.text, edits).text


class _Grafting:
    def __init__(self, round: Round) -> None:
        self._round = round
        self._timeouts = 0
        self.tried: list[Attempt] = []

    @property
    def has_time(self) -> bool:
        return self._timeouts < MAX_TIMEOUTS

    async def graft(
        self, method: str, sources: Sequence[Attempt], survivors: Sequence[Attempt] = (), guesses: str = ""
    ) -> Attempt | None:
        """None if the sources have no hint. What survived earlier grafts is preferred."""
        task, original = self._round.task, read(self._round.task.text)
        texts = [*(each.text(task) for each in survivors), guesses, *(each.text(task) for each in sources)]
        text = transplant(original, task.required, [*map(read, dict.fromkeys(texts))])
        known = {tuple(read(each.text(task)).source.tokens): each for each in (*self.tried, *sources)}
        last = None
        for _ in range(MAX_CHECKS):
            tokens = read(text).source.tokens
            if tokens == original.source.tokens or not self.has_time:
                break
            last = known.get(tuple(tokens)) or await self._round.check(text, method, sources)
            self.tried.append(last)
            self._timeouts += last.check.verdict == "timeout"
            program = read(last.text(task))
            if not (edits := _without_refuted(original, program, last.check)):
                break
            text = Edited(program.source.text, dict.fromkeys(edits)).text
        return last


def _without_refuted(task: Program, program: Program, check: Check) -> list[Edit]:
    """Empty if the task's own code fails with every hint assumed, which fewer hints cannot mend."""
    edits = []
    for error in (each for each in check.diagnostics if each.severity == "error"):
        offset = program.source.offset(error.line, error.column)
        if (member := program.member_at(offset)) is None:
            return []
        old = task.named.get(member.name)
        hint = _hint_at(member, old, offset, error.message)
        if hint and hint.kind == "invariant" and check.stage > Stage.SYNTAX and (parts := _weaker(hint)):
            separator = newline_of(program.source.text) + program.source.indentation(hint.start)
            edits.append((hint.start, hint.end, separator.join(f"invariant {part}" for part in parts)))
        elif hint or old is None:
            edits.append(removal(hint or member.node))
        elif check.verdict == "timeout":  # Dafny does not say which hint took the time
            edits += [
                removal(node) for node in _added(member, old) if node.kind in ("assert", "calc", "forall")
            ]
        elif check.stage > Stage.SYNTAX:
            return []
    return edits


def _added(member: Member, old: Member | None) -> list[Node]:
    """The hints that may go, outer ones first: those of replies, any invariant, and any step of a lemma."""
    if old and old.is_lemma and old.node.one("ensures"):
        old = None
    own = {tuple(node.tokens) for node in old.node.walk() if node.kind in _STATEMENTS} if old else set()
    heads = (
        {_head(node) for node in old.node.walk() if node.kind in ("if", "match", "forall")} if old else set()
    )
    blocks = (node for node in member.node.walk() if node.kind == "block")
    statements = [each for block in blocks for each in block.children if each.kind in _STATEMENTS]
    fresh = [each for each in statements if tuple(each.tokens) not in own and _head(each) not in heads]
    clauses = [node for node in member.node.walk() if node.kind in ("invariant", "decreases")]
    return sorted([*fresh, *clauses], key=lambda node: (node.start, -node.end))


def _head(node: Node) -> tuple[str, ...]:
    body = node.one("block", "case")
    return tuple(node.source.tokens[node.first : body.first if body else node.last])


def _hint_at(member: Member, old: Member | None, offset: int, message: str) -> Node | None:
    """The innermost hint to blame for an error. A helper that does not verify goes whole."""
    around = [node for node in _added(member, old) if node.start <= offset < node.end]
    if "postcondition" in message.lower():
        around = [node for node in around if node.kind == "forall"]
    if around or not ("decreas" in message or "terminat" in message):
        return around[-1] if around else None
    loops = [node for node in member.node.walk() if node.kind in LOOPS and node.start <= offset < node.end]
    return (loops[-1] if loops and loops[-1].start == offset else member.node).one("decreases")


def _weaker(invariant: Node) -> list[str]:
    """What may hold in its place: the parts of `a && b` or `a <= b < c`, or a bound that is wider by one."""
    claim = next(child for child in reversed(invariant.children) if child.kind != "semicolon").unbracketed
    if claim.kind == "binary" and "&&" in claim.parts():
        return [part.text for part in claim.children]
    if claim.kind == "binary" and claim.name == "relation" and len(claim.children) > 2:
        text = claim.source.text
        return [f"{a.text} {text[a.end : b.start].strip()} {b.text}" for a, b in pairwise(claim.children)]
    operator = operators(claim)[0] if claim.kind == "binary" else ""
    if operator not in ("<", ">", "<=", ">="):
        return []
    low, high = claim.children if "<" in operator else reversed(claim.children)
    if "=" not in operator:
        return [f"{low.text} <= {high.text}"]
    is_bound = "name" in (low.kind, high.kind) and high.tokens[-2:] != ["+", "1"]
    return [f"{low.text} <= {operand(high.text, 'shift')} + 1"] * is_bound
