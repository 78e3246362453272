"""The `tactics` model: a seeded proposer that needs no account."""

from refold.runtime.models.tactics.model import Tactics

__all__ = ["Tactics"]
