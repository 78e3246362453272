"""The job that checks a table of proofs. It holds the rows under way, and five bytes for each other."""

from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b
from itertools import zip_longest
from pathlib import Path
from zlib import crc32

import msgspec
from anyio import to_thread
from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.proofs import CheckOptions, CheckSettings
from refold.events.reader import Reader, Run, open_reader
from refold.events.runs import Outcome, RunEnded, RunStarted
from refold.runtime.files.tables import Table, open_table
from refold.runtime.notices import notices
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Execution, Facilities
from refold.runtime.service.recorder import recording
from refold.runtime.service.results import latest_checks, recorded_results, results_file, write_results
from refold.runtime.service.rows import COLUMNS, read_submission
from refold.runtime.service.submissions import Attempt, Submission, attempt
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.opening import open_checker


class _Rows:
    """A table that has been read once through, so that a bad row is refused before any is checked."""

    def __init__(self, table: Table, options: CheckOptions, out: str | None) -> None:
        self._table = table
        self._options = options
        self._output = results_file(Path(out)) if out else None
        self._checksums = array("I")
        hashed, toolchains = blake2b(digest_size=16), {}
        for submission in self._submissions():
            hashed.update(encoded := msgspec.json.encode(submission))
            self._checksums.append(crc32(encoded))
            toolchains[submission.task.language, submission.task.project] = True
        if not self._checksums:
            raise RefoldError(f"{table.path}: holds no rows to check.")
        source = str(table.path.resolve()) if table.is_file else None
        self.settings = CheckSettings(
            hashed.hexdigest(), len(self._checksums), options, tuple(toolchains), source, out
        )

    async def check(self, execution: Execution) -> None:
        run, log, options = execution.run.id, execution.log.log, self._options
        done = await log.read(partial(_rows_done, run, self.settings.rows))
        execution.progress.begin(run, "proofs", self.settings.rows, done.count(1))

        async def check_row(placed: tuple[int, Submission]) -> None:
            row, submission = placed
            made = await attempt(submission, execution.checker, options.limits, plain=options.plain)
            await recorder.add(made, row)
            done[row] = 1
            execution.progress.advance(solved=made.check.verdict == "solved")

        async with recording(execution.log) as recorder:
            await execution.each(self._waiting(done), check_row, lanes=4 * execution.checker.capacity)
        if (output := self._output) and done.count(1) == self.settings.rows:
            await log.read(lambda reader: write_results(recorded_results(reader, run), output))

    def _submissions(self) -> Iterator[Submission]:
        options = self._options
        project = Path(options.project) if options.project else None
        for row in self._table.rows():
            submission = read_submission(row, project)
            task = submission.task.with_dafny_options(options.dafny_options)
            yield Submission(replace(task, required=task.required or options.required), submission.code)

    def _waiting(self, done: bytearray) -> Iterator[tuple[int, Submission]]:
        for row, (submission, checksum) in enumerate(zip_longest(self._submissions(), self._checksums), 1):
            if submission is None or crc32(msgspec.json.encode(submission)) != checksum:
                raise RefoldError(f"{self._table.path}: row {row} changed while the rows were being checked.")
            if not done[row]:
                yield row, submission


async def check_table(
    table: Table, options: CheckOptions, out: Path | None, log: Path, facilities: Facilities
) -> Outcome:
    """An unfinished run of the same rows is continued. `out` is written once every row has its verdict."""
    rows = await to_thread.run_sync(
        _Rows, table, options, str(out.absolute()) if out else None, abandon_on_cancel=True
    )
    if facilities.checker:
        return await _begin_or_resume(rows, log, facilities, facilities.checker)
    async with open_checker(facilities.workers, facilities.cluster) as checker:
        return await _begin_or_resume(rows, log, replace(facilities, checker=checker), checker)


async def record_attempts(attempts: Sequence[Attempt], toolchains: dict[str, str], log: Path) -> None:
    """Record checks that are already done as one complete run."""
    async with open_log(log) as writer:
        run = await writer.start_run(RunStarted("check", jobs.VERSION, toolchains=toolchains))
        async with recording(run) as recorder:
            for row, each in enumerate(attempts, 1):
                await recorder.add(each, row)
        run.post(None, RunEnded(complete=True))


async def _begin_or_resume(rows: _Rows, log: Path, facilities: Facilities, checker: Checker) -> Outcome:
    needs = _needs_of(rows.settings)
    toolchains = {await checker.toolchain(task) for task in needs.tasks}
    if log.exists() and (run := await to_thread.run_sync(_unfinished, log, rows.settings, toolchains)):
        notices.warning("going on with an unfinished run of these rows", run=run)
        return await jobs.resume(log, run, facilities=facilities, work=rows.check)
    started = RunStarted("check", jobs.VERSION, msgspec.to_builtins(rows.settings))
    return await jobs.begin(log, started, needs, lambda _: (), facilities, rows.check)


def _unfinished(log: Path, settings: CheckSettings, toolchains: set[str]) -> str | None:
    with open_reader(log) as reader:
        for run in reversed(reader.runs()):
            if run.started.job == "check" and run.started.settings.get("digest") == settings.digest:
                is_same = run.settings(CheckSettings).options == settings.options
                is_complete = any(at.event.complete for at in reader.events(run.id, RunEnded))
                if is_same and not is_complete and set(run.started.toolchains.values()) == toolchains:
                    return run.id
    return None


def _rows_done(run: str, rows: int, reader: Reader) -> bytearray:
    """A row that could not be checked is tried again: its imports may have been built since."""
    done = bytearray(rows + 1)
    for event in latest_checks(reader, run):
        done[event.row or 0] = not event.unusable
    return done


def _needs_of(settings: CheckSettings) -> jobs.Needs:
    return jobs.Needs((), [Task("", "", name, "", project=project) for name, project in settings.toolchains])


def _needs(reader: Reader, run: Run) -> jobs.Needs:
    return _needs_of(run.settings(CheckSettings))


async def _resume(execution: Execution) -> None:
    settings = execution.run.settings(CheckSettings)
    if settings.source is None:
        raise RefoldError(
            f"run {execution.run.id} did not read its rows from a file. Give them to `refold check` again."
        )
    with open_table(Path(settings.source), COLUMNS) as table:
        rows = await to_thread.run_sync(_Rows, table, settings.options, settings.out, abandon_on_cancel=True)
        if rows.settings.digest != settings.digest:
            raise RefoldError(
                f"{table.path}: it has changed since run {execution.run.id}. Start anew with `refold check`."
            )
        await rows.check(execution)


JOB = jobs.Job(_needs, _resume)
