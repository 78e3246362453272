"""Where to fork: a seeded sample of the points at which another rule disagrees, spread over families."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.forks import ForksSampled
from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeStarted, RepairSettings
from refold.projections.pools import Pools, count
from refold.projections.rules import parse_rule

POINTS = 20


class Point(Record, frozen=True):
    episode: str
    started: EpisodeStarted
    round: int
    recorded: int  # j
    forced: int


def sample_points(
    reader: Reader,
    run: Run,
    rule: str,
    controller: str | None,
    define: Mapping[str, str] | None,
    most: int,
    seed: int,
) -> tuple[ForksSampled, list[Point]]:
    settings = run.settings(RepairSettings)
    other = parse_rule(rule, (*run.started.fields, *(define or ())))
    if not other.gated:
        raise RefoldError(f"rule {rule!r} does not start with v,i, so it cannot be run. Try `refold replay`.")
    likeliest = max(settings.controllers, key=lambda each: (each.has_siblings, each.rule != str(other)))
    pools = Pools(reader, run, [controller or likeliest.name], define=define)
    has_calls_left = pools.round * settings.width < settings.calls
    decisions = pools.decide(other)
    eligible = decisions.multi & pools.until_solved & ~pools.holds_verified & has_calls_left
    forced = decisions.j
    names, starts = (
        pools.episode_names(),
        {at.episode: at.event for at in reader.events(run.id, EpisodeStarted)},
    )
    points = []
    for pool in np.flatnonzero(eligible & (forced != pools.recorded.j)):
        name = names[pools.episode[pool]]
        points.append(
            Point(name, starts[name], int(pools.round[pool]), int(pools.recorded.j[pool]), int(forced[pool]))
        )
    sampled = ForksSampled(run.id, pools.scope.controllers[0], str(other), seed, count(eligible), len(points))
    return sampled, stratified(points, seed)[:most]


def stratified(points: Sequence[Point], seed: int) -> list[Point]:
    """In a random order in which no family has a second point before every family has one."""
    # Sorted first: the order of the log depends on timing.
    shuffled = sorted(points, key=lambda at: (at.started.task, at.started.model, at.started.seed, at.round))
    rng = random.Random(seed)
    rng.shuffle(shuffled)
    by_family = defaultdict(list)
    for point in shuffled:
        by_family[point.started.family].append(point)
    strata = rng.sample(list(by_family.values()), len(by_family))
    return [point for point in chain.from_iterable(zip_longest(*strata)) if point]
