"""Unified diffs that `git apply` takes. Only a line feed ends a line, as for git."""

import os
import re
from collections.abc import Sequence
from difflib import unified_diff
from pathlib import Path

_NEEDS_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')


def diff_root(files: Sequence[Path]) -> Path:
    """The working folder if it holds every file, else their repository, else their common folder."""
    common = Path(os.path.commonpath([file.resolve().parent for file in files]))
    if common.is_relative_to(Path.cwd()):
        return Path.cwd()
    return repository_of(common) or common


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def unified(path: str, old: str, new: str) -> str:
    lines = unified_diff(lines_of(old), lines_of(new), _label(f"a/{path}"), _label(f"b/{path}"))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _label(path: str) -> str:
    if _NEEDS_QUOTES.search(path):
        return '"' + _NEEDS_QUOTES.sub(lambda found: f"\\{ord(found[0]):03o}", path) + '"'
    return path + "\t" if " " in path else path
