"""Finding source files, and the Lake project that each belongs to."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.languages import language_of

LAKEFILES = ("lakefile.toml", "lakefile.lean")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_SOURCES = frozenset({*LAKEFILES, "lake-packages", "lean_packages"})


def source_files(paths: Iterable[Path]) -> list[Path]:
    """The named .lean and .dfy files and those under the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in _sources(path):
            found.setdefault(file.resolve(), file)
    return list(found.values())


def readable(files: Sequence[Path]) -> list[Path]:
    """Those that can be read. Each of the others is reported, and is an error only if none is left."""
    faults: dict[Path, RefoldError] = {}
    for file in files:
        try:
            file_task(file)
        except RefoldError as error:
            faults[file] = error
    if faults and len(faults) == len(files):
        raise faults[files[0]]
    for fault in faults.values():
        _report(fault)
    return [file for file in files if file not in faults]


def project_of(path: Path) -> Path | None:
    """The nearest Lake project that holds a file or folder."""
    place = path.resolve()
    roots = (folder for folder in (place, *place.parents) if _has_lakefile(folder))
    return next(roots, None)


def lake_project(folder: Path) -> Path:
    """A folder that the user named as a Lake project."""
    if not _has_lakefile(folder):
        raise RefoldError(f"{folder}: not a Lake project. Name the folder that holds the lakefile.")
    return folder.resolve()


def given_project(named: str | os.PathLike[str] | None, folder: Path = Path()) -> str | None:
    """The root of the Lake project that the user named, or else of the one that holds a folder."""
    root = lake_project(Path(named)) if named else project_of(folder)
    return str(root) if root else None


def file_task(path: Path, project: Path | None = None) -> Task:
    """A source file as a task to repair whatever fails in it. `project` stands in if it lies in none."""
    language = language_of(path)
    if language is None:
        raise RefoldError(f"{path}: not a .lean or .dfy file.")
    if _UNDECODED.search(place := str(path.resolve())):
        raise RefoldError(
            f"{place!a}: the name is not text in this locale. Rename it, or set PYTHONUTF8=1 if it is UTF-8."
        )
    root = (project_of(path) or project) if language == "lean" else None
    return Task(
        id=path.as_posix(),
        family=path.as_posix(),
        language=language,
        text=read_text(path),
        project=str(root) if root else None,
        path=place,
    )


def _has_lakefile(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in LAKEFILES)  # noqa: PTH113 - it never raises


def _sources(path: Path) -> list[Path]:
    if not path.exists():
        raise RefoldError(f"{path}: no such file or folder.")
    if not path.is_dir():
        if language_of(path) is None:
            raise RefoldError(f"{path}: not a .lean or .dfy file.")
        return [path]
    files = sorted(file for file in _walk(path) if not _is_excluded(file))
    if not files:
        raise RefoldError(f"{path}: holds no .lean or .dfy file.")
    return files


def _walk(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(
        root, onerror=lambda error: _report(f"{error.filename}: {error.strerror}.")
    ):
        folders[:] = filter(_may_be_source, folders)
        files = (Path(folder, name) for name in filter(_may_be_source, names))
        yield from (file for file in files if language_of(file) and file.is_file())


def _is_excluded(file: Path) -> bool:
    """Whether the `dfyconfig.toml` above it leaves it out. A file that is named is always taken."""
    if language_of(file) != "dafny":
        return False
    from refold.runtime.verifiers.dafny.workspace import is_excluded

    return is_excluded(file)


def _may_be_source(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_SOURCES


def _report(fault: RefoldError | str) -> None:
    logging.getLogger("refold").warning("%s It is left out.", fault)
