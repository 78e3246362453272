"""Moves for a goal: the templates of a family, filled in from the goal, the file and its imports."""

import re
from collections.abc import Collection, Iterable, Mapping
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

INSTANTIATED = 40  # premises that `$instance` tries
SHORT_OPTIONS = (4, 15)  # the release from which `(name := value)` and `+name` set a tactic's options
_OPTIONS = re.compile(r"(?: \(\w+ := [\w.]+\)| \+\w+)+")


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
        choices = {name: _first(filter(self._is_possible, each)) for name, each in TABLES.choices.items()}
        instances = (f"(apply {name} <;> assumption)" for name in self._slots["fact"][:INSTANTIATED])
        return TABLES.fragments | choices | {"instance": _first(instances)}

    def _is_possible(self, alternative: str) -> bool:
        return self.is_usable(_expanded(alternative, TABLES.fragments))

    def _filled(self, template: str, count: int) -> list[str]:
        template = _expanded(template, self._fragments)
        if not self.is_usable(template):
            return []
        if self._context.release < SHORT_OPTIONS:
            template = _OPTIONS.sub(_as_config, template)
        names = list(dict.fromkeys(re.findall(r"\$(\w+)", template)))
        values = [self._slots.get(name, ())[:count] for name in names]
        places = sorted(product(*(range(len(each)) for each in values)), key=sum)[:count]
        chosen = [
            {name: each[at] for name, each, at in zip(names, values, place, strict=True)} for place in places
        ]
        return [self._move(template, each) for each in chosen]

    def _move(self, template: str, values: Mapping[str, str]) -> str:
        own = {name: value for name, value in _without_repeats(values).items() if name != "analogy"}
        move = _without_gaps(Template(template).safe_substitute(own))
        if "analogy" in values:  # a whole proof, which brings its own variables into scope
            return move.replace("$analogy", placed(values["analogy"], move.index("$")))
        return sequence(self._opening, move)


def _expanded(template: str, fragments: Mapping[str, str]) -> str:
    while (expanded := Template(template).safe_substitute(fragments)) != template:
        template = expanded
    return template


def _as_config(options: re.Match[str]) -> str:
    """Older releases take all of a tactic's options in one structure."""
    pairs = re.findall(r"(\w+)(?: := ([\w.]+))?", options[0])
    fields = ", ".join(f"{name} := {value or 'true'}" for name, value in pairs)
    return f" (config := {{ {fields} }})"


def _without_repeats(values: Mapping[str, str]) -> Mapping[str, str]:
    """A lemma that one step rewrites with is left out of the lists, where it would undo that, or loop."""
    alone = {values[name] for name in ("equation", "backwards") if name in values}
    lists = (name for name in ("few_equations", "rules") if name in values)
    kept = {name: (each for each in values[name].split(", ") if each not in alone) for name in lists}
    return {**values, **{name: ", ".join(each) for name, each in kept.items()}}


def _first(alternatives: Iterable[str]) -> str:
    return f"(first | {' | '.join(alternatives) or 'fail'})"


def _without_gaps(move: str) -> str:
    """Close up a list in which a slot was empty."""
    move = re.sub(r"(?<=\[)(, )+|(, )+(?=\]|, )", "", move)
    return move.replace(" []", "")
