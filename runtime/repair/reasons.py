"""Why a declaration was left, in one line."""

from collections import Counter
from collections.abc import Sequence
from textwrap import shorten

from refold.events.checks import Check, Stage


def why_not_solved(calls: int, failures: Sequence[Check], before: Check) -> str:
    """What is wrong with the proof, and what else stood in the way of those that Lean or Dafny accepted."""
    reason = f"no proof found in {calls} calls; {complaint(before)}"
    refused = filter(_was_refused, failures)
    obstacles = Counter(why for check in refused for why in check.reasons[:1])
    if late := sum(check.verdict == "timeout" for check in failures):
        reason += f"; {late} of {len(failures)} candidates ran out of time (see --timeout)"
    return "; ".join([reason, *(f"a candidate was refused: {why}" for why, _ in obstacles.most_common(1))])


def _was_refused(check: Check) -> bool:
    return check.stage == Stage.CONTEXT or (check.verdict == "rejected" and not check.only_placeholders)


def complaint(check: Check) -> str:
    errors = (each for each in check.diagnostics if each.severity == "error")
    said = next((each.message for each in errors), None) or next(iter(check.reasons), check.verdict)
    return first_line(said)


def first_line(message: str) -> str:
    """With the next, where that is the term or the goal that it speaks of."""
    first, *rest = message.strip().splitlines() or [""]
    goal = next((line for line in rest if line.startswith("⊢")), "") if first == "unsolved goals" else ""
    term = rest[0] if rest and rest[0].startswith("  ") else ""
    return shorten(f"{first if goal or term else first.rstrip(':')} {goal or term}", 200, placeholder=" ...")
