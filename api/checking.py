"""Checking proofs: a few at a time on warm workers, or a table of them as a run."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import ParamSpec

from anyio import to_thread
from msgspec.structs import replace

from refold.arguments import LOG, Place
from refold.events.checks import Check, Limits, Task
from refold.events.proofs import CheckOptions
from refold.runtime.experiments.toml_files import conformed
from refold.runtime.files.tables import open_table, table_of
from refold.runtime.runs.execution import Facilities
from refold.runtime.service import bulk
from refold.runtime.service.candidates import check_candidates
from refold.runtime.service.results import CheckedRows, checked_rows
from refold.runtime.service.rows import COLUMNS
from refold.runtime.service.submissions import Attempt, Submission, check_submission
from refold.runtime.service.warm import Pool, shared_pool
from refold.runtime.tasks.sources import file_task, given_project, lake_project
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.pool import open_pool

P = ParamSpec("P")


@dataclass(frozen=True)
class Planned:
    """A call of `check`, with its arguments read. Blocking and async callers both hand it to the pool."""

    work: Callable[[Checker], Awaitable[list[Check]]]
    pool: Pool | None  # a registered function has nothing to keep warm, and may need the caller's event loop
    workers: int | None

    async def run(self) -> list[Check]:
        if self.pool:
            return await self.pool.run(self.work)
        async with open_pool(self.workers) as checker:
            return await self.work(checker)


def plan_check(
    task: Task | Place | None,
    *candidates: str,
    require: Sequence[str] = (),
    project: Place | None = None,
    plain: bool = False,
    limits: Limits = Limits(),
    workers: int | None = None,
    pool: Pool | None = None,
    dafny_options: Sequence[str] = (),
    log: Place | None = None,
) -> Planned:
    """Check the texts of whole candidate files against a task, or against the file at a path.

    With None for the task, each Lean text is audited by itself, as is the file at a path with no candidates.
    Workers stay warm between calls. Nothing is recorded unless `log` is given.
    """
    subject = _subject(task, project).with_dafny_options(dafny_options)
    subject = replace(subject, required=_names(require) or subject.required)
    texts = conformed(candidates, list[str], "the candidates")
    is_audit = not texts and isinstance(task, str | PathLike)
    submissions = [Submission.of_file(subject)] if is_audit else [Submission(subject, text) for text in texts]

    async def work(checker: Checker) -> list[Check]:
        if is_audit:
            checks = [await check_submission(submissions[0], checker, limits, plain=plain)]
        else:
            checks = await check_candidates(subject, texts, checker, limits, plain=plain)
        if log:
            toolchains = {subject.language: await checker.toolchain(subject)}
            await bulk.record_attempts(list(map(Attempt, submissions, checks)), toolchains, Path(log))
        return checks

    is_warm = language(subject.language).runs_programs
    return Planned(work, (pool or shared_pool(workers)) if is_warm else None, workers)


def _awaiting(plan: Callable[P, Planned]) -> Callable[P, Coroutine[None, None, list[Check]]]:
    @wraps(plan, assigned=("__doc__",))
    async def check(*arguments: P.args, **keywords: P.kwargs) -> list[Check]:
        return await plan(*arguments, **keywords).run()

    return check


check = _awaiting(plan_check)


async def check_rows(
    rows: Place | Iterable[Mapping[str, object]],
    *,
    out: Place | None = None,
    require: Sequence[str] = (),
    project: Place | None = None,
    plain: bool = False,
    limits: Limits = Limits(),
    dafny_options: Sequence[str] = (),
    log: Place = LOG,
    facilities: Facilities = Facilities(),
) -> CheckedRows:
    """Check a table of proofs as a run. An unfinished run of the same rows is continued."""
    given = CheckOptions(limits, plain, given_project(project), _names(require), _names(dafny_options))
    options = conformed(given, CheckOptions, "the options")
    with open_table(Path(rows), COLUMNS) if isinstance(rows, str | PathLike) else table_of(rows) as table:
        outcome = await bulk.check_table(table, options, Path(out) if out else None, Path(log), facilities)
    return await to_thread.run_sync(checked_rows, Path(log), outcome)


def _subject(task: Task | Place | None, project: Place | None) -> Task:
    if task is None:
        return Task("the code", "the code", "lean", "", project=given_project(project))
    named = lake_project(Path(project)) if project else None
    if not isinstance(task, Task):
        return file_task(Path(task), named)
    subject = conformed(task, Task, "the task")
    root = subject.project or named  # warm workers outlive a change of the working folder
    return replace(subject, project=str(Path(root).absolute()) if root else None)


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
