"""Whether an episode's first call predicts its outcome, on development and on held-out families."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from refold.analysis import statistics
from refold.analysis.outlines.nodes import counted
from refold.analysis.splits import HELD_OUT_SHARE, Split, split_families
from refold.analysis.statistics import LEVEL
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.repair import EpisodeStarted
from refold.projections.pools import run_with_pools
from refold.projections.process import condition
from refold.projections.roster import Roster
from refold.projections.scope import Scope
from refold.projections.transcript import Transcript, transcripts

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
    started: EpisodeStarted
    features: Sequence[float]
    verified: bool
    solved: bool  # the episode, in the end

    @property
    def family(self) -> str:
        return self.started.family


def predict(
    reader: Reader,
    *,
    run: str | None = None,
    controllers: Sequence[str] = (),
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
) -> Prediction:
    """For an imported run the features are its own fields, of each episode's first candidate."""
    return predict_solves(Roster(reader, run_with_pools(reader, run)), controllers, held_out, seed)


def predict_solves(
    roster: Roster, controllers: Sequence[str] = (), held_out: float = HELD_OUT_SHARE, seed: int = 0
) -> Prediction:
    run, episodes = roster.run, roster.finished(controllers)
    if not episodes:
        raise RefoldError(f"run {run.id} has no finished episode yet.")
    imported = run.started.job == "import"
    names = [field for field in run.started.fields if field not in ("v", "i")] if imported else FEATURES
    if not names:
        raise RefoldError(f"run {run.id} has no field besides v and i to predict from.")
    calls: list[_FirstCall] = []
    for transcript in transcripts(roster, episodes):
        calls += _imported(transcript, names) if imported else _live(transcript)
    calls.sort(key=lambda call: (*condition(call.started), call.started.controller))  # not by their timing
    split = split_families(roster.reader, run.id, {call.family for call in calls}, held_out, seed)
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
    return Prediction(roster.scope(controllers), split, tuple(samples), _conclude(samples[-1]))


def entropy(text: str) -> float:
    """Shannon entropy, in bits, of the text's words and symbols."""
    counts = Counter(_TOKEN.findall(text))
    total = counts.total()
    return round(math.fsum(count / total * math.log2(total / count) for count in counts.values()), 9)


def _live(transcript: Transcript) -> Iterator[_FirstCall]:
    firsts = {
        name: member
        for name in transcript.starts
        for member in transcript.rounds[name][0].pool
        if member.j == 1
    }
    edits = {name: transcript.checks[member.candidate].edit.text for name, member in firsts.items()}
    entropies = {name: entropy(text) for name, text in transcript.reader.texts(set(edits.values())).items()}
    for name, started in transcript.starts.items():
        features, verified = (0.0, 0.0, 0.0, 0.0), False  # of a call that gave no candidate
        if (first := firsts.get(name)) and first.terms:
            fields, verified = first.fields, bool(first.fields["v"])
            features = (first.terms.errors_removed, fields["p"], fields["c"], entropies[edits[name]])
        yield _FirstCall(started, features, verified, transcript.roster.ends[name].solved)


def _imported(transcript: Transcript, names: Sequence[str]) -> Iterator[_FirstCall]:
    for name, started in transcript.starts.items():
        fields = min(transcript.rounds[name][0].pool, key=lambda member: member.j).fields
        features = [fields[each] for each in names]
        yield _FirstCall(started, features, bool(fields["v"]), transcript.roster.ends[name].solved)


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
    where = "Among held-out episodes that the first call did not solve,"
    tested = {name: skill.p for name, skill in sample.features.items() if skill.p is not None}
    if not tested:
        return f"{where} nothing can be tested: a test needs two families, a solve and a failure."
    level = f"at the {LEVEL} level, corrected for {counted(len(tested), 'feature')}"
    if found := [name for name, p in tested.items() if p * len(tested) <= LEVEL]:
        return f"{where} a solve is related to {', '.join(found)} by more than chance, {level}."
    return f"{where} no feature is shown to predict a solve, {level}. More families might show one."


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
    families = counted(sample.families, "family")
    return f"{sample.solved:,} of {counted(sample.episodes, 'episode')} solved, in {families}"
