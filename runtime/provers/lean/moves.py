"""Moves for a goal: the templates of a family, filled in from the goal, the file and its imports."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import product
from random import Random
from string import Template

from refold.runtime.provers.lean.analogies import analogies, openers
from refold.runtime.provers.lean.blocks import placed, sequence
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.goals import Goal
from refold.runtime.provers.lean.slots import slots
from refold.runtime.provers.lean.tables import TABLES, WORD
from refold.runtime.verifiers.lean.text.outline import THEOREMS

APPLIED = 8  # premises that `$applying` tries
INSTANTIATED = 40  # and `$instance`, for each of which a try costs far less
SHORT_OPTIONS = (4, 15)  # the release from which `(name := value)` and `+name` set a tactic's options


class Moves:
    def __init__(self, context: Context, goal: Goal, banned: Collection[str], rng: Random) -> None:
        # In a definition a goal may ask for data, and any value would close it.
        self._opening = sequence("" if context.target.kind in THEOREMS else "show (_ : Prop)", goal.opening)
        self._context = context
        self._banned = frozenset(banned)
        self._rng = rng
        self._slots = dict(slots(context, goal, self._banned))
        if goal is context.goal:
            self._slots |= {
                "analogy": self._analogies,
                "opener": list(dict.fromkeys(openers(self._analogies))),
            }

    def is_usable(self, move: str) -> bool:
        return self._banned.isdisjoint(WORD.findall(move))

    def closing(self, family: str, depth: int = 1) -> list[str]:
        """Moves that may close the goal: of each template, `depth` times as many as the table says."""
        filled = [self._filled(each, count * depth) for each, count in TABLES.families[family].moves.items()]
        # In the table's order, which has cheap templates first. The seed mixes in each one's later moves.
        ranked = [
            (at + turn / len(moves) * (1 + self._rng.random()), move)
            for at, moves in enumerate(filled)
            for turn, move in enumerate(moves)
        ]
        return list(dict.fromkeys(move for _, move in sorted(ranked)))

    def partial(self, family: str) -> str:
        """A move that may get some of the way."""
        moves = [move for template in TABLES.families[family].partial for move in self._filled(template, 2)]
        return self._rng.choice(moves or ["intros"])

    @cached_property
    def _analogies(self) -> list[str]:
        return list(filter(self.is_usable, analogies(self._context)))

    @cached_property
    def _fragments(self) -> dict[str, str]:
        applied = (f"(apply {name} <;> $side)" for name in self._slots["fact"][:APPLIED])
        choices = {name: _first(filter(self.is_usable, each)) for name, each in TABLES.choices.items()}
        instances = (f"(apply {name} <;> assumption)" for name in self._slots["fact"][:INSTANTIATED])
        return TABLES.fragments | choices | {"applying": _first(applied), "instance": _first(instances)}

    def _filled(self, template: str, count: int) -> list[str]:
        while (expanded := Template(template).safe_substitute(self._fragments)) != template:
            template = expanded
        if not self.is_usable(template):
            return []
        if self._context.release < SHORT_OPTIONS:
            template = re.sub(r"\((\w+ := [\w.]+)\)", r"(config := { \1 })", template)
            template = re.sub(r" \+(\w+)", r" (config := { \1 := true })", template)
        names = list(dict.fromkeys(re.findall(r"\$(\w+)", template)))
        values = [self._slots.get(name, ())[:count] for name in names]
        places = sorted(product(*(range(len(each)) for each in values)), key=sum)[:count]
        chosen = [
            {name: each[at] for name, each, at in zip(names, values, place, strict=True)} for place in places
        ]
        if names[:1] == ["analogy"]:  # a whole proof, which brings its own variables into scope
            margin = template.index("$")
            return [template.replace("$analogy", placed(each["analogy"], margin)) for each in chosen]
        return [
            sequence(self._opening, _without_gaps(Template(template).safe_substitute(each)))
            for each in chosen
        ]


def _first(alternatives: Iterable[str]) -> str:
    return f"(first | {' | '.join(alternatives) or 'fail'})"


def _without_gaps(move: str) -> str:
    """Close up a list in which a slot was empty."""
    move = re.sub(r"(?<=\[)(, )+|(, )+(?=\]|, )", "", move)
    return move.replace(" []", "")
