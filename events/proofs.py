"""Proofs that are checked outside any episode: in bulk, or for a client of the server."""

from refold.events.base import Event, Record, TextId
from refold.events.checks import Check, Limits


class CheckOptions(Record, frozen=True):
    limits: Limits = Limits()
    plain: bool = False
    project: str | None = None  # this and the next: for the rows that name none
    required: tuple[str, ...] = ()
    dafny_options: tuple[str, ...] = ()


class CheckSettings(Record, frozen=True):
    """Of a run that checks rows. The same digest and options mean the same work."""

    digest: str  # of every row's task and code, in order
    rows: int
    options: CheckOptions
    toolchains: tuple[tuple[str, str | None], ...]  # each language and project among the rows
    source: str | None = None  # the file to read again on resuming; None if the rows came from elsewhere
    out: str | None = None


class ProofChecked(Event, frozen=True):
    id: str
    language: str
    task: TextId | None  # None: no statement was compared
    code: TextId
    required: tuple[str, ...]
    check: Check
    seconds: float
    row: int | None = None  # from 1, in a run that checks rows
    project: str | None = None
    options: tuple[str, ...] = ()
    unusable: bool = (
        False  # its task, imports or toolchain could not be used, so it says nothing of the proof
    )
