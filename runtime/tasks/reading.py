"""Tasks from whatever a user has: task files, benchmarks, source files and folders."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.rows import Row
from refold.runtime.files.tables import read_rows
from refold.runtime.tasks.benchmarks import dafnybench_task, statement_task, with_answers
from refold.runtime.tasks.native import KEYS, native_task
from refold.runtime.tasks.sorrydb import sorry_tasks
from refold.runtime.tasks.sources import file_task, lake_project, readable, source_files
from refold.runtime.tasks.vericoding import vericoding_task
from refold.runtime.verifiers.languages import language_of

_STATEMENTS = ("text", "path", "formal_statement", "lean4_code", "hints_removed", "vc_spec", "vc_code")
COLUMNS = tuple(dict.fromkeys((*KEYS, "name", "header", *_STATEMENTS)))


class _Found(Record, frozen=True):
    task: Task
    row: Row | None = None  # None: a source file


def read_tasks(paths: Sequence[Path], project: Path | None = None) -> list[Task]:
    """The tasks of these files and folders, with distinct ids.

    `project` is the Lake project of the Lean tasks that have none, or the checkout for SorryDB entries.
    """
    if not paths:
        raise RefoldError("no tasks were given. Name a tasks file, a source file or a folder.")
    files: dict[Path, Path] = {}
    for path in paths:
        for file in readable(source_files([path])) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    return _with_distinct_ids([found for file in files.values() for found in _read(file, project)])


def _read(path: Path, project: Path | None) -> Iterable[_Found]:
    if language_of(path):
        task = file_task(path, project and lake_project(project))
        return [_Found(replace(task, text=with_answers(task.text)))]
    rows = list(_entries(read_rows(path, COLUMNS)))
    if not rows:
        raise RefoldError(f"{path}: holds no tasks.")
    if rows[0].has("location") and not rows[0].has("text") and not rows[0].has("path"):
        return [_Found(task, row) for row, task in sorry_tasks(rows, project)]
    root = project and lake_project(project)
    return [_Found(row_task(row, root), row) for row in rows]


def _entries(rows: Iterable[Row]) -> Iterator[Row]:
    """SorryDB wraps its rows in one object."""
    for row in rows:
        entries = row.values.get("sorries")
        if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
            yield from (Row(row.file, n, f"{row.file}: entry {n}", each) for n, each in enumerate(entries, 1))
        else:
            yield row


def states_task(row: Row) -> bool:
    return any(map(row.has, _STATEMENTS))


def row_task(row: Row, project: Path | None) -> Task:
    if "hints_removed" in row.values:
        return dafnybench_task(row)
    if "vc_spec" in row.values:
        return vericoding_task(row)
    if row.has("lean4_code") or row.has("formal_statement"):
        return statement_task(row, project)
    return native_task(row, project)


def _with_distinct_ids(found: Sequence[_Found]) -> list[Task]:
    """Refuse an id that the user wrote twice, and number those that we derived: ProofNet repeats names."""
    taken = _written_ids(found)
    in_file: Counter[tuple[Path, str]] = Counter()
    numbers: Counter[str] = Counter()
    tasks = []
    for each in found:
        task, row = each.task, each.row
        if row is None or not row.has("id"):
            name = task.id
            while name in taken:
                numbers[task.id] += 1
                name = f"{task.id}#{numbers[task.id] + 1}"
            taken.add(name)
            task = replace(task, id=name, family=_family(task, row, in_file))
        tasks.append(task)
    return tasks


def _family(task: Task, row: Row | None, in_file: Counter[tuple[Path, str]]) -> str:
    """A name that two files share is one problem; a name that one file repeats is two."""
    if row is None or row.has("family"):
        return task.family
    in_file[row.file, task.family] += 1
    count = in_file[row.file, task.family]
    return task.family if count == 1 else f"{task.family}#{count}"


def _written_ids(found: Sequence[_Found]) -> set[str]:
    places: dict[str, str] = {}
    for each in found:
        if each.row is not None and each.row.has("id"):
            if each.task.id in places:
                raise each.row.error(f"the id {each.task.id!r} is already used at {places[each.task.id]}.")
            places[each.task.id] = each.row.place
    return set(places)
