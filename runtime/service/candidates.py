"""Checking a few proofs whose results are wanted together, outside any run."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from refold.events.checks import Check, Limits, Task
from refold.events.concurrency import task_group
from refold.events.errors import RefoldError
from refold.runtime.service.submissions import Submission, check_submission
from refold.runtime.verifiers.base import Checker


async def check_candidates(
    task: Task,
    candidates: Sequence[str],
    checker: Checker,
    limits: Limits | None = None,
    *,
    plain: bool = False,
) -> list[Check]:
    """A check for each text, in order. Identical texts are checked once; `plain` takes no shortcut."""
    limits = limits or Limits()
    if task.text:
        task = await _examined(task, checker, limits)
    checks: dict[str, Check] = {}
    waiting = iter(dict.fromkeys(candidates))

    async def work() -> None:
        for candidate in waiting:
            checks[candidate] = await check_submission(
                Submission(task, candidate), checker, limits, plain=plain
            )

    async with task_group() as group:
        for _ in range(1, min(checker.capacity, len(candidates))):
            group.start_soon(work)
        await work()
    return [checks[candidate] for candidate in candidates]


async def _examined(task: Task, checker: Checker, limits: Limits) -> Task:
    baseline = await checker.examine(task, limits)
    if baseline.unrepairable:
        raise RefoldError(f"{task.id}: {baseline.unrepairable}")
    if not baseline.required and baseline.elsewhere:
        line = baseline.elsewhere[0].line
        raise RefoldError(
            f"{task.id}:{line}: its only errors lie outside every proof, so no proof can mend it."
        )
    if not baseline.required:
        notice = "%s: no proof in it fails, so all of it is protected. Name what may change with --require."
        logging.getLogger("refold").warning(notice, task.id)
    return replace(task, required=baseline.required)
