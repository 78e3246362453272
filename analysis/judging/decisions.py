"""A certificate, and what it makes of each problem: an answer, or an abstention with its reason."""

from typing import Literal

from refold.analysis.judging.evidence import Evidence, Pipeline
from refold.analysis.judging.regimes import Target
from refold.analysis.judging.selectors import COVCAL, VOTES, Selector, Thresholds, features_of
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.judging import Decided
from refold.projections.coverage import Observation
from refold.projections.judging import Refold

SelectorName = Literal["covcal", "votes"]
SELECTORS: dict[SelectorName, Selector] = {"covcal": COVCAL, "votes": VOTES}

_SHORTFALLS = {
    "c_typ": "typed coverage is too low",
    "c_prf": "proved coverage is too low",
    "margin": "the margin is too small",
    "votes": "the vote share is too low",
}
_UNPROVED = {  # the furthest that any class got
    "typechecked": "no tactic proves a statement",
    "timeout": "the proofs ran out of time",
    "refuted": "Lean refutes the statements",
    "illtyped": "no statement is well typed",
}


class Certificate(Record, frozen=True, forbid_unknown_fields=True):
    """With confidence 1 − δ, this rule errs on at most ε of the like problems that it accepts."""

    selector: SelectorName
    thresholds: Thresholds
    target: Target
    accepted: int
    errors: int
    upper_bound: float
    pipeline: Pipeline
    refold: Refold
    fewest_samples: int  # of any labelled problem whose sampling did not stop early

    def __post_init__(self) -> None:
        if self.thresholds not in (*SELECTORS[self.selector].grid, *SELECTORS[self.selector].chain):
            raise ValueError(f"the thresholds are not a rule of {self.selector}")

    @property
    def stops_early(self) -> bool:
        """Whether it holds for runs that stop sampling early."""
        return bool(self.pipeline.get("stop_early"))

    def require_same(self, pipeline: Pipeline) -> None:
        """Refuse observations that were made in another way."""
        if bool(pipeline) != bool(self.pipeline):
            raise RefoldError(
                "a certificate from a run applies only to runs, and one from a file only to files."
            )
        for name, found in pipeline.items():
            if self.pipeline.get(name) != found:
                raise RefoldError(
                    f"the certificate holds for {name} = {self.pipeline.get(name)!r}, "
                    f"and this run has {found!r}.\nUse the same settings, or make a certificate for these."
                )


class Decision(Record, frozen=True):
    id: str
    outcome: Decided
    answer: str | None
    guaranteed: bool  # false for a fallback, which no bound covers
    reason: str  # why it is not accepted
    correct: bool | None  # None without an answer or a gold


def decide(evidence: Evidence, certificate: Certificate | None, *, fallback: bool = False) -> list[Decision]:
    """With `fallback`, the answer with most votes stands in for an abstention."""
    if certificate:
        as_stopped = evidence.pipeline_for(uses_lean=certificate.selector == "covcal")
        certificate.require_same(as_stopped if certificate.stops_early else evidence.pipeline)
        if certificate.refold != evidence.refold:
            raise RefoldError(f"the certificate holds for {certificate.refold}, not {evidence.refold}.")
    return [decide_one(observation, certificate, fallback) for observation in evidence.observations]


def decide_one(observation: Observation, certificate: Certificate | None, fallback: bool) -> Decision:
    selector = SELECTORS[certificate.selector] if certificate else COVCAL
    chosen = selector.candidate(observation)
    reason = _shortfall(observation, certificate) if chosen else _why_no_candidate(observation)
    if chosen and not reason:
        return Decision(observation.id, "accepted", chosen.answer, True, "", chosen.correct)
    if fallback and (favourite := observation.favourite):
        return Decision(observation.id, "fallback", favourite.answer, False, reason, favourite.correct)
    return Decision(observation.id, "abstained", None, False, reason, None)


def _shortfall(observation: Observation, certificate: Certificate | None) -> str:
    if certificate is None:
        return "proved, but there is no certificate"
    if observation.sample_count < certificate.fewest_samples and not observation.settled:
        # A lone sample has all of the vote.
        return f"fewer than the {certificate.fewest_samples} samples that the certificate holds for"
    found = features_of(observation)
    rule = zip(SELECTORS[certificate.selector].features, certificate.thresholds, strict=True)
    return next((_SHORTFALLS[feature] for feature, threshold in rule if found[feature] < threshold), "")


def _why_no_candidate(observation: Observation) -> str:
    if observation.favourite is None:
        return "no sample gives an answer"
    if observation.proved:
        return "conflict: rival answers are proved"
    if any(each.flagged for each in observation.classes):
        return "a probe flags the proof"
    statuses = {each.status for each in observation.classes}
    return next((reason for status, reason in _UNPROVED.items() if status in statuses), "not formalized")
