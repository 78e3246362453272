"""Proposals for Lean: portfolios of moves, chosen from the goal, the diagnostics and the rest of the file."""

from refold.runtime.provers.lean.proposer import propose

__all__ = ["propose"]
