"""Where proofs are to be had, and where they can be trusted."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean

from refold.analysis.judging.selectors import COVCAL, VOTES, Counts, Pool, Selector, Thresholds, features_of
from refold.events.base import Record
from refold.projections.coverage import TYPED, AnswerClass, Observation

SHARE_EDGES = (0.25, 0.5, 0.75)
MARGIN_EDGES = (0.0, 0.25, 0.5)
CURVE_STEPS = 32


class Share(Record, frozen=True):
    problems: int
    correct: int

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.problems if self.problems else None


class CliffBin(Record, frozen=True):
    bin: str
    winner: Share  # the heaviest proved class, conflicts included
    covcal: Share  # those that the certified rule accepts


class VoteBin(Record, frozen=True):
    """The most-voted answer's accuracy at one vote share. The gap is what Lean knows beyond the votes."""

    bin: str
    proved: Share  # where it is the sole proved class
    unproved: Share


class Coverage(Record, frozen=True):
    subject: str
    problems: int
    typed: int  # problems with a typed class
    proved: int
    conflicts: int
    flagged: int
    mean_c_typ: float
    mean_c_prf: float
    selected: Share  # of the labelled problems
    votes: Share


class CurvePoint(Record, frozen=True):
    threshold: float
    coverage: float
    risk: float


class RiskCurve(Record, frozen=True):
    """Over all labelled problems, as one threshold is lowered."""

    selector: str
    feature: str
    points: list[CurvePoint]
    certified: CurvePoint | None


def share(chosen: Sequence[AnswerClass | None]) -> Share:
    labelled = [each for each in chosen if each is not None and each.correct is not None]
    return Share(len(labelled), sum(bool(each.correct) for each in labelled))


def coverage(subject: str, observations: Sequence[Observation]) -> Coverage:
    features = [features_of(each) for each in observations] or [{"c_typ": 0.0, "c_prf": 0.0}]
    return Coverage(
        subject=subject,
        problems=len(observations),
        typed=sum(any(answer.status in TYPED for answer in each.classes) for each in observations),
        proved=sum(bool(each.proved) for each in observations),
        conflicts=sum(len(each.proved) > 1 for each in observations),
        flagged=sum(any(answer.flagged for answer in each.classes) for each in observations),
        mean_c_typ=fmean(each["c_typ"] for each in features),
        mean_c_prf=fmean(each["c_prf"] for each in features),
        selected=share([each.selected for each in observations]),
        votes=Share(
            sum(each.labelled for each in observations), share([o.favourite for o in observations]).correct
        ),
    )


def by_subject(observations: Sequence[Observation]) -> list[Coverage]:
    groups = defaultdict(list)
    for observation in observations:
        groups[observation.subject].append(observation)
    return [coverage(subject, groups[subject]) for subject in sorted(groups)] if any(groups) else []


def cliff(pool: Pool, rule: Thresholds | None, *, by_margin: bool = False) -> list[CliffBin]:
    """The winner's accuracy by proved coverage, or by margin."""
    accepted = ~pool.everything if rule is None else pool.accepts(COVCAL, rule)
    accepted_ids = {
        each.id for each, is_accepted in zip(pool.observations, accepted, strict=True) if is_accepted
    }
    bins = _binned(
        [each for each in pool.observations if each.proved],
        lambda each: features_of(each)["margin" if by_margin else "c_prf"],
        MARGIN_EDGES if by_margin else SHARE_EDGES,
    )
    return [
        CliffBin(
            name,
            share([each.winner for each in members]),
            share([each.winner for each in members if each.id in accepted_ids]),
        )
        for name, members in bins.items()
    ]


def at_equal_votes(labelled: Sequence[Observation]) -> list[VoteBin]:
    bins = _binned(labelled, lambda each: features_of(each)["votes"], (*SHARE_EDGES, 1.0))
    return [
        VoteBin(
            name,
            share([each.favourite for each in members if each.selected == each.favourite]),
            share([each.favourite for each in members if each.selected != each.favourite]),
        )
        for name, members in bins.items()
    ]


def _binned(
    observations: Sequence[Observation], measure: Callable[[Observation], float], edges: Sequence[float]
) -> dict[str, list[Observation]]:
    names = [
        f"< {edges[0]:g}",
        *(f"[{low:g}, {high:g})" for low, high in pairwise(edges)),
        f"≥ {edges[-1]:g}",
    ]
    bins: dict[str, list[Observation]] = {name: [] for name in names}
    for observation in observations:
        bins[names[bisect_right(edges, measure(observation))]].append(observation)
    return bins


def risk_curve(pool: Pool, selector: Selector, certified: Thresholds | None) -> RiskCurve:
    """The selector's last threshold is swept, with any others at zero."""

    def point(rule: Thresholds) -> tuple[Counts, CurvePoint]:
        counts = pool.count(selector, rule, pool.everything)
        covered = counts.accepted / max(1, len(pool.observations))
        return counts, CurvePoint(rule[-1], covered, counts.errors / max(1, counts.accepted))

    others = (0.0,) * (len(selector.features) - 1)
    steps = range(CURVE_STEPS, -1 if selector is VOTES else -CURVE_STEPS - 1, -1)
    distinct: dict[Counts, CurvePoint] = {}
    for step in steps:
        distinct.setdefault(*point((*others, step / CURVE_STEPS)))
    points = [found for counts, found in distinct.items() if counts.accepted]
    return RiskCurve(selector.name, selector.features[-1], points, point(certified)[1] if certified else None)
