"""The settings and events of a run over a user's own files: `refold repair` and `refold upgrade`."""

from refold.events.base import Event, Record, TextId
from refold.events.checks import Check, Task
from refold.events.repair import Edit
from refold.events.runs import RunKind

FILE_JOBS: tuple[RunKind, ...] = ("files", "upgrade")


class FileSettings(Record, frozen=True):
    """A run's settings hold these beside those of its episodes."""

    root: str  # the folder in which the diff applies
    write: bool = False
    only: tuple[str, ...] = ()  # the declarations to work on; empty: all


class FileListed(Event, frozen=True):
    file: str  # as the diff names it
    text: TextId  # as it was read, byte order mark included
    task: Task  # without its text. Its id is the same from any working folder.


class FileExamined(Event, frozen=True):
    file: str
    failing: tuple[str, ...]
    check: Check


class FileBuilt(Event, frozen=True):
    """Lake built a file's imports, or Lake or plain `lean` compiled the file."""

    file: str
    targets: tuple[str, ...]
    error: str  # the first; empty if it succeeded
    seconds: float


class EditTried(Event, frozen=True):
    """One small edit of one command, as Lean elaborated it."""

    file: str
    line: int  # of the command, in the file as it was read
    changes: tuple[str, ...]
    error: str  # the first; empty if it compiles


class Guess(Record, frozen=True):
    """An edit whose meaning nobody vouches for. It is withdrawn if something that depends on it fails."""

    key: str  # tells it from the other guesses at the same command
    names: tuple[str, ...]  # the constants whose meaning it may have changed


class Fix(Record, frozen=True):
    """How an edit was found, and what it amounts to."""

    axioms: tuple[str, ...] = ()
    episode: str | None = None  # None: no model was asked
    calls: int = 0
    changes: tuple[str, ...] = ()  # the small edits in it, in words
    renames: dict[str, str] = {}  # old and new constants, to be tried first elsewhere
    moved: dict[str, str] = {}  # declarations that had to give up their names, which their uses must follow
    review: bool = False  # it changes something that is not a proof
    guess: Guess | None = None


class EditKept(Event, frozen=True):
    """An edit of the file's text as the edits before it left that."""

    file: str
    names: tuple[str, ...]  # the declarations that it repairs, or the keyword of a command with no name
    lines: tuple[int, ...]  # of each, in the file as it was read
    edit: Edit
    fix: Fix


class EditsWithdrawn(Event, frozen=True):
    """A file goes back to an earlier state, and is not finished."""

    file: str
    kept: int  # how many of its edits stay
    reason: str
    reopened: int | None = None  # what was left from this line on is to be tried again


class GuessRefuted(Event, frozen=True):
    file: str
    line: int
    key: str
    reason: str


class StandIn(Record, frozen=True):
    """What the files that import a command with errors see in its place. It is never written."""

    start: int
    end: int
    text: str
    is_stated: bool  # the command is a theorem, and lacks only a proof


class FaultLeft(Event, frozen=True):
    file: str
    declaration: str | None
    line: int | None  # None: the fault is the whole file's
    reason: str
    episode: str | None = None
    unfinished: bool = False  # the run stopped first, and tries again when it is resumed
    bad_setup: bool = False
    uses: tuple[str, ...] = ()  # the project's constants on which it depends
    stand_in: StandIn | None = None


class FileConfirmed(Event, frozen=True):
    """What the plain verifier, or Lake, said of the file with its edits. Only a confirmed file is written."""

    file: str
    error: str  # empty if it is confirmed
    check: Check | None = None  # of a repair


class FileFinished(Event, frozen=True):
    """Nothing in the file is left to try."""

    file: str


class FileWritten(Event, frozen=True):
    file: str
    text: TextId
