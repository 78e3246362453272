"""A small edit to try, and what those who propose one can look up."""

from collections.abc import Mapping, Sequence

from refold.events.base import Record
from refold.runtime.repair.mending.commands import Span
from refold.runtime.repair.pruning import Change
from refold.runtime.verifiers.lean.library import Library


class Mend(Record, frozen=True):
    changes: Sequence[Change]
    cost: float  # cheaper ones are tried first; the likeliest costs about 1. The values are ours.
    words: str
    renames: Mapping[str, str] = {}
    is_sure: bool = False  # Lean or its release notes say that it keeps the meaning
    is_blunt: bool = False  # it removes the fault whatever that was, so it must bring no other


class Knowledge(Record, frozen=True):
    library: Library
    own: Sequence[str]  # what the file declares above the command
    renames: Mapping[str, str]  # those that have worked in this run
    ranked: dict[tuple[str, bool], list[tuple[float, str]]] = {}  # the names that were looked up so far


def put(span: Span, text: str) -> Change:
    return Change(span.start, span.end, text)


def quoted(text: str) -> str:
    """Some Lean text, short enough for a line of a report."""
    flat = " ".join(text.split())
    return f"`{flat if len(flat) <= 60 else flat[:57] + '...'}`"
