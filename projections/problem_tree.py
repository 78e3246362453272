"""A judged problem as a tree: its answer classes, their statements, and the proofs tried on each."""

from collections.abc import Iterator, Mapping

from refold.events.base import Record
from refold.events.judging import ProofProbed, ProofTried, StatementChecked
from refold.events.reader import Reader
from refold.projections.coverage import AnswerClass, Diagnostics, Status, diagnose
from refold.projections.judging import ProblemState, Refold, observe, ranked


class Statement(Record, frozen=True):
    draft: int
    status: Status
    flagged: bool
    checks: list[StatementChecked]  # the second is its repair
    attempts: list[ProofTried]
    probes: list[ProofProbed]


class Branch(Record, frozen=True):
    answer_class: AnswerClass
    votes: int
    statements: list[Statement]


class ProblemTree(Record, frozen=True):
    run: str
    problem: str
    subject: str
    text: str
    gold: str | None
    diagnostics: Diagnostics | None  # None: it is not judged yet, and has no classes here
    classes: list[Branch]


def problem_trees(reader: Reader, run: str, states: Mapping[str, ProblemState]) -> Iterator[ProblemTree]:
    texts = reader.texts({state.listed.text for state in states.values()})
    observations = {each.id: each for each in observe(states.items(), Refold())}
    for name, state in states.items():
        listed, diagnostics, branches = state.listed, None, []
        if state.classed and (observation := observations.get(name)):
            diagnostics = diagnose(observation)
            for answer_class, (index, votes) in zip(observation.classes, ranked(state.classed), strict=True):
                branches.append(Branch(answer_class, votes, _statements(state, index)))
        yield ProblemTree(run, name, listed.subject, texts[listed.text], listed.gold, diagnostics, branches)


def _statements(state: ProblemState, answer_class: int) -> list[Statement]:
    return [
        Statement(number, draft.status(Refold()), draft.flagged, draft.checks, draft.attempts, draft.probes)
        for (owner, number), draft in sorted(state.drafts.items())
        if owner == answer_class
    ]
