"""Dividing labelled problems into dev, cal and test."""

import random
from collections.abc import Sequence

import numpy as np

from refold.analysis.judging.selectors import Mask
from refold.projections.coverage import Observation, Split

Splits = dict[Split, Mask]

SHARES: dict[Split, float] = {"cal": 0.4, "dev": 0.2, "test": 0.4}  # in the order in which they are cut


def split(labelled: Sequence[Observation], seed: int, *, keep_given: bool = True) -> Splits:
    """It depends on the ids and the seed alone, not on the order of the problems."""
    given = {each.id: each.split for each in labelled if keep_given and each.split}
    places = given | _shuffled([each.id for each in labelled if each.id not in given], seed)
    return {name: np.array([places[each.id] == name for each in labelled], dtype=bool) for name in SHARES}


def without_test(splits: Splits) -> Splits:
    """Every label goes into the certificate, and none is left to try it on."""
    return splits | {"cal": splits["cal"] | splits["test"], "test": np.zeros_like(splits["test"])}


def _shuffled(ids: list[str], seed: int) -> dict[str, Split]:
    ids.sort()
    random.Random(seed).shuffle(ids)
    cuts = [name for name, share in SHARES.items() for _ in range(round(len(ids) * share))]
    return {name: cuts[index] if index < len(cuts) else "cal" for index, name in enumerate(ids)}
