"""Proposals for Lean."""

from random import Random

from refold.runtime.models.base import Brief


def propose(brief: Brief, rng: Random) -> str | None:
    return "by\n  intros\n  " + rng.choice(["simp_all", "omega", "rfl", "simp", "constructor <;> simp_all"])
