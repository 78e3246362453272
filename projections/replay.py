"""Replay: what another rule would have chosen from the recorded pools, with no model and no verifier."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.events.repair import RepairSettings, Weights
from refold.projections.pools import Decisions, Mask, Pools, count, run_with_pools
from refold.projections.rules import parse_rule
from refold.projections.scope import Scope, controllers_of, pick_controllers


class Counts(Record, frozen=True):
    """Against the recorded commitments."""

    episodes: int
    rounds: int  # those with a pool
    multi_candidate: int
    changed_selections: int
    changed_paths: int
    solved_recorded: int
    solved_replayed: int
    changed_outcomes: int
    decided_by: dict[str, int]
    exact: int
    off_policy: int  # episodes that would have gone on from another parent than the recorded one


class Replay(Counts, frozen=True):
    scope: Scope
    rule: str
    gated: bool
    weights: Weights | None  # None: the recorded ones
    until_solved: Counts  # without the rounds after an episode's first solve
    by_controller: dict[str, Counts]


def replay(
    reader: Reader,
    rule: str | None = None,
    *,
    run: str | None = None,
    controllers: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    define: Mapping[str, str] | None = None,
) -> Replay:
    """Rank a run's pools by `rule`, or by the recorded one.

    `weights` replaces some of the recorded weights of credit, and `define` adds fields as SQL expressions.
    """
    chosen = run_with_pools(reader, run)
    parsed = parse_rule(
        _recorded_rule(chosen, controllers) if rule is None else rule,
        (*chosen.started.fields, *(define or ())),
    )
    reweighted = _reweigh(chosen, weights) if weights else None
    pools = Pools(reader, chosen, controllers, reweighted, define)
    decisions = pools.decide(parsed)
    everyone = np.ones(pools.scope.episodes, dtype=bool)
    whole, early = (_counter(pools, decisions, rounds) for rounds in (pools.every, pools.until_solved))
    return Replay(
        **asdict(whole(everyone)),
        scope=pools.scope,
        rule=str(parsed),
        gated=parsed.gated,
        weights=reweighted,
        until_solved=early(everyone),
        by_controller={
            name: whole(pools.episode_arms == arm) for arm, name in enumerate(pools.scope.controllers)
        },
    )


def _counter(pools: Pools, decisions: Decisions, rounds: Mask) -> Callable[[Mask], Counts]:
    """Counts over these rounds, for any set of episodes."""
    changed = rounds & (decisions.j != pools.recorded.j)
    passed_over = pools.recorded.solved & ~decisions.solved  # so the episode might not have ended there
    left_path = pools.episodes_with(changed)
    off_policy = pools.episodes_with(rounds & (pools.after(changed) | passed_over))
    was_solved = pools.episodes_with(rounds & pools.recorded.solved)
    is_solved = pools.episodes_with(rounds & decisions.solved)

    def counts(episodes: Mask) -> Counts:
        among = rounds & episodes[pools.episode]
        return Counts(
            episodes=count(episodes),
            rounds=count(among),
            multi_candidate=count(among & decisions.multi),
            changed_selections=count(among & changed),
            changed_paths=count(episodes & left_path),
            solved_recorded=count(episodes & was_solved),
            solved_replayed=count(episodes & is_solved),
            changed_outcomes=count(episodes & (was_solved != is_solved)),
            decided_by=decisions.by_field(among),
            exact=count(episodes & ~off_policy),
            off_policy=count(episodes & off_policy),
        )

    return counts


def _recorded_rule(run: Run, wanted: Sequence[str]) -> str:
    known = controllers_of(run)
    first, *others = (known[name] for name in pick_controllers(run, wanted))
    if first is None:
        raise RefoldError(f"run {run.id} was imported, so its rule is unknown. Give one with --rule.")
    if any(other and other.rule != first.rule for other in others):
        raise RefoldError(
            f"run {run.id} has several rules. Give --rule, or one --controller of {', '.join(known)}."
        )
    return first.rule


def _reweigh(run: Run, weights: Mapping[str, float]) -> Weights:
    if run.started.job == "import":
        raise RefoldError(f"run {run.id} was imported without the terms of credit. Use --define instead.")
    for term, weight in weights.items():
        if term not in Weights.__struct_fields__:
            raise RefoldError(
                f"credit has no term {term!r}. Its terms: {', '.join(Weights.__struct_fields__)}."
            )
        if not math.isfinite(weight):
            raise RefoldError(f"the weight of {term} is {weight}. It must be finite.")
    return replace(run.settings(RepairSettings).weights, **weights)
