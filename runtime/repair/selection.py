"""Which files a run covers, and the names that it gives them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.repair.diffs import diff_root, repository_of
from refold.runtime.repair.ordering import import_graph
from refold.runtime.tasks.sources import LAKEFILES, file_task, readable, source_files
from refold.runtime.verifiers import process
from refold.runtime.verifiers.languages import language, language_of

_PINS = (*LAKEFILES, "lean-toolchain", "lake-manifest.json")


class Scope:
    def __init__(
        self, paths: Sequence[Path], only: str | Sequence[str] = (), since: str | None = None
    ) -> None:
        self.paths = paths
        self.only = (only,) if isinstance(only, str) else tuple(only)
        self.since = since

    async def select(self, project: Path | None, *, only_lean: bool) -> tuple[Path, list[Task]]:
        """The folder in which the diff applies, and the files. `project` serves those that lie in none."""
        if not self.paths:
            raise RefoldError("name at least one file or folder.")
        files = source_files(self.paths)
        if only_lean and not (files := [file for file in files if language_of(file) == "lean"]):
            raise RefoldError(
                f"{self.paths[0]}: only Lean files can be upgraded. For Dafny, use `refold repair`."
            )
        root = diff_root(files)
        tasks = _file_tasks(readable(files), root, project)
        if self.only:
            tasks = _declaring(tasks, self.only)
        return root, tasks if self.since is None else await _changed_since(tasks, self.since)


def _file_tasks(files: Sequence[Path], root: Path, project: Path | None) -> list[Task]:
    """A task's family is its path in the diff. Its id, which keys replies, is its path in its project."""
    tasks = [file_task(file, project) for file in files]
    paths = [file.resolve() for file in files]
    ids = [
        path.relative_to(task.project)
        if task.project and path.is_relative_to(task.project)
        else Path(path.name)
        for task, path in zip(tasks, paths, strict=True)
    ]
    counts = Counter(ids)
    return [
        replace(
            task, id=(own if counts[own] == 1 else path).as_posix(), family=path.relative_to(root).as_posix()
        )
        for task, path, own in zip(tasks, paths, ids, strict=True)
    ]


def is_wanted(name: str, only: Sequence[str]) -> bool:
    """A namespace may be left out of the names in `only`."""
    return not only or any(name == each or name.endswith(f".{each}") for each in only)


def _declaring(tasks: Sequence[Task], only: Sequence[str]) -> list[Task]:
    declared = [
        [each.name for each in language(task.language).syntax.declarations(task.text)] for task in tasks
    ]
    for wanted in only:
        if not any(is_wanted(name, [wanted]) for names in declared for name in names):
            raise RefoldError(f"--only {wanted}: none of the files declares that name.")
    return [
        task
        for task, names in zip(tasks, declared, strict=True)
        if any(is_wanted(name, only) for name in names)
    ]


async def _changed_since(tasks: Sequence[Task], revision: str) -> list[Task]:
    """Those that differ from a git revision, or whose imports, toolchain or dependencies do."""
    files = {Path(task.path or task.id): task for task in tasks}
    changed: set[Path] = set()
    for top in {_repository(file) for file in files}:
        changed |= await _changed_files(top, revision)
    for file, imports in import_graph(files).items():
        if not changed.isdisjoint(imports):
            changed.add(file)
    return [
        task
        for file, task in files.items()
        if file in changed or (task.project and any(Path(task.project, pin) in changed for pin in _PINS))
    ]


def _repository(file: Path) -> Path:
    if not (top := repository_of(file.parent)):
        raise RefoldError(f"--changed-since needs a git repository, and {file} is in none.")
    return top


async def _changed_files(top: Path, revision: str) -> set[Path]:
    async def git(*arguments: str) -> str:
        finished = await process.run(["git", *arguments], Limits(), cwd=top)
        if finished.status:
            raise RefoldError(f"--changed-since {revision}: in {top}, git says: {finished.cause}")
        return finished.output

    commit = (await git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")).split()[-1]
    edited = await git("-c", "core.safecrlf=false", "diff", "--name-only", "--no-renames", "-z", commit, "--")
    added = await git("ls-files", "--others", "--exclude-standard", "-z")
    return {top / name for name in (edited + added).split("\0") if name}
