"""The declarations that a task asks for, as its file has them and as an attempt left them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from refold.events.checks import Task
from refold.runtime.episodes.prompts.wording import wording
from refold.runtime.models.base import Attempt
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.languages import language

LONG_GAP_CHARS = 200

_COMMENT = re.compile(r"(?:--|//).*")
_NO_PROOF = re.compile(r"(?::=)?(?:by)?(?:exact)?(?:sorry|admit)?|\{\}")


@lru_cache(maxsize=256)
def declarations_of(task: Task) -> Sequence[Declaration]:
    return language(task.language).syntax.declarations(task.text)


def targets_of(task: Task) -> list[Declaration]:
    return [each for each in declarations_of(task) if each.name in task.required]


def is_blank(task: Task) -> bool:
    """Whether there is no proof to mend: only a bare `sorry`, or an empty body."""
    proofs = ["".join(_COMMENT.sub("", task.text[each.body : each.end]).split()) for each in targets_of(task)]
    return bool(proofs) and all(map(_NO_PROOF.fullmatch, proofs))


def as_attempted(task: Task, targets: Sequence[Declaration], attempt: Attempt) -> str:
    """An attempt's version of the targets, with whatever else it changed."""
    text = task.text
    if not targets:
        return attempt.text(task)
    start, end = targets[0].start, targets[-1].end
    if attempt.start == attempt.end and not attempt.replacement:
        code = text[start:end]
    else:
        start = min(start, text.rfind("\n", 0, attempt.start) + 1)
        code = text[start : attempt.start] + attempt.replacement + text[attempt.end : end]
    for earlier, later in pairwise(targets):
        if len(gap := text[earlier.end : later.start].strip()) > LONG_GAP_CHARS:
            code = code.replace(gap, f"{wording(task.language)['comment']} … as in the file", 1)
    return code
