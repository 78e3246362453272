"""A cap on the work of a portfolio.

Lean cannot limit one tactic, and `first` cannot recover from a limit. So the declaration gets a low limit of
heartbeats. Lean's error names the move that ran into it, which is then refuted; those after it wait.
"""

import re
from collections.abc import Iterable, Sequence

from refold.runtime.provers.lean.blocks import column
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof
from refold.runtime.provers.lean.settling import Change
from refold.runtime.verifiers.lean.text.outline import Command

# Lean's default is 200,000. The odd figures tell our limits from a person's.
HEARTBEATS = 4_001
WITH_MATHLIB = 30_001  # whose tactics and instances cost more
MOST = 199_001
PER_FAULT, PER_KEPT_LINE = 3_000, 1_000  # more, where a written proof is kept around the portfolios
PER_STOP = 1_000  # and for each time that the limit was reached at no step in particular

CAP = re.compile(r"set_option maxHeartbeats \d*001 in\s+")


def capped(
    declaration: str, context: Context, history: Sequence[Proof], faults: int = 0, kept_lines: int = 0
) -> str:
    """With no cap once a step that someone wrote has run into one, or where Lean takes no `... in`."""
    bare = declaration[found.end() :] if (found := CAP.match(declaration)) else declaration
    if context.is_mutual or any(is_cut_short(proof) and not proof.is_stopped_at_by for proof in history):
        return bare
    heartbeats = HEARTBEATS if "linarith" in context.missing_tactics else WITH_MATHLIB
    heartbeats += PER_FAULT * faults + PER_KEPT_LINE * kept_lines
    heartbeats = min(heartbeats + PER_STOP * sum(proof.is_stopped_at_by for proof in history), MOST)
    return (
        f"set_option maxHeartbeats {heartbeats} in\n{' ' * column(context.text, context.target.start)}{bare}"
    )


def is_capped(text: str, command: Command) -> bool:
    return CAP.match(text, command.start) is not None


def uncapping(text: str, commands: Iterable[Command]) -> list[Change]:
    found = (CAP.match(text, command.start) for command in commands)
    return [(*each.span(), "") for each in found if each]


def is_cut_short(proof: Proof) -> bool:
    """Whether our cap may have stopped a step that someone wrote, or the statement."""
    stopped = proof.out_of_heartbeats
    return is_capped(proof.text, proof.command) and stopped is not None and not proof.is_in_portfolio(stopped)
