"""The `tactics` model: a seeded proposer that needs no account."""

from refold.runtime.provers.model import Tactics

__all__ = ["Tactics"]
