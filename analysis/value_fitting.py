"""Fitting the value that the selective controller uses, and judging it on families that it never saw."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from refold.analysis.logistic import fit_calibrated
from refold.analysis.prediction import Skill, skills
from refold.analysis.splits import HELD_OUT_SHARE, Split, split_families
from refold.analysis.statistics import wilson
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.repair import RepairSettings
from refold.events.value import ValueModel
from refold.projections.process import condition
from refold.projections.roster import Roster
from refold.projections.scope import Scope, pick_run
from refold.projections.selective import (
    AUTHORITY_TARGET,
    Authority,
    OpenRound,
    authority_reached,
    features,
    margins,
    open_rounds,
    value,
)
from refold.projections.transcript import transcripts

BINS = 5


class Bin(Record, frozen=True):
    states: int
    predicted: float
    observed: float


class Fit(Record, frozen=True):
    """How the value does on one side of the split."""

    families: int
    states: int
    solved: int  # states that led to a solve
    skill: Skill
    brier: float | None
    constant_brier: float | None  # of always predicting the development families' rate
    calibration: tuple[Bin, ...]
    authority: Authority


class Learned(Record, frozen=True):
    scope: Scope
    split: Split
    model: ValueModel
    development: Fit
    held_out: Fit


class _State(Record, frozen=True):
    family: str
    round: OpenRound
    solved: bool


def fit_value(
    reader: Reader,
    *,
    run: str | None = None,
    controllers: Sequence[str] = (),
    authority: float = AUTHORITY_TARGET,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
) -> Learned:
    """Fit and judge a value without recording it."""
    if not 0 <= authority <= 1:
        raise RefoldError(f"the authority target is {authority:g}. It is a share from 0 to 1, such as 0.25.")
    chosen = pick_run(
        reader, run, "episodes of its own to learn from", lambda run: run.started.job == "repair"
    )
    settings = chosen.settings(RepairSettings)
    branching = [each.name for each in settings.controllers if each.has_siblings]
    roster, picked = Roster(reader, chosen), controllers or branching
    episodes = {name: roster.starts[name] for name in roster.finished(picked)}
    split = split_families(reader, chosen.id, {each.family for each in episodes.values()}, held_out, seed)
    rounds = {
        name: list(open_rounds(transcript.rounds[name], settings.calls))
        for transcript in transcripts(roster, list(episodes))
        for name in transcript.starts
    }
    ordered = sorted(episodes, key=lambda name: (*condition(episodes[name]), episodes[name].controller))
    states = [
        _State(episodes[name].family, state, roster.ends[name].solved)
        for name in ordered
        for state in rounds[name]
    ]
    seen = set(split.development)
    fitted, unseen = [s for s in states if s.family in seen], [s for s in states if s.family not in seen]
    _require_enough(chosen.id, fitted)
    model = _fit(fitted, authority, split.development)
    rate = sum(state.solved for state in fitted) / len(fitted)
    judged = _judge(model, fitted, rate, seed), _judge(model, unseen, rate, seed)
    return Learned(roster.scope(picked), split, model, *judged)


def _require_enough(run: str, states: Sequence[_State]) -> None:
    families, solved = len({state.family for state in states}), sum(state.solved for state in states)
    if families < 2 or solved in (0, len(states)):
        raise RefoldError(
            f"run {run} has too little to learn from: {len(states)} unsolved states in {families} "
            f"development families, of which {solved} led to a solve. "
            "It needs two families, a solve and a failure."
        )


def _fit(states: Sequence[_State], target: float, development: tuple[str, ...]) -> ValueModel:
    rows = [features(state.round.winner, state.round.calls_left) for state in states]
    copies = Counter(state.round.request for state in states)  # coupled arms are not more evidence
    intercept, coefficients = fit_calibrated(
        np.array([list(row.values()) for row in rows]),
        np.array([state.solved for state in states], dtype=float),
        np.array([1 / copies[state.round.request] for state in states]),
        np.unique([state.family for state in states], return_inverse=True)[1],
    )
    model = ValueModel(intercept, dict(zip(rows[0], coefficients, strict=True)), target, 0.0, development)
    distinct = {state.round.request: state.round for state in states}
    return replace(model, threshold=_threshold(margins(model, distinct.values()), target))


def _threshold(found: Sequence[float], target: float) -> float:
    """The lowest margin whose share of overrides is within the target even at its interval's upper end."""

    def upper_end(overrides: int) -> float:
        interval = wilson(overrides, len(found))
        return interval[1] if interval else 1.0

    allowed = bisect_right(range(len(found) + 1), target, key=upper_end) - 1
    return 1.0 if allowed < 0 else [*sorted(found, reverse=True), 0.0][allowed]


def _judge(model: ValueModel, states: Sequence[_State], rate: float, seed: int) -> Fit:
    values = np.array([value(model, state.round.winner, state.round.calls_left) for state in states])
    solved, families = [state.solved for state in states], [state.family for state in states]
    outcomes = np.array(solved, dtype=float)
    return Fit(
        families=len(set(families)),
        states=len(states),
        solved=sum(solved),
        skill=skills(values[None], solved, families, seed)[0],
        brier=float(np.mean((values - outcomes) ** 2)) if states else None,
        constant_brier=float(np.mean((rate - outcomes) ** 2)) if states else None,
        calibration=_calibration(values, outcomes) if states else (),
        authority=authority_reached(model, (state.round for state in states)),
    )


def _calibration(values: np.ndarray, outcomes: np.ndarray) -> tuple[Bin, ...]:
    """By quantile of the value, with equal values kept together."""
    place = np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values)
    bins = (place == each for each in np.unique(place))
    return tuple(
        Bin(int(inside.sum()), float(values[inside].mean()), float(outcomes[inside].mean()))
        for inside in bins
    )


def learned_tables(result: Learned) -> list[Table]:
    def column(fit: Fit) -> dict[str, object]:
        return {
            "families": fit.families,
            "committed, unsolved states": fit.states,
            "that led to a solve": fit.solved,
            "AUC": fit.skill.auc,
            "family-level p": fit.skill.p,
            "Brier score": fit.brier,
            "Brier score of a constant": fit.constant_brier,
            "decisions that it could take": fit.authority.decisions,
            "overrides": fit.authority.overrides,
            "authority reached": fit.authority.share,
            "authority target": fit.authority.target,
        }

    seen, unseen = column(result.development), column(result.held_out)
    note = f"{result.scope} The value was fitted on the development families, so trust the held-out column."
    if not any(result.model.coefficients.values()):
        note += (
            " What held in some families failed in others, so the value is constant and overrides nothing."
        )
    bins = [(each.states, each.predicted, each.observed) for each in result.held_out.calibration]
    return [
        Table(
            "The value's log-odds",
            ("feature", "coefficient"),
            [("intercept", result.model.intercept), *result.model.coefficients.items()],
        ),
        Table("Calibration on held-out families", ("states", "predicted", "observed"), bins),
        Table(
            "The learned value",
            ("figure", "development", "held out"),
            [(name, seen[name], unseen[name]) for name in seen],
            note,
        ),
    ]
