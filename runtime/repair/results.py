"""What a repair did, and what it left."""

from refold.events.base import Record


class Repaired(Record, frozen=True):
    declaration: str
    line: int  # in the file as it was
    axioms: tuple[str, ...]
    episode: str | None  # None: the repair of another declaration mended it
    calls: int


class Left(Record, frozen=True):
    declaration: str | None  # None: the fault is the file's
    line: int | None
    reason: str
    episode: str | None = None


class FileRepair(Record, frozen=True):
    path: str  # as the diff names it
    repaired: tuple[Repaired, ...] = ()
    left: tuple[Left, ...] = ()
    diff: str = ""
    written: bool = False


class Repair(Record, frozen=True):
    run: str
    root: str  # the folder in which the diff applies
    files: tuple[FileRepair, ...]
    repaired: int
    left: int
    diff: str
    stopped: str = ""  # why the run ended early
    bad_setup: bool = False  # a model or a file's toolchain or imports could not be used
