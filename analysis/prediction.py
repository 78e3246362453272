"""Whether an episode's first call predicts its outcome, on development and on held-out families."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from refold.analysis import statistics
from refold.analysis.splits import HELD_OUT_SHARE, Split, split_families
from refold.analysis.statistics import LEVEL
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.database import literal
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.projections.outcomes import Finished, finished_episodes
from refold.projections.pools import run_with_pools
from refold.projections.scope import Scope, query

FEATURES = ("error_reduction", "progress", "credit", "proposal_entropy")

_TOKEN = re.compile(r"\w+|\S")


class Skill(Record, frozen=True):
    auc: float | None  # None unless some episodes are solved and some are not
    p: float | None  # family-level, against chance; None also with one family


class Sample(Record, frozen=True):
    held_out: bool
    first_call_successes: bool  # whether they are included
    episodes: int
    solved: int
    families: int
    features: dict[str, Skill]


class Prediction(Record, frozen=True):
    scope: Scope
    split: Split
    samples: tuple[Sample, ...]
    conclusion: str


class _FirstCall(Record, frozen=True):
    family: str
    features: Sequence[float]
    verified: bool
    solved: bool  # the episode, in the end


def predict(
    reader: Reader,
    *,
    run: str | None = None,
    controllers: Sequence[str] = (),
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
) -> Prediction:
    """For an imported run the features are its own fields, of each episode's first candidate."""
    chosen = run_with_pools(reader, run)
    episodes, scope = finished_episodes(reader, chosen, controllers)
    if not episodes:
        raise RefoldError(f"run {chosen.id} has no finished episode yet.")
    names, calls = (
        _imported(chosen, episodes) if chosen.started.job == "import" else _live(reader, chosen, episodes)
    )
    split = split_families(reader, chosen.id, {call.family for call in calls}, held_out, seed)
    samples = []
    for with_successes, is_held_out in product((True, False), (False, True)):
        families = set(split.held_out if is_held_out else split.development)
        kept = [call for call in calls if call.family in families and (with_successes or not call.verified)]
        counts = len(kept), sum(call.solved for call in kept), len({call.family for call in kept})
        samples.append(
            Sample(
                is_held_out,
                with_successes,
                *counts,
                dict(zip(names, _skills(kept, len(names), seed), strict=True)),
            )
        )
    return Prediction(scope, split, tuple(samples), _conclude(samples[-1]))


def entropy(text: str) -> float:
    """Shannon entropy, in bits, of the text's words and symbols."""
    counts = Counter(_TOKEN.findall(text))
    total = counts.total()
    return round(math.fsum(count / total * math.log2(total / count) for count in counts.values()), 9)


def _live(reader: Reader, run: Run, episodes: Sequence[Finished]) -> tuple[Sequence[str], list[_FirstCall]]:
    proposals = dict(reader.connection.execute(query("first_calls", run=literal(run.id))).fetchall())
    entropy_of = cache(entropy)
    calls = []
    for episode in episodes:
        first = next((member for member in episode.rounds[0].pool if member.j == 1), None)
        features, verified = (0.0, 0.0, 0.0, 0.0), False  # of a call that gave no candidate
        if first and first.terms:
            fields, verified = first.fields, bool(first.fields["v"])
            features = (
                first.terms.errors_removed,
                fields["p"],
                fields["c"],
                entropy_of(proposals[episode.name]),
            )
        calls.append(_FirstCall(episode.started.family, features, verified, episode.solved))
    return FEATURES, calls


def _imported(run: Run, episodes: Sequence[Finished]) -> tuple[Sequence[str], list[_FirstCall]]:
    names = [field for field in run.started.fields if field not in ("v", "i")]
    if not names:
        raise RefoldError(f"run {run.id} has no field besides v and i to predict from.")
    calls = []
    for episode in episodes:
        fields = min(episode.rounds[0].pool, key=lambda member: member.j).fields
        features = [fields[name] for name in names]
        calls.append(_FirstCall(episode.started.family, features, bool(fields["v"]), episode.solved))
    return names, calls


def _skills(calls: Sequence[_FirstCall], features: int, seed: int) -> list[Skill]:
    scores = np.array([call.features for call in calls]).reshape(len(calls), features).T
    return skills(scores, [call.solved for call in calls], [call.family for call in calls], seed)


def skills(scores: np.ndarray, solved: Sequence[bool], families: Sequence[str], seed: int) -> list[Skill]:
    """Of each row of scores."""
    tests: Sequence[float | None] = [None] * len(scores)
    if len(set(families)) > 1 and len(set(solved)) > 1:
        tests = statistics.cluster_permutation_test(scores, solved, families, seed=seed)
    return [Skill(statistics.auc(row, solved), p) for row, p in zip(scores, tests, strict=True)]


def _conclude(sample: Sample) -> str:
    where = "On held-out families, without first-call successes,"
    tested = {name: skill.p for name, skill in sample.features.items() if skill.p is not None}
    if not tested:
        return f"{where} nothing can be tested: it takes two families and both outcomes."
    level = f"at the {LEVEL} level, corrected for {len(tested)} features"
    if found := [name for name, p in tested.items() if p * len(tested) <= LEVEL]:
        return f"{where} chance is rejected for {', '.join(found)}, {level}."
    return f"{where} no feature is shown to differ from chance {level}. That does not show that none does."


def prediction_tables(result: Prediction) -> list[Table]:
    def table(development: Sample, held_out: Sample, title: str, note: str) -> Table:
        rows = [
            (name, skill.auc, skill.p, held_out.features[name].auc, held_out.features[name].p)
            for name, skill in development.features.items()
        ]
        columns = ("feature", "development AUC", "development p", "held-out AUC", "held-out p")
        return Table(
            title, columns, rows, f"Development: {_size(development)}. Held out: {_size(held_out)}. {note}"
        )

    samples = result.samples
    return [
        table(samples[0], samples[1], "The first call as a predictor of a solve", str(result.scope)),
        table(samples[2], samples[3], "The same, without first-call successes", result.conclusion),
    ]


def _size(sample: Sample) -> str:
    return f"{sample.solved} of {sample.episodes} episodes solved, in {sample.families} families"
