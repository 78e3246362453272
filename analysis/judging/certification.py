"""From labelled observations to a certificate, with all that explains it."""

from collections import Counter

from msgspec.structs import asdict

from refold.analysis.judging import breakdowns
from refold.analysis.judging.breakdowns import CliffBin, Coverage, RiskCurve, VoteBin
from refold.analysis.judging.comparison import Reshuffled, SelectorResult, compare_selectors, reshuffle
from refold.analysis.judging.decisions import Certificate, Decision, SelectorName, decide
from refold.analysis.judging.evidence import Evidence, mean_samples
from refold.analysis.judging.regimes import Calibration, Regime, Target, calibrate
from refold.analysis.judging.selectors import COVCAL, VOTES, Pool
from refold.analysis.judging.splits import split, without_test
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.projections.coverage import Diagnostics, diagnose

MOST_RESHUFFLES = 10_000


class Unstopped(Record, frozen=True):
    """What a run had with all of its samples, beside which stopping early is to be judged."""

    samples_per_problem: float
    vote_accuracy: float | None
    stops_alike: bool  # if not, COVCAL's certificate holds only for runs that draw every sample


class Certification(Calibration, frozen=True):
    """COVCAL's calibration, and beside it what votes alone certify by the same procedure."""

    regime: Regime
    epsilon: float
    delta: float
    source: str
    sampled_by: str
    samples_per_problem: float | None
    unstopped: Unstopped | None  # if a re-fold stopped the sampling early
    problems: dict[str, int]  # by split, and by why the others take no part
    votes: Calibration
    certificates: dict[SelectorName, Certificate]
    coverage: Coverage
    subjects: list[Coverage]
    selectors: list[SelectorResult]
    cliff: list[CliffBin]
    margin_cliff: list[CliffBin]
    equal_votes: list[VoteBin]
    curves: list[RiskCurve]
    reshuffles: list[Reshuffled]
    abstentions: dict[str, int]
    decisions: list[Decision]
    diagnostics: dict[str, Diagnostics]


def certify(
    evidence: Evidence,
    target: Target = Target(),
    *,
    seed: int = 0,
    reshuffles: int = 0,
    fallback: bool = False,
    all_labels: bool = False,
) -> Certification:
    """Problems without a gold are decided, and take no part in anything else that needs a label."""
    if not 0 <= reshuffles <= MOST_RESHUFFLES:
        raise RefoldError(f"reshuffles must be from 0 to {MOST_RESHUFFLES:,}, not {reshuffles}.")
    observations = evidence.observations
    pool = Pool([each for each in observations if each.labelled and each.id not in evidence.uncounted])
    splits = split(pool.observations, seed)
    splits = without_test(splits) if all_labels else splits
    covcal, votes = (calibrate(pool, splits, selector, target) for selector in (COVCAL, VOTES))
    certificates = _certificates({"covcal": covcal, "votes": votes}, target, evidence)
    decisions = decide(evidence, certificates.get("covcal"), fallback=fallback)
    unlabelled = sum(not each.labelled for each in observations)
    left_out = {"unlabelled": unlabelled, "unfinished": evidence.unfinished}
    left_out.update(Counter(evidence.uncounted.values()).items())
    return Certification(
        **asdict(covcal),
        **asdict(target),
        source=evidence.source,
        sampled_by=evidence.pipeline.get("model") or evidence.pipeline.get("sampled_by", ""),
        samples_per_problem=evidence.samples_per_problem,
        unstopped=_unstopped(evidence),
        problems={str(name): int(splits[name].sum()) for name in sorted(splits)} | left_out,
        votes=votes,
        certificates=certificates,
        coverage=breakdowns.coverage("all", observations),
        subjects=breakdowns.by_subject(observations),
        selectors=compare_selectors(pool, splits, target, covcal),
        cliff=breakdowns.cliff(pool, covcal.thresholds),
        margin_cliff=breakdowns.cliff(pool, covcal.thresholds, by_margin=True),
        equal_votes=breakdowns.at_equal_votes(pool.observations),
        curves=[
            breakdowns.risk_curve(pool, COVCAL, covcal.thresholds),
            breakdowns.risk_curve(pool, VOTES, votes.thresholds),
        ],
        reshuffles=reshuffle(pool, target, range(seed, seed + reshuffles)),
        abstentions=abstentions(decisions),
        decisions=decisions,
        diagnostics={each.id: diagnose(each) for each in observations},
    )


def abstentions(decisions: list[Decision]) -> dict[str, int]:
    return dict(Counter(each.reason for each in decisions if each.reason).most_common())


def _unstopped(evidence: Evidence) -> Unstopped | None:
    if not (samples := mean_samples(evidence.unstopped)):
        return None
    return Unstopped(
        samples, breakdowns.coverage("all", evidence.unstopped).votes.accuracy, evidence.stops_alike
    )


def _certificates(
    calibrations: dict[SelectorName, Calibration], target: Target, evidence: Evidence
) -> dict[SelectorName, Certificate]:
    unsettled = [each.sample_count for each in evidence.observations if each.labelled and not each.settled]
    fewest = min(unsettled, default=evidence.refold.samples or evidence.pipeline.get("samples", 0))
    return {
        name: Certificate(
            selector=name,
            thresholds=found.thresholds,
            target=target,
            accepted=found.cal_accepted or 0,
            errors=found.cal_errors or 0,
            upper_bound=found.upper_bound or 1.0,
            pipeline=evidence.pipeline_for(uses_lean=name == "covcal"),
            refold=evidence.refold,
            fewest_samples=fewest,
        )
        for name, found in calibrations.items()
        if found.thresholds
    }
