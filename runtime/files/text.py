"""Reading and writing users' files. Every error names the file and the place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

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
        raise not_utf8(path, error) from None


def not_utf8(path: Path, error: UnicodeDecodeError, lines_before: int = 0) -> RefoldError:
    line = lines_before + error.object.count(b"\n", 0, error.start) + 1
    return RefoldError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.")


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
