"""Files that commands write. One takes the place only of the same kind of output, as refold left it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

from refold.events.base import digest
from refold.events.errors import RefoldError
from refold.runtime.files.text import cache_folder, replacing


class Output:
    """Made before the work whose result it takes, so that a bad name is refused first."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self._kind = kind
        self._require_free()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A new path to write, which takes this one's place whole or not at all."""
        with replacing(self.path) as partial:
            yield partial
            self._require_free()
        with suppress(OSError):  # without its receipt, the file is only safer
            if self.path.is_file():
                self._receipt().parent.mkdir(parents=True, exist_ok=True)
                self._receipt().write_text(self._fingerprint())

    def _require_free(self) -> None:
        path, target = self.path, self.path.resolve()
        if target.name.lower().endswith((".duckdb", ".duckdb.wal")) or _is_database(target):
            raise RefoldError(f"{path}: this is a log's name, and a log is never overwritten. Name another.")
        if path.is_dir() or not path.parent.is_dir():
            raise RefoldError(f"{path}: cannot write {self._kind} here. Name a file in a folder that exists.")
        if path.is_file() and path.stat().st_size and not self._is_as_we_left_it():
            raise RefoldError(
                f"{path}: it exists, and is not {self._kind} as refold last wrote there. "
                "Name another file, or remove this one."
            )

    def _is_as_we_left_it(self) -> bool:
        try:
            return self._receipt().read_text() == self._fingerprint()
        except OSError:
            return False

    def _receipt(self) -> Path:
        return cache_folder() / "written" / digest(str(self.path.resolve()))

    def _fingerprint(self) -> str:
        with self.path.open("rb") as file:
            return f"{self._kind} {file_digest(file, 'sha256').hexdigest()}"


def _is_database(path: Path) -> bool:
    if path.suffix == ".wal":
        path = path.with_suffix("")
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"
    return False
