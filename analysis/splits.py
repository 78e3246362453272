"""Development and held-out families. Once a value is learned, each family keeps its side for good."""

import random
from collections.abc import Collection, Mapping
from itertools import pairwise

from refold.events.base import Record
from refold.events.database import literal
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.value import ValueLearned
from refold.projections.scope import query

HELD_OUT_SHARE = 1 / 3


class Split(Record, frozen=True):
    development: tuple[str, ...]
    held_out: tuple[str, ...]


def learned_values(reader: Reader) -> list[ValueLearned]:
    """Oldest first, whichever runs they came from."""
    found = (at for run in reader.runs() for at in reader.events(run.id, ValueLearned))
    return [at.event for at in sorted(found, key=lambda at: at.seq)]


def split_families(reader: Reader, run: str, families: Collection[str], share: float, seed: int) -> Split:
    if not 0 < share < 1:
        raise RefoldError(f"the held-out share is {share:g}. It must be between 0 and 1, such as 0.33.")
    earlier = learned_values(reader)
    development = {family for learned in earlier for family in learned.model.development}
    held_out = {family for learned in earlier for family in learned.held_out}
    known = {row["family"]: row["size"] for row in reader.rows(query("family_sizes", run=literal(run)))}
    sizes = {family: known.get(family, 0) for family in set(families) - development - held_out}
    held_out |= hold_out(sizes, share, seed)
    return Split(tuple(sorted(set(families) - held_out)), tuple(sorted(held_out.intersection(families))))


def hold_out(sizes: Mapping[str, float], share: float, seed: int) -> set[str]:
    """Order the families by size, cut them into as many strata as are wanted, and draw one from each."""
    if len(sizes) < 2:
        return set()
    rng = random.Random(seed)
    ordered = sorted(sorted(sizes), key=lambda family: (sizes[family], rng.random()))
    strata = min(max(round(share * len(ordered)), 1), len(ordered) - 1)
    edges = [len(ordered) * stratum // strata for stratum in range(strata + 1)]
    return {rng.choice(ordered[start:end]) for start, end in pairwise(edges)}
