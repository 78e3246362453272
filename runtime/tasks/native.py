"""refold's own tasks file: JSON Lines, one task a line."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

import msgspec

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.outputs import Output
from refold.runtime.files.rows import Row
from refold.runtime.files.text import read_text
from refold.runtime.tasks.sources import lake_project, project_of
from refold.runtime.verifiers.languages import LANGUAGES, language_of

KEYS = Task.__struct_fields__
_TELLTALES = {
    "lean": re.compile(r"(?m)^[ \t]*(?:theorem|example|def)\s|:=\s*by\s"),
    "dafny": re.compile(r"(?m)^[ \t]*(?:method|function|predicate)\s|\sensures\s"),
}


def native_task(row: Row, project: Path | None) -> Task:
    refuse_misspelt_keys(row, KEYS)
    if not row.has("text") and not row.has("path"):
        benchmarks = "`formal_statement`, `lean4_code` or `hints_removed`"
        raise row.error(f"a task needs `text` or `path`, or a benchmark's {benchmarks}.")
    path = None if row.has("text") else row.path("path")
    try:
        text = read_text(path) if path else ""
    except RefoldError as error:
        raise row.error(str(error)) from None
    return described_task(row, text or row.text("text"), project)


def described_task(row: Row, text: str, project: Path | None, usual_language: str = "") -> Task:
    """The task with this text, as the row's other keys describe it."""
    path = row.path("path") if row.has("path") else None
    language = _language(row, path, text, usual_language)
    root = _project(row, path, project) if language == "lean" else None
    required = required_names(row)
    name = row.label("id") or _default_id(row, required)
    return Task(
        id=name,
        family=row.label("family") or name,
        language=language,
        text=text,
        required=required,
        project=str(root) if root else None,
        path=str(path.resolve()) if path else None,
        options=tuple(row.get("options", list[str])) if language == "dafny" and row.has("options") else (),
    )


def write_tasks(tasks: Iterable[Task], output: Output) -> None:
    """Write a tasks file. Places under its folder are relative to it, so that they can move together."""
    folder = output.path.parent.resolve()
    rows = (_as_row(task, folder) for task in tasks)
    with output.writing() as partial:
        partial.write_bytes(msgspec.json.Encoder().encode_lines(rows))


def _as_row(task: Task, folder: Path) -> dict[str, object]:
    row: dict[str, object] = {key: getattr(task, key) for key in ("id", "family", "language", "required")}
    for key, written in (("project", task.project), ("path", task.path)):
        if written:
            place = Path(written).resolve()
            row[key] = (place.relative_to(folder) if place.is_relative_to(folder) else place).as_posix()
    if task.options:
        row["options"] = task.options
    return row | {"text": task.text}


def refuse_misspelt_keys(row: Row, known: tuple[str, ...]) -> None:
    """Other keys are the user's own, but a misspelt `required` would silently change the task."""
    if misspelt := _misspelt(tuple(row.values), known):
        raise row.error("unknown key `{}`. Did you mean `{}`?".format(*misspelt))


@lru_cache(maxsize=64)
def _misspelt(keys: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, str] | None:
    absent = [key for key in known if key not in keys]
    for key in keys:
        if key not in known and (meant := get_close_matches(key, absent, n=1, cutoff=0.85)):
            return key, meant[0]
    return None


def _language(row: Row, path: Path | None, text: str, usual: str) -> str:
    if given := row.text("language").strip().lower():
        name = given.removesuffix("4").rstrip()
        if name not in LANGUAGES:
            raise row.error(f"unknown language {given!r}. Use one of {', '.join(LANGUAGES)}.")
        return name
    if path and (by_suffix := language_of(path)):
        return by_suffix
    likely = [name for name, telltale in _TELLTALES.items() if telltale.search(text)]
    if len(likely) != 1 and not usual:
        raise row.error(f"the text does not show its language. Set `language` to {' or '.join(LANGUAGES)}.")
    return likely[0] if len(likely) == 1 else usual


def _project(row: Row, path: Path | None, default: Path | None) -> Path | None:
    if not row.has("project"):
        return (project_of(path) if path else None) or default
    folder = row.path("project")
    try:
        return lake_project(folder)
    except RefoldError as error:
        raise row.error(str(error)) from None


def required_names(row: Row) -> tuple[str, ...]:
    value = row.values.get("required")
    is_plain = isinstance(value, str) and not value.lstrip().startswith("[")
    names = row.text("required").split(",") if is_plain else row.items("required")
    if not all(isinstance(name, str) for name in names):
        raise row.error("`required` is wrong: it must be a name or a list of names.")
    return tuple(dict.fromkeys(name.strip() for name in names if name.strip()))


def _default_id(row: Row, required: tuple[str, ...]) -> str:
    if row.has("path"):
        return ":".join([row.label("path"), *required])
    return row.label("name") or row.default_id
