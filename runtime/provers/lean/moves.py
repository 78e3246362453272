"""Moves for a goal: the templates of a family, filled in from the goal and the file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from random import Random
from string import Template

from refold.runtime.provers.lean.blocks import sequence
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.goals import Goal, Local
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.text.outline import THEOREMS

_WORD = re.compile(r"[\w.?!']+")
_RECURSIVE = re.compile(r"(List|Nat|ℕ)\b")
_FINITE = re.compile(r"(Bool|Option|Ordering|Sum|Except)\b|.* [⊕×] ")
_NO_CASES = re.compile(r"(Type|Sort|Prop)\b|.*→|[α-ω]\S*$")


class Moves:
    def __init__(self, context: Context, goal: Goal, banned: Collection[str], rng: Random) -> None:
        # In a definition a goal may ask for data, and any value would close it.
        self._opening = sequence("" if context.target.kind in THEOREMS else "show (_ : Prop)", goal.opening)
        self._banned = frozenset(banned)
        self._rng = rng
        self._slots = _slots(context, goal, self._banned)
        finishers = filter(self.is_usable, TABLES.finishers)
        self._fragments = TABLES.fragments | {"finish": f"(first | {' | '.join(finishers)})"}

    def is_usable(self, move: str) -> bool:
        return self._banned.isdisjoint(_WORD.findall(move))

    def closing(self, family: str) -> list[str]:
        """Moves that may close the goal, likeliest first: each template has a turn before any has two."""
        filled = [self._filled(template) for template in TABLES.families[family].moves]
        ranked = [(turn, move) for moves in filled for turn, move in enumerate(moves)]
        return [
            move for _, move in sorted(ranked, key=lambda pair: pair[0] + self._rng.random() * (pair[0] > 0))
        ]

    def partial(self, family: str) -> str:
        """A move that may get some of the way."""
        moves = [move for template in TABLES.families[family].partial for move in self._filled(template)[:2]]
        return self._rng.choice(moves or ["intros"])

    def _filled(self, template: str) -> list[str]:
        while (expanded := Template(template).safe_substitute(self._fragments)) != template:
            template = expanded
        if not self.is_usable(template):
            return []
        names = Template(template).get_identifiers()
        choices = product(*(self._slots[name] for name in names))
        moves = (Template(template).substitute(dict(zip(names, each, strict=True))) for each in choices)
        return [sequence(self._opening, _without_gaps(move)) for move in moves]


def _without_gaps(move: str) -> str:
    """Close up a list in which a slot was empty."""
    move = re.sub(r"(?<=\[)(, )+|(, )+(?=\]|, )", "", move)
    return move.replace(" []", "")


def _slots(context: Context, goal: Goal, banned: Collection[str]) -> Mapping[str, Sequence[str]]:
    """What each `$name` of a template may stand for. A template with a slot that has no value is dropped.

    `known` is `definitions` that may be empty. Lemmas are the file's earlier theorems, and citations are
    the names that similar theorems' proofs use. `imported` adds what a project's other files may define.
    """
    offered = (context.definitions(goal), context.lemmas(goal), context.cited, goal.constants)
    definitions, lemmas, cited, constants = (
        [name for name in each[:20] if name not in banned] for each in offered
    )
    data = _data(goal)
    finite = [local.name for local in data if not _RECURSIVE.match(local.type)][:3]
    unknown = [
        name
        for name in constants
        if name.rpartition(".")[2][0].islower() and not any(known.endswith(name) for known in definitions)
    ]
    return {
        "known": [", ".join(definitions)],
        "definitions": _listed(definitions),
        "function": [*definitions, *unknown][:3],
        "constant": unknown[:3],
        "imported": _listed([*definitions, *unknown[:3]]) if unknown and context.imports_a_project else [],
        "lemma": lemmas[:4],
        "other": lemmas[1:2] + lemmas[:1],
        "lemmas": _listed(lemmas[:3]),
        "citation": cited[:4],
        "citations": _listed(cited[:3]) + _listed(cited[:7]),
        "variable": [local.name for local in data[:3]],
        "inductive": list(_inductions(data)),
        "cases": [" <;> ".join(f"cases {name}" for name in names) for names in _groups(data, finite)],
        "hypothesis": [local.name for local in goal.hypotheses[::-1][:2]],
        "namesake": context.namesakes,
        "condition": list(_conditions(goal))[:2],
    }


def _listed(names: Sequence[str]) -> list[str]:
    return [", ".join(names)] if names else []


def _data(goal: Goal) -> list[Local]:
    """The variables worth taking apart, the most promising first."""
    mentioned = [word.partition(".")[0] for word in goal.words]
    data = [each for each in goal.locals if not each.is_hypothesis and each.name in mentioned]

    def promise(local: Local) -> tuple[bool, bool, int]:
        is_list = local.type.startswith("List") or (not local.type and bool(re.match(r"l|.s", local.name)))
        return is_list, bool(local.type), mentioned.count(local.name)

    usable = (local for local in data if not _NO_CASES.match(local.type or local.name))
    return sorted(usable, key=promise, reverse=True)


def _groups(data: Sequence[Local], finite: Sequence[str]) -> list[Sequence[str]]:
    pair = [local.name for local in data[:2]]
    return [names for names in dict.fromkeys([tuple(finite), tuple(pair)]) if len(names) > 1]


def _inductions(data: Sequence[Local]) -> Iterator[str]:
    for local in [each for each in data if not _FINITE.match(each.type)][:3]:
        others = [each.name for each in data[:4] if each is not local and each.type]
        yield " ".join([local.name, "generalizing", *others]) if others else local.name


def _conditions(goal: Goal) -> Iterator[str]:
    said = " ".join(goal.target).replace("= =", "==")
    yield from re.findall(r"\bif (?:\S+ : )?([\w .=<≤∈]+?) then", said)
    numbers = [local.name for local in goal.locals if local.type in ("Nat", "Int", "ℕ", "ℤ")]
    if len(numbers) > 1:
        yield f"{numbers[-2]} ≤ {numbers[-1]}"
    if numbers:
        yield f"{numbers[-1]} = 0"
