"""A `dfyconfig.toml`: its files and its options, with those of its `base`."""

import glob
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text

CONFIG = "dfyconfig.toml"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


class _File(Record, frozen=True, forbid_unknown_fields=True):
    base: str | None = None
    includes: tuple[str, ...] | None = None
    excludes: tuple[str, ...] = ()
    options: dict[str, Any] = {}


class Project(Record, frozen=True):
    configs: tuple[Path, ...]  # its own, and then its bases
    files: tuple[Path, ...]
    options: dict[str, Any]

    @property
    def root(self) -> Path:
        return self.configs[0].parent


def projects_above(file: Path) -> Iterator[Project]:
    """The nearest first."""
    configs = (folder / CONFIG for folder in file.parents)
    return (read_project(config) for config in configs if os.path.isfile(config))  # noqa: PTH113 - never raises


def read_project(config: Path) -> Project:
    chain = [(config, _read(config))]
    while base := chain[-1][1].base:
        path = _absolute(chain[-1][0].parent, base)
        if any(path == earlier for earlier, _ in chain):
            raise RefoldError(f"{config}: its `base` leads back to {path}.")
        chain.append((path, _read(path)))
    includes: set[Path] = set()
    excludes: set[Path] = set()
    options: dict[str, Any] = {}
    for path, stated in reversed(chain):
        own_includes = {_absolute(path.parent, pattern) for pattern in stated.includes or ()}
        own_excludes = {_absolute(path.parent, pattern) for pattern in stated.excludes}
        includes = own_includes | (includes - own_excludes)
        excludes = own_excludes | (excludes - includes)
        options |= stated.options
    if chain[0][1].includes is None and not includes:
        includes = {config.parent / "**" / "*.dfy"}
    excluded = re.compile("|".join(f"{_expression(pattern)}(?:/|$)" for pattern in excludes) or "(?!)", re.I)
    files = {file for pattern in includes for file in _matches(pattern) if not excluded.match(str(file))}
    return Project(tuple(path for path, _ in chain), tuple(sorted(files)), options)


def _read(config: Path) -> _File:
    try:
        return msgspec.convert(tomllib.loads(read_text(config)), _File)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise RefoldError(f"{config}: {str(error).replace('$.', '')}.") from None


def _absolute(folder: Path, written: str) -> Path:
    return Path(os.path.normpath(folder / written.replace("\\", "/").replace("**.", "**/*.")))


def _matches(pattern: Path) -> Iterator[Path]:
    """Only `*` and `**` are wildcards to Dafny."""
    escaped = "*".join(map(glob.escape, str(pattern).split("*")))
    found = map(Path, glob.iglob(escaped, recursive=True, include_hidden=True))  # noqa: PTH207
    return (path for path in found if path.suffix in (".dfy", ".doo") and path.is_file())


def _expression(pattern: Path) -> str:
    pieces = re.split(r"(\*\*/|\*\*|\*)", str(pattern))
    return "".join(_WILDCARDS.get(piece, re.escape(piece)) for piece in pieces)
