"""All that Dafny reads for a task, and its copy in a temporary folder, where candidates are checked."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from refold.events.base import digest
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.options import Options, read_options
from refold.runtime.verifiers.dafny.project import CONFIG, Project, projects_above, read_project
from refold.runtime.verifiers.dafny.tokens import Source

LONE_FILE = "candidate.dfy"
_ABSOLUTE = re.compile(r'include\s*@?"/')
_MAY_INCLUDE = re.compile(r"\A.*\binclude\b[^\"]*\"[^\n]*", re.DOTALL)


class MissingFile(RefoldError):
    """The task includes a file that is not there."""


@dataclass(frozen=True)
class Workspace:
    file: Path  # where the task's text belongs
    options: Options = field(default_factory=Options)
    project: Project | None = None
    sources: Mapping[Path, str] = field(default_factory=dict)  # the project's other files, and included ones
    libraries: Mapping[Path, bytes] = field(default_factory=dict)  # these are taken as verified

    @cached_property
    def digest(self) -> str:
        files = (f"{path}\n{text}" for path, text in self.sources.items())
        libraries = (f"{path}\n{data.decode('latin-1')}" for path, data in self.libraries.items())
        return digest(self.name, repr(self.options), repr(self.project), *files, *libraries)

    @property
    def is_lone(self) -> bool:
        return not (self.project or self.sources or self.libraries)

    @property
    def root(self) -> Path:
        """The folder in whose copy Dafny starts."""
        return self.project.root if self.project else self.file.parent

    @property
    def name(self) -> str:
        """What Dafny calls the task's file."""
        return LONE_FILE if self.is_lone else os.path.relpath(self.file, self.root)

    @property
    def siblings(self) -> list[Path]:
        """The other files that the project's own command verifies."""
        return [path for path in self.project.files if path != self.file] if self.project else []

    @property
    def is_included(self) -> bool:
        """Whether one of the other files includes the task's."""
        return any(self.file in includes(text, path) for path, text in self.sources.items())

    def originals(self, text: str) -> list[Path]:
        """What Dafny reads in place, since an `include` with an absolute path leads out of the copy."""
        leads_out = any(_ABSOLUTE.search(each) for each in (text, *self.sources.values()))
        return [*self.sources, *self.libraries] if leads_out else []

    def turned_to(self, source: Path, text: str) -> "Workspace":
        """For checking one of its other sources. In a project, that sees `text` as the task's file."""
        others = {path: other for path, other in self.sources.items() if path != source}
        sees = self.project or self.is_included
        return replace(self, file=source, sources=others | {self.file: text} if sees else others)

    def copy_to(self, folder: Path, text: str) -> Path:
        """Write it under `folder`, with `text` as the task's file. Gives the folder to start Dafny in."""
        start = folder if self.is_lone else copied(self.root, folder)
        files = {copied(path, folder): data for path, data in self.libraries.items()}
        files |= {copied(path, folder): other.encode() for path, other in self.sources.items()}
        files[start / self.name] = text.encode()
        if self.project:
            roots = [os.path.relpath(path, self.root) for path in (self.file, *self.siblings)]
            files[start / CONFIG] = self.options.project_file(roots).encode()
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return start


def copied(path: Path, folder: Path) -> Path:
    return folder / path.relative_to(path.anchor)


def open_workspace(task: Task, text: str | None = None) -> Workspace:
    """As it is on disk now, with `text` in place of the task's own."""
    file = Path(os.path.abspath(task.path or Path(task.project or ".", LONE_FILE)))  # noqa: PTH100 - as Dafny does
    project = project_of(file) if task.path else None
    options = read_options(task.options, project)
    libraries = _closure(_library_files(options.libraries), {})
    roots = [file, *(project.files if project else ())]
    sources = _closure(roots, {file: task.text if text is None else text})
    libraries |= {path: "" for path in sources if path.suffix == ".doo"}
    return Workspace(
        file,
        options,
        project,
        {path: text for path, text in sources.items() if path != file and path not in libraries},
        {path: text.encode() or _read_bytes(path) for path, text in libraries.items()},
    )


def project_of(file: Path) -> Project | None:
    """The nearest project that has the file, itself or through an `include`."""
    for project in projects_above(file):
        if file in project.files or file in _closure(project.files, {}):
            is_library = file in _closure(_library_files(read_options((), project).libraries), {})
            return None if is_library else project
    return None


def is_excluded(file: Path) -> bool:
    """Whether it lies in the folder of a project, and no project has it."""
    file = file.resolve()
    try:
        return next(projects_above(file), None) is not None and project_of(file) is None
    except RefoldError:  # checking the file will say what is wrong with its project
        return False


def _library_files(libraries: Iterable[Path]) -> Iterator[Path]:
    for library in libraries:
        if library.is_dir():
            yield from sorted(library.rglob("*.dfy"))
        elif library.suffix == ".toml":
            dependency = read_project(library)
            yield from (*dependency.configs, *dependency.files)
        else:
            yield library


def _closure(roots: Iterable[Path], known: Mapping[Path, str]) -> dict[Path, str]:
    """The texts of some files and of all that they include. One that is no source has an empty text."""
    found: dict[Path, str] = {}
    pending: list[tuple[Path, Path | None]] = [(path, None) for path in roots]
    for path, includer in pending:
        if path in found:
            continue
        if includer and path not in known and not (path.suffix in (".dfy", ".dfyi") and path.is_file()):
            raise MissingFile(
                f"{includer.name if includer.exists() else 'it'} includes {path}, which is no Dafny file."
            )
        is_source = path.suffix not in (".doo", ".toml")
        found[path] = known[path] if path in known else read_text(path) if is_source else ""
        pending += [(included, path) for included in includes(found[path], path)]
    return found


@lru_cache(maxsize=1024)
def includes(text: str, file: Path) -> tuple[Path, ...]:
    head = _MAY_INCLUDE.match(text) if "include" in text else None
    tokens, paths = Source(head.group()).tokens if head else [], []
    for keyword, literal in zip(tokens[::2], tokens[1::2], strict=False):
        if keyword != "include" or not literal.endswith('"'):
            break
        paths.append(Path(os.path.normpath(file.parent / literal.lstrip("@")[1:-1])))
    return tuple(paths)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise RefoldError(f"{path}: {error.strerror}.") from None
