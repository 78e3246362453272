"""The options that a user gives Dafny, with `--dafny-option` or in a project's file."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from refold.events.errors import RefoldError
from refold.runtime.verifiers.dafny.project import Project

# These choose what is verified or how it is reported. A project's are left out, and a user's are refused.
_RESERVED = frozenset(
    """filter-symbol filter-position no-verify hidden-no-verify find-project stdin input wait-for-debugger
    json-output json-diagnostics print-ranges use-basename-for-filename show-snippets verbose progress
    print rprint bprint sprint pprint print-mode log-format log-location solver-log
    verification-coverage-report proc noVerify dafnyVerify noResolve noTypecheck rlimit compile xml dprint
    printMode dprelude z3exe""".split()
)
_OPTION = re.compile(
    r"(?P<dashes>--|[-/])(?P<name>[A-Za-z][\w-]*)(?:(?P<separator>[=:]| +)(?P<value>.*))?", re.S
)


@dataclass(frozen=True)
class Options:
    arguments: tuple[str, ...] = ()  # for the command line
    in_project: dict[str, Any] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)  # of both, by name
    libraries: tuple[Path, ...] = ()  # this and the next are taken out of the above
    solver: Path | None = None

    def is_on(self, name: str) -> bool:
        return self.values.get(name, "").lower() == "true"

    def project_file(self, files: Iterable[str]) -> str:
        settings = {"includes": list(files)}, self.in_project
        tables = ("".join(f"{key} = {_toml(value)}\n" for key, value in at.items()) for at in settings)
        return "\n[options]\n".join(tables)


def read_options(given: Sequence[str], project: Project | None) -> Options:
    stated = project.options if project else {}
    in_project = {name: value for name, value in stated.items() if _is_kept(name)}
    root = project.root if project else Path()
    listed = in_project.pop("library", [])
    libraries = [
        path for each in (listed if isinstance(listed, list) else [listed]) for path in _paths(root, each)
    ]
    solvers = _paths(root, in_project.pop("solver-path", ""))
    values = {name: str(value) for name, value in in_project.items()}
    arguments = []
    for option in given:
        parts = _OPTION.fullmatch(option.strip())
        if parts is None:
            raise RefoldError(
                f"--dafny-option: {option!r} is not an option. Write one as --name or --name=value."
            )
        name, value = parts["name"], parts["value"]
        if name in _RESERVED:
            raise RefoldError(
                f"--dafny-option: {option} would change what Dafny verifies or reports. Leave it out."
            )
        if name == "library":
            libraries += _paths(Path(), value or "")
        elif name == "solver-path":
            solvers += _paths(Path(), value or "")
        else:
            values[name] = "true" if value is None else value
            separator = "=" if parts["dashes"] == "--" else ":"
            arguments.append(parts["dashes"] + name + ("" if value is None else separator + value))
    return Options(tuple(arguments), in_project, values, tuple(libraries), solvers[-1] if solvers else None)


def _is_kept(name: str) -> bool:
    return name not in _RESERVED and re.fullmatch(r"[\w-]+", name, re.ASCII) is not None


def _paths(folder: Path, written: object) -> list[Path]:
    names = filter(None, map(str.strip, str(written).split(",")))
    return [Path(os.path.abspath(folder / name)) for name in names]  # noqa: PTH100 - as Dafny does


def _toml(value: object) -> str:
    """Of a string, a number, a truth value or a list of them, which JSON writes as TOML does."""
    return json.dumps(value, ensure_ascii=False, default=str)
