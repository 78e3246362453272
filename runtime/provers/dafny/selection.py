"""Choosing among the guesses that survived testing: each must rule out a state that the others allow."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from refold.runtime.provers.dafny.invariants import Conjecture, Family, Findings

# The solver may need a fact that others imply, and may be lost among too many.
Breadth = Literal["least", "each family", "all"]
_MAX_INVARIANTS = 16  # beyond the ranges


def choose(
    findings: Findings, order: Sequence[Family], refuted: Collection[str], breadth: Breadth
) -> list[str]:
    left = [conjecture for conjecture in findings.conjectures if conjecture.text not in refuted]
    if not findings.loop.states:
        return [conjecture.text for conjecture in left]
    ranges = _irredundant([conjecture for conjecture in left if conjecture.family == "range"])
    in_range = _union(ranges)
    goals = {goal.text for goal in findings.loop.goals}
    chosen = [conjecture for conjecture in left if conjecture.text in goals and conjecture.family != "range"]
    for family in order:
        members = [c for c in left if c.family == family and c not in chosen]
        if breadth == "least" or (family == "bound" and breadth != "all"):
            chosen += _cover(members, in_range | _union(chosen))
        else:
            chosen += _cover(members, in_range) if breadth == "each family" else _strongest(members, in_range)
    return [conjecture.text for conjecture in ranges + sorted(chosen[:_MAX_INVARIANTS], key=_dependence)]


def _irredundant(ranges: list[Conjecture]) -> list[Conjecture]:
    kept = list(ranges)
    for bound in sorted(ranges, key=lambda bound: ("||" not in bound.text, bound.excludes.bit_count())):
        stronger = (other for other in kept if other is not bound and not bound.excludes & ~other.excludes)
        if any(bound.excludes or "||" in bound.text for _ in stronger):
            kept.remove(bound)
    return kept


def _strongest(options: list[Conjecture], excluded: int) -> list[Conjecture]:
    """Those that no single other one implies."""
    chosen: list[Conjecture] = []
    for option in sorted(options, key=lambda option: _worth(option, excluded), reverse=True):
        own = option.excludes & ~excluded
        if own and all(own & ~other.excludes for other in chosen):
            chosen.append(option)
    return chosen[: _MAX_INVARIANTS // 3]


def _worth(option: Conjecture, excluded: int) -> tuple[int, int]:
    return (option.excludes & ~excluded).bit_count(), -len(option.text)


def _cover(options: list[Conjecture], excluded: int) -> list[Conjecture]:
    chosen = []
    while options:
        best = max(options, key=lambda option: _worth(option, excluded))
        if not best.excludes & ~excluded:
            break
        chosen.append(best)
        excluded |= best.excludes
    return chosen


def _union(some: Iterable[Conjecture]) -> int:
    union = 0
    for conjecture in some:
        union |= conjecture.excludes
    return union


def _dependence(conjecture: Conjecture) -> tuple[bool, bool]:
    """An index or a call is well-formed only after the plain facts about its parts."""
    return "[" in conjecture.text or "(" in conjecture.text, "::" in conjecture.text
