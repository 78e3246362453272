"""What a repair or an upgrade did, and what it left."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.files import FILE_JOBS, FileSettings, Fix
from refold.events.reader import Reader
from refold.events.runs import RunEnded, RunResumed
from refold.runtime.repair.diffs import unified
from refold.runtime.repair.state import FileState, file_states


class Repaired(Record, frozen=True):
    declaration: str  # or the keyword of a command with no name
    line: int  # in the file as it was
    axioms: tuple[str, ...]
    episode: str | None  # None: no model was asked
    calls: int
    changes: tuple[str, ...] = ()  # its small edits, in words


class Left(Record, frozen=True):
    declaration: str | None  # None: the fault is in no declaration
    line: int | None
    reason: str
    episode: str | None = None


class FileRepair(Record, frozen=True):
    path: str  # as the diff names it
    repaired: tuple[Repaired, ...] = ()
    left: tuple[Left, ...] = ()
    diff: str = ""
    written: bool = False
    review: tuple[Repaired, ...] = ()  # those of `repaired` that change something other than a proof


class Repair(Record, frozen=True):
    run: str  # empty if no file was selected
    root: str  # the folder in which the diff applies
    files: tuple[FileRepair, ...]
    repaired: int
    left: int
    diff: str
    stopped: str = ""  # why the run ended early
    bad_setup: bool = False  # a model or a file's toolchain or imports could not be used


def result_of(run: str, root: str, states: Iterable[FileState], stopped: str = "") -> Repair:
    states = list(states)
    files = tuple(map(_file_result, states))
    return Repair(
        run=run,
        root=root,
        files=files,
        repaired=sum(len(each.repaired) for each in files),
        left=sum(len(each.left) for each in files),
        diff="".join(each.diff for each in files),
        stopped=stopped,
        bad_setup=any(left.bad_setup for state in states for left in state.left),
    )


def recorded_result(reader: Reader, wanted: str | None = None) -> Repair:
    """Of the run that is named or the latest, as far as it has got."""
    run = reader.run(wanted, FILE_JOBS)
    if run.started.job not in FILE_JOBS:
        raise RefoldError(
            f"{reader.path}: run {run.id} ({run.started.job}) is no repair or upgrade of files."
        )
    last = [None, *(at.event for at in reader.events(run.id, RunResumed, RunEnded))][-1]
    stopped = last.reason if isinstance(last, RunEnded) else "it has not ended"
    return result_of(run.id, run.settings(FileSettings).root, file_states(reader, run.id).values(), stopped)


def _file_result(state: FileState) -> FileRepair:
    fixes = defaultdict(list)  # an upgrade may edit one declaration several times
    for edit in (each.event for each in state.kept):
        for place in zip(edit.lines, edit.names, strict=True):
            fixes[place].append(edit.fix)
    repaired = [
        (_repaired(name, line, own), any(fix.review for fix in own))
        for (line, name), own in sorted(fixes.items())
    ]
    return FileRepair(
        path=state.name,
        repaired=tuple(each for each, _ in repaired),
        left=tuple(Left(each.declaration, each.line, each.reason, each.episode) for each in state.left),
        diff=unified(state.name, state.bom + state.task.text, state.bom + state.text),
        written=state.on_disk == state.text != state.task.text,
        review=tuple(each for each, review in repaired if review),
    )


def _repaired(name: str, line: int, fixes: Sequence[Fix]) -> Repaired:
    episode = next((fix.episode for fix in fixes if fix.episode), None)
    changes = tuple(dict.fromkeys(change for fix in fixes for change in fix.changes))
    return Repaired(name, line, fixes[-1].axioms, episode, sum(fix.calls for fix in fixes), changes)
