"""The settings and events of a repair run."""

from typing import Annotated, Literal

from msgspec import Meta

from refold.events.base import Event, Record, TextId
from refold.events.checks import Check, Limits
from refold.events.runs import Positive, Sampling, Template
from refold.events.value import ValueModel

Strategy = Literal["local", "multi_error", "reconstruct", "structural", "rewrite", "restart"]
Miss = Literal["empty", "truncated", "refused", "duplicate", "too_long"]

FIELDS = ("v", "i", "p", "e", "h", "n", "r", "c")


class Terms(Record, frozen=True):
    """What credit is made of, before weighting."""

    success: float
    progress: float
    errors_removed: float
    placeholders_removed: float
    novelty: float
    repeats: float
    tokens: float
    effort: float


class Weights(Record, frozen=True, forbid_unknown_fields=True):
    """One signed weight per term, in the order of `Terms`. The values are ours, not the paper's."""

    success: float = 1.0
    progress: float = 0.25
    errors_removed: float = 0.15
    placeholders_removed: float = 0.1
    novelty: float = 0.1
    repeats: float = -0.1
    tokens: float = -0.05
    effort: float = -0.05


class Bandit(Record, frozen=True, forbid_unknown_fields=True):
    """UCB with a prior, so that six calls are not spent on trying six arms. The values are ours."""

    prior_mean: float = 0.0
    prior_calls: Annotated[float, Meta(gt=0)] = 1.0
    exploration: Annotated[float, Meta(ge=0)] = 0.3


class Controller(Record, frozen=True):
    name: str
    rule: str
    sequential: bool = False  # one repair per call, from the best state so far
    value: ValueModel | None = None  # of the selective controller
    sampling: bool = False  # independent draws from one prompt, with no feedback

    @property
    def has_siblings(self) -> bool:
        return not (self.sequential or self.sampling)


class RepairSettings(Record, frozen=True):
    """Everything that decides a run's commitments, given its tasks and replies."""

    models: tuple[str, ...]
    controllers: tuple[Controller, ...]
    seeds: tuple[int, ...] = (17,)
    calls: Positive = 6
    width: Positive = 2
    stop: Literal["budget", "solved"] = "budget"
    independent: bool = False
    weights: Weights = Weights()
    bandit: Bandit = Bandit()
    sampling: Sampling = Sampling()
    limits: Limits = Limits()
    context_chars: Positive = 60_000  # the most of a file that a prompt shows
    excerpt_chars: Annotated[int, Meta(ge=0)] = 6_000  # of which this much beside the declarations asked for
    template: Template | None = None  # in place of the built-in prompt
    help: bool = False  # facts from the imports in the prompt, and mechanical mends of the replies


class TaskListed(Event, frozen=True):
    """A task as it was given, before its file was examined."""

    task: str
    family: str
    language: str
    text: TextId
    required: tuple[str, ...]
    project: str | None = None
    path: str | None = None
    options: tuple[str, ...] = ()


class TaskAdmitted(Event, frozen=True):
    task: str
    family: str
    language: str
    text: TextId
    required: tuple[str, ...]
    check: Check  # of the task's own file
    project: str | None = None
    path: str | None = None
    options: tuple[str, ...] = ()


class TaskSetAside(Event, frozen=True):
    """A task that gets no episode and costs no call."""

    task: str
    family: str
    why: Literal["verifies", "statement"]
    detail: str = ""


class Origin(Record, frozen=True):
    """The decision that a forked episode departs from."""

    run: str
    episode: str
    round: int
    forced: int  # j
    control: bool  # the forced choice is the recorded one


class EpisodeStarted(Event, frozen=True):
    task: str
    family: str
    model: str
    seed: int
    controller: str
    replicate: int = 0
    origin: Origin | None = None


class Edit(Record, frozen=True):
    """A candidate file: the task's text with the code points from `start` to `end` replaced."""

    start: int
    end: int
    text: TextId


class CandidateChecked(Event, frozen=True):
    """One native check. Episodes that reach the same file share it."""

    candidate: str  # the digest of the task's id and the edit
    task: str
    edit: Edit
    check: Check
    seconds: float


class Candidate(Record, frozen=True):
    """A checked sibling: one member of a pool."""

    j: int
    fields: dict[str, float]
    candidate: str = ""  # this and the rest are empty in an imported pool
    signature: str = ""  # the digest of its normalised diagnostics
    terms: Terms | None = None


class Call(Record, frozen=True):
    """One call that an episode is charged for, whoever paid for it."""

    j: int
    strategy: Strategy
    request: str
    parent: str | None  # a candidate's digest; None: the task's file
    input_tokens: int
    output_tokens: int
    miss: Miss | None = None  # why it gave no candidate


class RoundCommitted(Event, frozen=True):
    round: int  # from 1, as j is
    pool: tuple[Candidate, ...]
    winner: int | None  # j; None when the pool is empty
    calls: tuple[Call, ...] = ()
    adopted: bool = True  # whether the winner became the incumbent


class EpisodeFinished(Event, frozen=True):
    solved: bool
    calls: int | None = None  # None: imported without a count
    result: str | None = None  # the first verified candidate


class EpisodeInterrupted(Event, frozen=True):
    """The episode could not go on. It counts in no statistic until it is resumed and finishes."""

    reason: str
