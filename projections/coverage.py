"""What Lean made of a problem's answer classes, and COVCAL's diagnostics of that."""

from collections.abc import Iterable
from math import fsum
from typing import Literal

from refold.events.base import Record

Status = Literal["unformalized", "illtyped", "timeout", "typechecked", "refuted", "proved"]  # worst first
Split = Literal["dev", "cal", "test"]

TYPED = frozenset({"timeout", "typechecked", "refuted", "proved"})
PLACES = 12  # so that 0.3 − 0.2 meets a threshold of 0.1


class AnswerClass(Record, frozen=True):
    answer: str | None  # None: the samples that gave no answer, which keep their weight
    weight: float
    status: Status
    correct: bool | None = None  # None: the problem has no gold
    flagged: bool = False  # a probe casts doubt on one of its proofs


class Observation(Record, frozen=True):
    id: str
    classes: tuple[AnswerClass, ...]
    split: Split | None = None
    subject: str = ""
    sample_count: int = 0  # 0 if it is not known
    settled: bool = False  # sampling stopped because the leading answer was settled

    @property
    def labelled(self) -> bool:
        labels = [
            each.correct for each in self.classes if each.answer is not None or each.correct is not None
        ]
        return bool(labels) and None not in labels

    @property
    def proved(self) -> list[AnswerClass]:
        return [each for each in self.classes if each.status == "proved"]

    @property
    def winner(self) -> AnswerClass | None:
        """The heaviest proved class, even in a conflict."""
        return heaviest(self.proved)

    @property
    def selected(self) -> AnswerClass | None:
        """The sole proved class."""
        proved = self.proved
        return proved[0] if len(proved) == 1 else None

    @property
    def favourite(self) -> AnswerClass | None:
        """The answer with the most votes."""
        return heaviest(self.classes)


class Diagnostics(Record, frozen=True):
    c_typ: float
    c_prf: float
    r_unres: float | None  # this and the margin are None without a proof
    margin: float | None
    selected: str | None


def heaviest(classes: Iterable[AnswerClass]) -> AnswerClass | None:
    answered = (each for each in classes if each.answer is not None)
    return min(answered, key=lambda each: (-each.weight, each.answer), default=None)


def diagnose(observation: Observation) -> Diagnostics:
    classes, winner, selected = observation.classes, observation.winner, observation.selected
    typed = round(fsum(each.weight for each in classes if each.status in TYPED), PLACES)
    if winner is None:
        return Diagnostics(typed, 0.0, None, None, None)
    proved = round(fsum(each.weight for each in observation.proved), PLACES)
    rival = max((each.weight for each in classes if each.status != "proved"), default=0.0)
    margin = round(winner.weight - rival, PLACES)
    return Diagnostics(typed, proved, rival, margin, selected.answer if selected else None)
