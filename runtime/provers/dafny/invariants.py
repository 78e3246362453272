"""Testing guesses at invariants: which hold in every observed state, and what they rule out nearby."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise, permutations
from random import Random
from typing import Literal

from refold.runtime.provers.dafny import conjectures, equations
from refold.runtime.provers.dafny.evaluation import Closure, Evaluator
from refold.runtime.provers.dafny.execution import observe
from refold.runtime.provers.dafny.loops import Loop, loops_of
from refold.runtime.provers.dafny.terms import parse
from refold.runtime.provers.dafny.values import State, Undefined, Unknown, disturbed
from refold.runtime.verifiers.dafny.program import read

Family = Literal["range", "goal", "function", "equation", "history", "bound"]
MAX_LOOPS = 8  # of one member
_STATES = 160
_NEIGHBOURS = 400
_GUESSES = 2500  # of one family
_STEPS = 250_000  # for testing one family


@dataclass(frozen=True)
class Conjecture:
    text: str
    family: Family
    excludes: int  # a bit for each neighbouring state in which it is false


@dataclass(frozen=True)
class Findings:
    loop: Loop
    conjectures: tuple[Conjecture, ...]
    measures: tuple[str, ...]  # what falls on every pass


@lru_cache(maxsize=64)
def study(text: str, name: str) -> tuple[Findings, ...]:
    """For each loop of a member. It depends on the text alone, so all the calls of a task share it."""
    program = read(text)
    member, evaluator, rng = program.callables[name], Evaluator(program), Random(0)
    nodes = loops_of(member)[:MAX_LOOPS]
    visits = observe(evaluator, member, rng) if nodes else {}
    loops = [Loop(program, member, node, visits.get(node, [])) for node in nodes]
    found: list[Findings] = []
    for loop in loops:
        found.append(_Trial(evaluator, loop, rng).findings(earlier=[c for f in found for c in f.conjectures]))
    return tuple(found)


class _Trial:
    def __init__(self, evaluator: Evaluator, loop: Loop, rng: Random) -> None:
        self._evaluator, self._loop = evaluator, loop
        self._states = rng.sample(loop.states, min(len(loop.states), _STATES))
        self._states += [visit[end] for visit in loop.visits[:40] if visit for end in (0, -1)]
        self._neighbours = [self._neighbour(rng) for _ in range(_NEIGHBOURS if self._states else 0)]
        self._verdicts: dict[str, Closure | None] = {}

    def _neighbour(self, rng: Random) -> State:
        state = dict(rng.choice(self._states))
        names = [name for name in state if name in self._loop.changed] if rng.random() < 0.7 else list(state)
        for name in rng.sample(names, min(len(names), rng.choice((1, 1, 2)))):
            state[name] = disturbed(state[name], rng)
        return state

    def findings(self, earlier: Sequence[Conjecture]) -> Findings:
        loop, evaluator, some = self._loop, self._evaluator, self._states[:90]
        found = list(self._tested("range", conjectures.ranges(loop)))
        guesses: dict[Family, Iterable[str]] = {"goal": conjectures.generalisations(loop)}
        if some:
            guesses["equation"] = equations.polynomials(evaluator, loop, some)
            guesses["function"] = equations.applications(evaluator, loop, some)
            guesses["history"] = conjectures.histories(loop)
            for conjecture in earlier:
                found += self._tested(conjecture.family, [[conjecture.text]])
        for family, texts in guesses.items():
            found += self._tested(family, ([text] for text in texts))
        found += self._tested("bound", conjectures.bounds(loop) if some else ())
        return Findings(loop, tuple(found), tuple(self._measures()))

    def _tested(self, family: Family, ladders: Iterable[Sequence[str]]) -> Iterator[Conjecture]:
        limit = self._evaluator.spent + _STEPS
        for ladder in islice(ladders, _GUESSES):
            for text in ladder:
                fresh = text not in self._verdicts
                if fresh:
                    self._verdicts[text] = self._survivor(text)
                if closure := self._verdicts[text]:
                    yield from [Conjecture(text, family, self._excluded(closure))] if fresh else []
                    break
            if self._evaluator.spent > limit:
                return

    def _survivor(self, text: str) -> Closure | None:
        node = parse(text)
        if node is None or (self._states and not node.names() & self._loop.changed):
            return None
        closure, unknown = self._evaluator.compile(node), 0
        for position, state in enumerate(self._states):
            holds = self._evaluator.holds(closure, state)
            unknown += holds is None
            if holds is False:  # a state that refutes one guess tends to refute the next
                self._states.insert(0, self._states.pop(position))
                return None
            if unknown > 4 + position // 4:
                return closure if any(text == goal.text for goal in self._loop.goals) else None
        return closure

    def _excluded(self, closure: Closure) -> int:
        verdicts = (self._evaluator.holds(closure, state) for state in self._neighbours)
        return sum(1 << position for position, holds in enumerate(verdicts) if holds is False)

    def _measures(self) -> Iterator[str]:
        loop = self._loop
        terms = [*loop.variables(int), *loop.lengths][:8]
        steps = [pair for visit in loop.visits for pair in pairwise(visit)][:_STATES]
        sums = [f"{a} {sign} {b}" for sign in "-+" for a, b in permutations(terms, 2)]
        for text in [*terms, *sums] if steps else []:
            node = parse(text)
            closure = self._evaluator.compile(node) if node else None
            try:
                values = (
                    [self._evaluator.value(closure, state) for state in step] for step in steps if closure
                )
                yield from [text] if all(after < before and before >= 0 for before, after in values) else []
            except (Undefined, Unknown):
                continue
