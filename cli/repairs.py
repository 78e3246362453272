"""What `repair` and `upgrade` share: their options, and how their results are printed."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.cli import options
from refold.cli.execution import resume_command, run_at_terminal
from refold.cli.output import note, print_json, say
from refold.cli.settings import NONE_GIVEN, EpisodeOptions
from refold.repairing import repair_result
from refold.runtime.repair.annotations import annotations
from refold.runtime.repair.results import FileRepair, Repair


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """None stands for an option that is not given.

    Parameters
    ----------
    model
        tactics, bedrock/ID, mantle/ID or openai/ID.
    write
        Also replace the files, once the plain verifier has confirmed them.
    project
        The Lake project of the files that lie in none.
    only
        Work on this declaration alone. It may be given more than once.
    changed_since
        Work only on the files that differ from this git revision, and those that import them.
    annotations
        Also print GitHub Actions annotations, on standard error.
    without_help
        Give the model no signatures, and leave the failing steps of its replies as they are.
    seed
        Another seed asks anew, where the same one reuses the replies in the log; 17 by default.
    controller
        As for `refold run`; branchcredit by default.
    """

    model: str = "tactics"
    write: bool = False
    project: Path | None = None
    only: Annotated[list[str] | None, Parameter(metavar="NAME")] = None
    changed_since: Annotated[str | None, Parameter(metavar="REV")] = None
    annotations: bool = False
    without_help: bool = False
    seed: int | None = None
    controller: str | None = None
    episodes: EpisodeOptions = NONE_GIVEN
    workers: options.Workers = None
    log: options.LogPath = options.DEFAULT_LOG
    json: options.Json = False


NO_OPTIONS = FileOptions()


def work_on_files(work: Callable[..., Awaitable[Repair]], paths: list[Path], given: FileOptions) -> int:
    arguments = given.episodes.settings() | {
        "models": given.model,
        "controllers": given.controller,
        "seeds": given.seed,
        "project": given.project,
        "help": not given.without_help,
        "write": given.write,
        "only": given.only or (),
        "changed_since": given.changed_since,
    }
    result = run_at_terminal(
        lambda facilities: work(paths, log=given.log, facilities=facilities, **arguments),
        given.log,
        workers=given.workers,
        stopped=lambda run: print_repair(repair_result(log=given.log, run=run), json=given.json),
    )
    status = print_repair(result, json=given.json)
    if given.annotations:
        for line in annotations(result):
            note(line)
    if result.stopped:
        note(f"Go on with: {resume_command(given.log, result.run)}")
    return status


def print_repair(result: Repair, *, json: bool) -> int:
    """Returns the exit status."""
    if json:
        print_json(result)
    else:
        _print_diff(result.diff)
        for line in _summary(result):
            note(line)
    return 2 if result.bad_setup else 1 if result.left or result.stopped else 0


def _print_diff(diff: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(diff.encode(errors="surrogateescape"))
        sys.stdout.flush()
    elif diff:
        say(diff)


def _summary(result: Repair) -> Iterator[str]:
    for file in result.files:
        yield from _describe(file)
    if any(file.review for file in result.files):
        yield "To review, as they change more than a proof:"
    for file in result.files:
        for each in file.review:
            yield f"  {file.path}:{each.line}: {each.declaration}: {'; '.join(each.changes)}"
    if result.repaired or result.left or result.stopped:
        yield f"{result.repaired} repaired, {result.left} left (run {result.run})."
    else:
        yield f"Nothing to repair in {len(result.files)} file{'s' * (len(result.files) != 1)}."
    if any(file.diff and not file.written for file in result.files) and Path(result.root) != Path.cwd():
        yield f"The diff applies in {result.root}."


def _describe(file: FileRepair) -> Iterator[str]:
    for each in file.repaired:
        if each not in file.review:
            how = "".join(f"{change}; " for change in each.changes)
            axioms = ", ".join(each.axioms) or "none"
            yield f"{file.path}:{each.line}: repaired {each.declaration} ({how}axioms: {axioms})"
    for left in file.left:
        place = f"{file.path}:{left.line}" if left.line else file.path
        yield (
            f"{place}: left {left.declaration}: {left.reason}"
            if left.declaration
            else f"{place}: {left.reason}"
        )
    if file.written:
        yield f"{file.path}: written"
