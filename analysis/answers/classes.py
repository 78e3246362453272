"""Grouping sampled answers into classes."""

from collections import Counter
from collections.abc import Sequence

from refold.analysis.answers.equivalence import same_answer


def classify(answers: Sequence[str | None]) -> list[str | None]:
    """For each answer, the label of its class: the commonest spelling in it. None stays None.

    Spellings are placed in a canonical order, and each must match every member of the class that it joins,
    so the classes do not depend on the order of the samples.
    """
    counts = Counter(answer for answer in answers if answer is not None)
    classes: list[list[str]] = []
    labels: dict[str | None, str | None] = {None: None}
    for answer in sorted(counts, key=lambda text: (-counts[text], len(text), text)):
        home = next(
            (found for found in classes if all(same_answer(answer, member) for member in found)), None
        )
        if home is None:
            classes.append(home := [])
        home.append(answer)
        labels[answer] = home[0]
    return [labels[answer] for answer in answers]
