"""Reading observations that another pipeline made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from refold.analysis.judging.evidence import Evidence
from refold.events.errors import RefoldError
from refold.projections.coverage import AnswerClass, Observation
from refold.runtime.files.tables import read_rows
from refold.runtime.judge.cells import text_of

ROUNDING = 0.02  # by which weights that were rounded for saving may sum to more than 1


def read_observations(path: Path) -> Evidence:
    observations: dict[str, Observation] = {}
    for row in read_rows(path, ("id", "classes")):
        observation = _observation(row.place, row.values, row.number)
        if observation.id in observations:
            raise RefoldError(
                f"{row.place}: the id {observation.id!r} is used twice. A problem may count only once."
            )
        observations[observation.id] = observation
    if not observations:
        raise RefoldError(f"{path}: there are no observations in it.")
    return Evidence(path.name, list(observations.values()))


def _observation(place: str, row: Mapping[str, Any], position: int) -> Observation:
    classes = row.get("classes")
    if not isinstance(classes, list) or not all(isinstance(each, dict) for each in classes):
        advice = " This looks like a problem: give it to `refold judge`." if "problem" in row else ""
        raise RefoldError(
            f'{place}: it needs "classes", a list of {{answer, weight, status, correct}}.{advice}'
        )
    tidy = {
        "id": text_of(row.get("id"), place, "id") or str(position),
        "classes": [_tidy_class(place, each) for each in classes],
        "split": text_of(row.get("split"), place, "split").lower() or None,
        "subject": text_of(row.get("subject"), place, "subject"),
    }
    try:
        observation = msgspec.convert(tidy, Observation, strict=False)
    except msgspec.ValidationError as error:
        raise RefoldError(f"{place}: {str(error).replace('$.', '')}.") from None
    _validate(place, observation.classes)
    return observation


def _tidy_class(place: str, given: Mapping[str, Any]) -> dict[str, Any]:
    tidy = {key.strip().lower(): value for key, value in given.items()}
    if "answer" not in tidy:
        raise RefoldError(f'{place}: a class has no "answer". Use null for the samples that gave none.')
    tidy["answer"] = text_of(tidy["answer"], place, "answer") or None
    tidy["status"] = text_of(tidy.get("status"), place, "status").lower()
    tidy["correct"] = text_of(tidy.get("correct"), place, "correct").lower() or None
    return tidy


def _validate(place: str, classes: tuple[AnswerClass, ...]) -> None:
    weights = [each.weight for each in classes]
    if not all(0 <= weight <= 1 for weight in weights) or sum(weights) > 1 + ROUNDING:
        raise RefoldError(
            f"{place}: the weights are {weights}. Each is a share of the samples, out of 1 in all."
        )
    if len({each.answer for each in classes}) < len(classes):
        raise RefoldError(f"{place}: two classes have the same answer. Merge them.")
    if any(each.answer is None and each.status == "proved" for each in classes):
        raise RefoldError(f"{place}: a class with no answer is marked as proved.")
