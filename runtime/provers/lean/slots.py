"""What each `$name` in a move's template may stand for, likeliest first."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.goals import Goal, Local
from refold.runtime.provers.lean.premises import Ranked, ranked
from refold.runtime.verifiers.lean.library.terms import last

Slots = Mapping[str, Sequence[str]]

LEAST_ODDS = -6.0  # the logarithm, for a definition that the goal names to be unfolded

_RECURSIVE = re.compile(r"(List|Nat|ℕ)\b")
_FINITE = re.compile(r"(Bool|Option|Ordering|Sum|Except)\b|.* [⊕×] ")
_NO_CASES = re.compile(r"(Type|Sort|Prop)\b|.*→|[α-ω]\S*$")


def slots(context: Context, goal: Goal, banned: Collection[str]) -> Slots:
    """A template with a slot that has no value is dropped."""
    usable = [each for each in ranked(context, goal) if each.premise.name not in banned]
    return {**_premises(usable, goal), **_locals(goal)}


def _premises(usable: Sequence[Ranked], goal: Goal) -> Slots:
    theorems = [each for each in usable if each.premise.is_theorem]
    equations = [each for each in theorems if each.is_equation]
    unfoldable = [each for each in usable if not each.premise.is_theorem and each.odds > LEAST_ODDS]
    written = set(re.findall(r"[\w?!']+", goal.text))
    named = _names(each for each in unfoldable if last(each.premise.name) in written)[:4]
    not_simp = [each for each in usable if not each.premise.is_simp]
    # Given a lemma such as transitivity, `simp` searches at length for its side conditions.
    rules = [each for each in not_simp if each.is_equation or not each.premise.is_theorem]
    backwards = _names(sorted(equations, key=lambda each: -each.backwards))
    return {
        "fact": _names(theorems),
        "facts": _lists(_names(theorems), 3, 8),
        "equation": _names(equations),
        "backwards": backwards,
        "rule": _names(rules),  # what `simp` does not use unasked
        "rules": _lists(_names(rules), 3, 6, 2, 12) or [""],
        "lemmas": _lists(_names(each for each in not_simp if each.premise.is_theorem), 2, 5, 10),
        "function": named,
        "known": [", ".join(named)],  # may be empty
        "definitions": _lists(named, 4) + _lists(_names(unfoldable), 8),
    }


def _names(premises: Iterable[Ranked]) -> list[str]:
    return list(dict.fromkeys(each.premise.name for each in premises))


def _lists(names: Sequence[str], *lengths: int) -> list[str]:
    return list(dict.fromkeys(", ".join(names[:length]) for length in lengths if names))


def _locals(goal: Goal) -> Slots:
    data = _data(goal)
    finite = [local.name for local in data if not _RECURSIVE.match(local.type)][:3]
    return {
        "variable": [local.name for local in data[:3]],
        "inductive": list(_inductions(data)),
        "cases": [" <;> ".join(f"cases {name}" for name in names) for names in _groups(data, finite)],
        "hypothesis": [local.name for local in goal.hypotheses[::-1][:3]],
        "condition": list(_conditions(goal))[:2],
    }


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
