"""The settings and events of a judge run. A problem's events are recorded under its id."""

from typing import Any, Literal

from refold.events.base import Event, Record, TextId
from refold.events.checks import Limits, Verdict
from refold.events.runs import Positive, Sampling

BUILT_IN = "builtin"

Probe = Literal["vacuous", "rival", "circular", "unrelated", "trivial"]
Decided = Literal["accepted", "abstained", "fallback"]
Typing = Literal["typechecked", "illtyped", "unformalized"]


class JudgeSettings(Record, frozen=True, forbid_unknown_fields=True):
    """Everything that shapes what is observed of a problem, and so what a certificate holds for."""

    model: str | None = None  # None: the problems come with their samples
    sampled_by: str = ""  # what drew the samples that the problems come with
    formalizer: str = BUILT_IN
    samples: Positive = 32
    classes: Positive = 4
    statements: Positive = 4  # for each class; the built-in formalizer has only one
    tactics: tuple[str, ...] = ()  # empty: the list that suits the project
    prover: str | None = None  # the model of a repair episode on each statement that no tactic proves
    prover_calls: Positive = 6
    mathlib: bool = False
    project: str | None = None
    sampling: Sampling = Sampling(temperature=0.7, top_p=0.95)
    limits: Limits = Limits(seconds=20.0)  # the time is for all the tactics on one statement
    stop_early: bool = False  # stop sampling a problem once its leading answer is settled
    # Show a model formalizer each answer, as the paper does. A new run records None as False, so None in a
    # log marks a run from before there was a choice, which did show them.
    per_answer: bool | None = None
    # Give the prover the help that repair has. A new run records None as True; an older one had none.
    prover_help: bool | None = None


class ProblemListed(Event, frozen=True):
    text: TextId
    gold: str | None
    subject: str
    samples: tuple[TextId, ...]  # those that it came with


class ClassLabel(Record, frozen=True):
    answer: str | None  # None: the samples that gave no answer
    correct: bool | None  # None: the problem has no gold


class SamplesClassed(Event, frozen=True):
    classes: tuple[ClassLabel, ...]
    members: tuple[int, ...]  # each sample's class, as an index into `classes`
    answers: tuple[str | None, ...]  # each sample's final answer


class Attempted(Event, frozen=True):
    """What the events about one statement have in common."""

    answer_class: int
    draft: int  # from 1


class StatementChecked(Attempted, frozen=True):
    repaired: bool  # the second try at this draft
    statement: str  # the binders and the claim, without name or proof
    status: Typing
    detail: str = ""
    preamble: str = ""  # the definitions and `open` lines that stand before the theorem
    template: str = ""  # the answer-blind statement that the answer was put into


class ProofTried(Attempted, frozen=True):
    proof: str  # a tactic, or the whole file that a repair episode arrived at
    verdict: Verdict
    seconds: float
    elapsed: float  # of the statement's time limit, when this attempt ended
    refuted: bool = False  # Lean found the statement false
    axioms: tuple[str, ...] = ()
    repair_episode: str | None = None
    negated: bool = False  # an attempt to prove the statement false: `refuted` says whether it did


class ProofProbed(Attempted, frozen=True):
    """A test of whether a proved statement says anything about the answer."""

    probe: Probe
    statement: str
    holds: bool


class ProblemJudged(Event, frozen=True):
    pass


class CertificateApplied(Event, frozen=True):
    """The run's problems are decided under this certificate from here on."""

    certificate: dict[str, Any]
    fallback: bool


class ProblemDecided(Event, frozen=True):
    """What the certificate that was applied last makes of a problem. The latest one counts."""

    outcome: Decided
    answer: str | None
    reason: str  # why it is not accepted
    correct: bool | None


class ProofLabelled(Attempted, frozen=True):
    """A reader's verdict on whether a proved statement is faithful to its problem. The latest one counts."""

    faithful: bool
    note: str = ""
