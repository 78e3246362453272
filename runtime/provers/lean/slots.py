"""What each `$name` in a move's template may stand for, likeliest first."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.goals import Goal, Local
from refold.runtime.provers.lean.premises import Ranked, ranked
from refold.runtime.verifiers.lean.library.terms import last

Slots = Mapping[str, Sequence[str]]

LEAST_ODDS = -7.0  # the logarithm, for a definition that the goal names to be unfolded

_TRANSITIVITY = re.compile(r"[@._]trans$|[@.]l[et]_of_l[et]_of_l[et]$")
_RECURSIVE = re.compile(r"(List|Nat|ℕ)\b")
_FINITE = re.compile(r"(Bool|Option|Ordering|Sum|Except)\b|.* [⊕×] ")
_NO_CASES = re.compile(r"(Type|Sort|Prop)\b|.*→|[α-ω]\S*$")


def slots(context: Context, goal: Goal, banned: Collection[str]) -> Slots:
    """A template with a slot that has no value is dropped."""
    usable = [each for each in ranked(context, goal) if each.premise.name not in banned]
    return {**_premises(usable, goal), **_locals(goal)}


def _premises(usable: Sequence[Ranked], goal: Goal) -> Slots:
    theorems = [each for each in usable if each.premise.is_theorem]
    facts = _names(sorted(theorems, key=lambda each: -each.applied))
    # Without `@`, a lemma whose instances are not known yet makes `solve_by_elim` succeed with an error.
    explicit = [f"@{name}" for name in facts]
    rewriting = sorted(usable, key=lambda each: -each.forwards)
    equations = [each for each in rewriting if each.premise.is_theorem and each.is_equation]
    unfoldable = [each for each in rewriting if not each.premise.is_theorem and each.odds > LEAST_ODDS]
    named = _named(unfoldable, goal)
    # Given a lemma such as transitivity, `simp` searches at length for its side conditions.
    rules = _names(_not_simp(each for each in rewriting if each.is_equation or not each.premise.is_theorem))
    return {
        "fact": facts,
        "transitivity": [name for name in explicit if _TRANSITIVITY.search(name)],
        "equation": _names(equations),
        "backwards": _names(sorted(equations, key=lambda each: -each.backwards)),
        "rule": rules,
        "rules": _lists(rules, 3, 6, 2, 12) or [""],
        "lemmas": _lists(_names(_not_simp(theorems)), 2, 5, 10),
        "function": named,
        "known": [", ".join(named)],  # may be empty
        "definitions": _lists(named, 4) + _lists(_names(unfoldable), 8),
        # These two have one value, so that a template that has them varies in its other slots.
        "few_facts": [", ".join(explicit[:8])],
        "few_equations": [", ".join(_names(_not_simp(equations))[:4])],
    }


def _not_simp(premises: Iterable[Ranked]) -> Iterator[Ranked]:
    """What `simp` does not use unasked."""
    return (each for each in premises if not each.premise.is_simp)


def _named(definitions: Sequence[Ranked], goal: Goal) -> list[str]:
    """Those that the goal names. Of `List.map` and `Array.map`, only the likelier."""
    written = set(re.findall(r"[\w?!']+", goal.text))
    found: dict[str, str] = {}
    for name in _names(definitions):
        if last(name) in written:
            found.setdefault(last(name), name)
    return list(found.values())[:4]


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
        fixed = {local.name, *re.split("[ .]", local.type)}  # what its type depends on cannot vary
        others = [each.name for each in data[:4] if each.name not in fixed and each.type]
        yield " ".join([local.name, "generalizing", *others]) if others else local.name


def _conditions(goal: Goal) -> Iterator[str]:
    said = " ".join(goal.target).replace("= =", "==")
    yield from re.findall(r"\bif (?:\S+ : )?([\w .=<≤∈]+?) then", said)
    numbers = [local.name for local in goal.locals if local.type in ("Nat", "Int", "ℕ", "ℤ")]
    if len(numbers) > 1:
        yield f"{numbers[-2]} ≤ {numbers[-1]}"
    if numbers:
        yield f"{numbers[-1]} = 0"
