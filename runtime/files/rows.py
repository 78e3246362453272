"""One row of a task file, with errors that name its place."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from refold.events.errors import RefoldError

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    file: Path
    number: int  # among the file's rows, from 1
    place: str
    values: dict[str, Any]

    def has(self, key: str) -> bool:
        return self.values.get(key) not in (None, "")

    def get(self, key: str, kind: type[T]) -> T:
        try:
            return msgspec.convert(self.values.get(key), kind, strict=False)
        except msgspec.ValidationError as error:
            raise self.error(f"`{key}` is wrong: {error}.") from None

    def text(self, key: str) -> str:
        """The value of a key that may be left out."""
        return self.get(key, str).removeprefix("\ufeff") if self.has(key) else ""

    def label(self, *keys: str) -> str:
        """The first of these keys that is given, as a name. A number is a name too."""
        key = next(filter(self.has, keys), None)
        if key is None:
            return ""
        value = self.values[key]
        return str(value) if type(value) in (int, float) else self.text(key).strip()

    def path(self, key: str) -> Path:
        """A path, which is relative to the task file and may be written as on Windows."""
        written = self.text(key).strip().replace("\\", "/")
        if "\0" in written:
            raise self.error(f"`{key}` holds a null character.")
        return self.file.parent / (Path(written).expanduser() if written.startswith("~/") else written)

    @property
    def default_id(self) -> str:
        return f"{self.file.stem}:{self.number}"

    def error(self, cause: str) -> RefoldError:
        return RefoldError(f"{self.place}: {cause}")
