"""From a check to the fields that rules rank, and whether a winner becomes the incumbent."""

import re

from refold.events.base import digest
from refold.events.checks import Check, Stage
from refold.events.repair import Candidate, Terms, Weights
from refold.projections.credit import credit
from refold.projections.rules import Rule

UNCHECKED_ERRORS = 1_000_000  # the error count of a candidate that was refused, timed out or crashed
TOKEN_SCALE = 10_000
EFFORT_SCALE = 1_000

# Metavariable numbers and positions differ between two failures of the same kind.
_INCIDENTAL = re.compile(r"\?[\w.]*\d|\b(?:line|column) \d+|\(\d+,\s*\d+\)|:\d+:\d+")


def signature(check: Check) -> str:
    """The digest of a check's normalised diagnostics."""
    said = [check.verdict, *check.reasons]
    for diagnostic in check.diagnostics:
        if diagnostic.severity == "error" or diagnostic.goals:
            said += (diagnostic.message, *diagnostic.goals)
    return digest(*_INCIDENTAL.sub("?", " ".join(said)).split())


def level(check: Check) -> float:
    """The stage reached, and within it up to a half for having few goals open."""
    if check.stage in (Stage.ERRORS, Stage.GOALS):
        return check.stage + 0.5 / max(check.open_goals, 1)
    return float(check.stage)


def error_count(check: Check) -> int:
    return UNCHECKED_ERRORS if check.stage == Stage.UNCHECKED else check.errors


def measure(
    check: Check, parent: Check, seen: int, tokens: int, weights: Weights
) -> tuple[dict[str, float], Terms]:
    """A candidate's fields and credit terms. `seen` counts earlier rounds' candidates with its signature."""
    v = float(check.verdict == "solved")
    p = round(level(check) - level(parent), 9)
    e = error_count(check)
    n = float(seen == 0)
    r = 0.0 if v else float(seen)
    terms = Terms(
        success=v,
        progress=p,
        errors_removed=_share_removed(error_count(parent), e),
        placeholders_removed=_share_removed(parent.placeholders, check.placeholders),
        novelty=n,
        repeats=r,
        tokens=tokens / TOKEN_SCALE,
        effort=min(check.effort / EFFORT_SCALE, 1.0),
    )
    i = float(check.verdict != "rejected")
    c = credit(terms, weights)
    return {"v": v, "i": i, "p": p, "e": e, "h": check.placeholders, "n": n, "r": r, "c": c}, terms


def _share_removed(before: int, after: int) -> float:
    """From -1 to 1, so that one huge count cannot drown the other terms."""
    return (before - after) / max(before, after, 1)


def may_become_parent(winner: Check, incumbent: Check) -> bool:
    """Never a cheat, and never an unverified file after a verified one."""
    if winner.verdict == "rejected" and not winner.only_placeholders:
        return False
    return winner.verdict == "solved" or incumbent.verdict != "solved"


def improves_on(rule: Rule, winner: Candidate, incumbent: Check, *, is_task: bool) -> bool:
    """Whether a sequential controller's newest candidate beats its best state so far."""
    fields, _ = measure(incumbent, incumbent, 0, 0, Weights())
    if is_task:
        fields["i"] = 1.0  # the task's own placeholders are nobody's breach
    return rule.key(winner) > rule.key(Candidate(0, winner.fields | fields))
