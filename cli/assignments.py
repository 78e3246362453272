"""Options of the form NAME=VALUE."""

from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from refold.events.errors import RefoldError

Define = Annotated[
    tuple[str, ...],
    Parameter(name="--define", help="A new field as NAME=SQL, such as 'size=length(replacement)'."),
]


def assignments(option: str, texts: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not name or not value:
            raise RefoldError(f"{option} {text!r}: expected NAME=VALUE.")
        if name in found:
            raise RefoldError(f"{option} gives {name} twice.")
        found[name] = value
    return found


def numbers(option: str, texts: Iterable[str]) -> dict[str, float]:
    """Several may share one option, with commas between."""
    given = assignments(option, (part for text in texts for part in text.split(",")))
    try:
        return {name: float(value) for name, value in given.items()}
    except ValueError as error:
        raise RefoldError(f"{option}: {error}.") from None
