"""Checking proofs outside any run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from refold.arguments import Place
from refold.events.checks import Check, Limits, Task
from refold.runtime.experiments.file import conformed
from refold.runtime.service.candidates import check_candidates
from refold.runtime.tasks.sources import file_task
from refold.runtime.verifiers.pool import open_pool


async def check(
    task: Task | Place,
    *candidates: str,
    require: Sequence[str] = (),
    limits: Limits = Limits(),
    workers: int | None = None,
    dafny_options: Sequence[str] = (),
) -> list[Check]:
    """Check the texts of whole candidate files against a task, or against the file at a path."""
    subject = conformed(task, Task, "the task") if isinstance(task, Task) else file_task(Path(task))
    subject = subject.with_dafny_options(dafny_options)
    texts = conformed(candidates, list[str], "the candidates")
    required = (require,) if isinstance(require, str) else tuple(require)
    async with open_pool(workers) as pool:
        return await check_candidates(
            replace(subject, required=required or subject.required), texts, pool, limits
        )
