"""A judged problem as a tree: its answer classes, their statements, and the proofs tried on each."""

from collections.abc import Iterator, Mapping

from refold.events.base import Record
from refold.events.judging import ProofProbed, ProofTried, StatementChecked
from refold.events.reader import Reader
from refold.projections.coverage import AnswerClass, Diagnostics, Status, diagnose
from refold.projections.judging import Dossier, Refold, observe, ranked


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


def problem_trees(reader: Reader, run: str, dossiers: Mapping[str, Dossier]) -> Iterator[ProblemTree]:
    texts = reader.texts({dossier.listed.text for dossier in dossiers.values()})
    observations = {each.id: each for each in observe(dossiers.items(), Refold())}
    for name, dossier in dossiers.items():
        listed, diagnostics, branches = dossier.listed, None, []
        if dossier.classed and (observation := observations.get(name)):
            diagnostics = diagnose(observation)
            for answer_class, (index, votes) in zip(
                observation.classes, ranked(dossier.classed), strict=True
            ):
                branches.append(Branch(answer_class, votes, _statements(dossier, index)))
        yield ProblemTree(run, name, listed.subject, texts[listed.text], listed.gold, diagnostics, branches)


def _statements(dossier: Dossier, answer_class: int) -> list[Statement]:
    return [
        Statement(number, draft.status(Refold()), draft.flagged, draft.checks, draft.attempts, draft.probes)
        for (owner, number), draft in sorted(dossier.drafts.items())
        if owner == answer_class
    ]
