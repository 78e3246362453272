"""One row of a table, with errors that name its place."""

import ast
from contextlib import suppress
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

    def items(self, key: str) -> list[Any]:
        """A list that may be left out. In CSV it is a cell as JSON or Python prints a list."""
        value = self.values[key] if self.has(key) else []
        if isinstance(value, str):
            value = _printed_list(value.strip())
        if not isinstance(value, list):
            raise self.error(f'`{key}` is wrong: it must be a list, such as ["a", "b"].')
        return value

    def path(self, key: str) -> Path:
        """A path, which is relative to the table and may be written as on Windows."""
        written = self.text(key).strip().replace("\\", "/")
        if "\0" in written:
            raise self.error(f"`{key}` holds a null character.")
        return self.file.parent / (Path(written).expanduser() if written.startswith("~/") else written)

    @property
    def default_id(self) -> str:
        return f"{Path(self.file.name.removesuffix('.gz')).stem}:{self.number}"

    def error(self, cause: str) -> RefoldError:
        return RefoldError(f"{self.place}: {cause}")


def _printed_list(text: str) -> object:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # NumPy prints ['1' '2'], which Python would read as ['12'].
        if repr(value := ast.literal_eval(text)) == text:
            return value
    return None
