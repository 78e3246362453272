"""Reading and writing users' files. Every error names the file and the place."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from platformdirs import user_cache_path

from refold.events.errors import RefoldError

MAX_FILE_BYTES = 2 * 1024**3


def read_text(path: Path, *, keep_bom: bool = False) -> str:
    """A UTF-8 file's text, with its line endings as they are."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise RefoldError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1024**3} GiB. Split it.")
        return path.read_bytes().decode("utf-8" if keep_bom else "utf-8-sig")
    except OSError as error:
        raise RefoldError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RefoldError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from None


def read_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of JSON Lines, a JSON array or one indented object, with places, and keys in lower case."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        rows = ((f"{path}: item {n}", row) for n, row in enumerate(_decode(str(path), text), 1))
    elif text.lstrip().partition("\n")[0].strip() == "{":
        rows = (row for row in [(str(path), _decode(str(path), text))])
    else:
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        placed = ((f"{path}:{n}", line) for n, line in enumerate(lines, 1) if line.strip())
        rows = ((place, _decode(place, line.lstrip("\ufeff"))) for place, line in placed)
    for place, row in rows:
        if not isinstance(row, dict):
            raise RefoldError(f"{place}: expected a JSON object, found {type(row).__name__}.")
        if (keys := tuple(row)) != (lowered := _lowered(keys)):
            row = dict(zip(lowered, row.values(), strict=True))
        if len(row) < len(keys):
            raise RefoldError(f"{place}: two keys differ only in letter case or spaces. Keep one of them.")
        yield place, row


@lru_cache(maxsize=64)
def _lowered(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key.strip().lower() for key in keys)


def _decode(place: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        has_nan = re.search(r"[:,\[]\s*-?(NaN|Infinity)\s*[,\]}]", text)
        advice = "JSON has no NaN or Infinity." if has_nan else "Each line must be one JSON object."
        raise RefoldError(f"{place}: {error}. {advice}") from None
    except RecursionError:
        raise RefoldError(f"{place}: the JSON is nested too deeply.") from None


def cache_folder() -> Path:
    return user_cache_path("refold")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A new path to write, which takes the place of `out` whole or not at all."""
    target = out.resolve()
    try:
        if out.exists() and not out.is_file():  # such as /dev/stdout
            yield out
            return
        with TemporaryDirectory(dir=target.parent, prefix=".refold-") as folder:
            partial = Path(folder) / target.name
            yield partial
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        raise RefoldError(f"{out}: cannot write: {error.strerror}.") from None
