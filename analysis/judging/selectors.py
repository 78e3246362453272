"""The ways of choosing an answer or abstaining, each a family of threshold rules."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from refold.events.base import Record
from refold.projections.coverage import AnswerClass, Observation, diagnose

Thresholds = tuple[float, ...]
Feature = Literal["c_typ", "c_prf", "margin", "votes"]
Mask = NDArray[np.bool_]

TYPED = (0.0, 0.25, 0.5, 0.75, 0.9)
PROVED = (0.0, 0.1, 0.25, 0.5, 0.75)
MARGINS = (-0.5, 0.0, 0.1, 0.25, 0.5)
VOTE_SHARES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
VOTE_STEPS = (*(step / 20 for step in range(20, 5, -1)), 0.0)


class Selector(Record, frozen=True):
    name: str
    source: Literal["proof", "votes", "proof or votes"]  # of the answer that it would give
    features: tuple[Feature, ...] = ()  # each must reach its threshold
    grid: tuple[Thresholds, ...] = ((),)  # in lexicographic order
    chain: tuple[Thresholds, ...] = ((),)  # nested, strictest first, and fixed before any data are seen

    def candidate(self, observation: Observation) -> AnswerClass | None:
        proved = observation.selected if self.source != "votes" else None
        return proved or (observation.favourite if self.source != "proof" else None)


def _one_axis(name: str, feature: Feature, levels: Sequence[float]) -> Selector:
    rules = tuple((level,) for level in levels)
    return Selector(name, "proof", (feature,), rules, rules[::-1])


COVCAL = Selector(
    "COVCAL",
    "proof",
    ("c_typ", "c_prf", "margin"),
    tuple(product(TYPED, PROVED, MARGINS)),
    tuple((0.0, 0.0, margin) for margin in reversed(MARGINS)),
)
VOTES = Selector(
    "confidence-only",
    "votes",
    ("votes",),
    tuple((share,) for share in VOTE_SHARES),
    tuple((share,) for share in VOTE_STEPS),
)
SELF_CONSISTENCY = Selector("self-consistency", "votes")
BASELINES = (
    SELF_CONSISTENCY,
    VOTES,
    Selector("proof, else votes", "proof or votes"),
    Selector("proof-existence", "proof"),
    _one_axis("typed-only", "c_typ", TYPED),
    _one_axis("proved-only", "c_prf", PROVED),
    _one_axis("margin-only", "margin", MARGINS),
)


def features_of(observation: Observation) -> dict[Feature, float]:
    found, favourite = diagnose(observation), observation.favourite
    return {
        "c_typ": found.c_typ,
        "c_prf": found.c_prf,
        "margin": -np.inf if found.margin is None else found.margin,
        "votes": favourite.weight if favourite else 0.0,
    }


class Counts(Record, frozen=True):
    accepted: int
    errors: int


class Pool:
    """Labelled problems as arrays, so that any rule is counted on any part of them at once."""

    def __init__(self, labelled: Sequence[Observation]) -> None:
        self.observations = labelled
        self.everything: Mask = np.ones(len(labelled), dtype=bool)
        rows = [features_of(observation) for observation in labelled]
        self._features = {name: np.array([row[name] for row in rows]) for name in (*COVCAL.features, "votes")}
        self._outcomes: dict[str, tuple[Mask, Mask]] = {}

    def accepts(self, selector: Selector, rule: Thresholds) -> Mask:
        accepted, _ = self._outcome(selector)
        for feature, threshold in zip(selector.features, rule, strict=True):
            accepted = accepted & (self._features[feature] >= threshold)
        return accepted

    def count(self, selector: Selector, rule: Thresholds, among: Mask) -> Counts:
        accepted = self.accepts(selector, rule) & among
        _, wrong = self._outcome(selector)
        return Counts(int(np.count_nonzero(accepted)), int(np.count_nonzero(accepted & wrong)))

    def _outcome(self, selector: Selector) -> tuple[Mask, Mask]:
        """Where it has an answer to give, and where that is wrong."""
        if selector.source not in self._outcomes:
            chosen = [selector.candidate(observation) for observation in self.observations]
            self._outcomes[selector.source] = (
                np.array([each is not None for each in chosen], dtype=bool),
                np.array([each is not None and not each.correct for each in chosen], dtype=bool),
            )
        return self._outcomes[selector.source]
