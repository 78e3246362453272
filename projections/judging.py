"""A judge run's events, folded into observations: as they were made, or as with smaller settings."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Annotated, get_args

from msgspec import Meta

from refold.events.base import Event, Record
from refold.events.judging import (
    Attempted,
    ProblemDecided,
    ProblemJudged,
    ProblemListed,
    ProofLabelled,
    ProofProbed,
    ProofTried,
    SamplesClassed,
    StatementChecked,
)
from refold.events.reader import Reader
from refold.events.runs import Positive
from refold.projections.coverage import AnswerClass, Observation, Status
from refold.projections.stopping import settled_after

KINDS = (
    ProblemListed,
    SamplesClassed,
    StatementChecked,
    ProofTried,
    ProofProbed,
    ProblemJudged,
    ProofLabelled,
    ProblemDecided,
)
_WORST_FIRST: tuple[Status, ...] = get_args(Status)


class Refold(Record, frozen=True):
    """Less than the run had. Whatever is None stays as recorded."""

    samples: Positive | None = None  # the first so many
    classes: Positive | None = None
    seconds: Annotated[float, Meta(gt=0)] | None = None
    keep_flagged: bool = False  # count flagged proofs as proofs
    stop_early: bool = False  # only the samples up to where the leading answer is settled


class StatementState:
    """One statement of one class, with all that was tried on it."""

    def __init__(self) -> None:
        self.checks: list[StatementChecked] = []
        self.attempts: list[ProofTried] = []
        self.probes: list[ProofProbed] = []
        self.label: ProofLabelled | None = None

    @property
    def proof(self) -> ProofTried | None:
        return next((attempt for attempt in self.attempts if attempt.verdict == "solved"), None)

    @property
    def refuted(self) -> bool:
        return any(attempt.refuted for attempt in self.attempts)

    @property
    def flagged(self) -> bool:
        """Plain arithmetic is trivial and yet faithful, so that probe raises no flag."""
        return any(probe.holds and probe.probe != "trivial" for probe in self.probes)

    def status(self, refold: Refold) -> Status:
        limit = refold.seconds or float("inf")
        if (stated := _best(check.status for check in self.checks)) != "typechecked":
            return stated
        if self.proof and self.proof.elapsed <= limit:
            return "typechecked" if self.flagged and not refold.keep_flagged else "proved"
        if any(attempt.refuted and attempt.elapsed <= limit for attempt in self.attempts):
            return "refuted"
        proving = (attempt for attempt in self.attempts if not attempt.negated)
        late = any(attempt.verdict == "timeout" or attempt.elapsed > limit for attempt in proving)
        return "timeout" if late else "typechecked"


class ProblemState:
    """All that is recorded of one problem."""

    def __init__(self, listed: ProblemListed) -> None:
        self.listed = listed
        self.classed: SamplesClassed | None = None
        self.drafts: defaultdict[tuple[int, int], StatementState] = defaultdict(
            StatementState
        )  # by class and draft
        self.judged = False
        self.decided: ProblemDecided | None = None

    def apply(self, event: Event) -> None:
        if isinstance(event, SamplesClassed):
            self.classed = event
        elif isinstance(event, ProblemJudged):
            self.judged = True
        elif isinstance(event, ProblemDecided):
            self.decided = event
        elif isinstance(event, Attempted):
            draft = self.drafts[event.answer_class, event.draft]
            if isinstance(event, StatementChecked):
                draft.checks.append(event)
            elif isinstance(event, ProofTried):
                draft.attempts.append(event)
            elif isinstance(event, ProofProbed):
                draft.probes.append(event)
            elif isinstance(event, ProofLabelled):
                draft.label = event


def fold_problems(reader: Reader, run: str) -> dict[str, ProblemState]:
    states: dict[str, ProblemState] = {}
    for at in reader.events(run, *KINDS):
        if isinstance(at.event, ProblemListed):
            states[at.episode or ""] = ProblemState(at.event)
        else:
            states[at.episode or ""].apply(at.event)
    return states


def ranked(classed: SamplesClassed, samples: int | None = None) -> list[tuple[int, int]]:
    """Classes with their votes: by descending votes, then by label, and last the class with no answer."""

    def order(entry: tuple[int, int]) -> tuple[bool, int, str]:
        answer = classed.classes[entry[0]].answer
        return answer is None, -entry[1], answer or ""

    return sorted(Counter(classed.members[:samples]).items(), key=order)


def observe(states: Iterable[tuple[str, ProblemState]], refold: Refold) -> list[Observation]:
    """The problems that were judged to the end."""
    return [observe_one(name, state, refold) for name, state in states if state.judged and state.classed]


def observe_one(name: str, state: ProblemState, refold: Refold) -> Observation:
    classed = state.classed
    assert classed
    total = len(classed.members[: refold.samples])
    stop = settled_after(classed) if refold.stop_early else None
    total = min(total, stop or total)
    classes = []
    for rank, (index, votes) in enumerate(ranked(classed, total), 1):
        formalized = rank <= (refold.classes or rank)
        drafts = [draft for (owner, _), draft in state.drafts.items() if formalized and owner == index]
        status = _best(draft.status(refold) for draft in drafts)
        flagged = any(draft.flagged for draft in drafts)
        label = classed.classes[index]
        classes.append(AnswerClass(label.answer, votes / total, status, label.correct, flagged))
    subject = state.listed.subject
    return Observation(name, tuple(classes), subject=subject, sample_count=total, settled=total == stop)


def stops_alike(state: ProblemState, most_classes: int) -> bool:
    """Whether a run that stopped early would have had from Lean just what the re-fold shows.

    It might have stated an answer that later fell out of the heaviest, or not flagged an answer-blind
    statement for a rival that came later.
    """
    if not (state.classed and state.drafts):
        return True
    full, early = (
        {
            index
            for index, _ in ranked(state.classed, samples)[:most_classes]
            if state.classed.classes[index].answer
        }
        for samples in (None, settled_after(state.classed))
    )
    proved = {index for (index, _), draft in state.drafts.items() if draft.proof and draft.checks[0].template}
    return early <= full and (proved <= early or not proved & early)


def _best(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_WORST_FIRST.index, default="unformalized")
