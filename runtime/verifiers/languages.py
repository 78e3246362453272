"""The languages that refold knows. A new one is a module and a line here."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from anyio import CapacityLimiter

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Syntax, Verifier


class Language(Record, frozen=True):
    syntax: Syntax
    verifier: Callable[[CapacityLimiter], Verifier]  # given the slots that all verifiers of a pool share
    runs_programs: bool = True  # which need the sandbox; a user's own function is not confined


# A string names a module whose `LANGUAGE` is loaded on first use.
LANGUAGES: dict[str, Language | str] = {
    "lean": "refold.runtime.verifiers.lean",
    "dafny": "refold.runtime.verifiers.dafny",
}


def language(name: str) -> Language:
    found = LANGUAGES.get(name)
    if found is None:
        raise RefoldError(f"unknown language {name!r}. Use one of {', '.join(LANGUAGES)}.")
    if isinstance(found, str):
        loaded: Language = import_module(found).LANGUAGE
        found = LANGUAGES[name] = loaded
    return found


def language_of(path: Path) -> str | None:
    """The name of the language that a file's suffix stands for."""
    return next((name for name in LANGUAGES if language(name).syntax.suffix == path.suffix.lower()), None)
