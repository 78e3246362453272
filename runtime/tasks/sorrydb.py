"""SorryDB entries, which point into a repository that the user has checked out."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.rows import Row
from refold.runtime.notices import notices
from refold.runtime.tasks.sources import file_task
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.languages import language


class Location(Record, frozen=True):
    path: str
    start_line: int
    start_column: int


class Repository(Record, frozen=True):
    remote: str = ""
    commit: str = ""

    @property
    def name(self) -> str:
        return self.remote.rstrip("/").rpartition("/")[2].removesuffix(".git")


class Source(Record, frozen=True):
    task: Task
    declarations: Sequence[Declaration]
    line_starts: Sequence[int]


def sorry_tasks(rows: Sequence[Row], checkouts: Path | None) -> Iterable[tuple[Row, Task]]:
    """One task for each declaration that holds an entry's `sorry`.

    `checkouts` is one checkout, or a folder of them named as their repositories are. A list spans
    hundreds of repositories, so entries that are in none of the checkouts are counted and left out.
    """
    if checkouts is None:
        raise rows[0].error("a SorryDB entry needs its repository. Give a checkout with --project.")
    tasks: dict[str, tuple[Row, Task]] = {}
    absent: list[RefoldError] = []
    read = cache(_read)
    for row in rows:
        location = row.get("location", Location)
        repository = row.get("repo", Repository) if row.has("repo") else Repository()
        try:
            task = _task(read(_file(checkouts, repository, location)), location, repository)
        except RefoldError as error:
            absent.append(row.error(str(error)))
        else:
            tasks.setdefault(task.family, (row, replace(task, id=row.label("id") or task.family)))
    if not tasks:
        raise absent[0]
    if absent:
        notices.warning("entries not in the checkout are left out", count=len(absent), first=str(absent[0]))
    return tasks.values()


def _file(checkouts: Path, repository: Repository, location: Location) -> Path:
    relative = Path(location.path)
    if relative.is_absolute() or ".." in relative.parts or "\0" in location.path:
        raise RefoldError(f"{location.path!r} is not a path inside a repository.")
    own = checkouts / repository.name / relative
    return own if repository.name != ".." and own.is_file() else checkouts / relative


def _read(path: Path) -> Source:
    task = file_task(path)
    starts = [0]
    for line in task.text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    return Source(task, language("lean").syntax.declarations(task.text), starts)


def _task(source: Source, location: Location, repository: Repository) -> Task:
    place = f"{location.path}:{location.start_line}:{location.start_column}"
    line = min(max(location.start_line, 1), len(source.line_starts))
    offset = source.line_starts[line - 1] + location.start_column
    if not source.task.text.startswith(("sorry", "admit"), offset):
        raise RefoldError(f"no `sorry` at {place}. Check out commit {repository.commit[:12] or 'unknown'}.")
    holders = [found.name for found in source.declarations if found.body <= offset < found.end]
    if not holders:
        raise RefoldError(f"the `sorry` at {place} is not in a proof.")
    family = ":".join(filter(None, (repository.name, location.path, holders[-1])))
    return replace(source.task, family=family, required=(holders[-1],))
