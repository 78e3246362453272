"""The interface behind which a release of Dafny stands."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from refold.events.checks import Limits
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.guards.hardening import Hardening
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.report import Report
from refold.runtime.verifiers.dafny.toolchain import Toolchain
from refold.runtime.verifiers.dafny.workspace import Workspace
from refold.runtime.verifiers.process import Child

LOG = "log.json"
PRINT = "print.txt"
MAX_ERRORS = 20  # per member; Dafny's own limit of 5 hides most refuted invariants

# "verify" gives the log and the print, and the others only resolve. "print" is made before that, "code" is
# the ghost-free print, and "types" is the whole program with the types that were inferred. "verbatim" is
# like "print", on a text that the back end has not respelled.
Purpose = Literal["verify", "print", "code", "types", "verbatim"]


@dataclass(frozen=True)
class Request:
    purpose: Purpose
    workspace: Workspace
    text: str
    program: Program  # that the text was made from
    limits: Limits
    members: int = 1  # each has the time of `limits`
    whole_project: bool = False
    hardened: bool = False


@dataclass(frozen=True)
class Output:
    """All that one run of the command leaves."""

    status: int
    text: str
    printed: str | None = None
    log: str | None = None


class Unexpected(Exception):
    """A server answered in a way that refold does not know, or says that only the command can tell."""


class Conversation(Protocol):
    async def verify(self, request: Request, file: Path) -> Report:
        """The request's workspace has been copied, and `file` is its text."""


class Backend(ABC):
    fails_on_warnings: bool  # whether the user's own command does
    cold_runs: int  # before a server is started, which costs about as much as these

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    @abstractmethod
    def arguments(self, request: Request, folder: Path) -> list[str]:
        """For a run that starts in the workspace's copy under `folder`, and writes LOG and PRINT there."""

    @abstractmethod
    def report(self, request: Request, output: Output) -> Report:
        """Of a run that neither crashed nor was stopped. Its offsets are in the request's text."""

    @abstractmethod
    def server(self, request: Request) -> list[str] | None:
        """The command of a server that could answer, and would start in a folder of its own."""

    @abstractmethod
    def converse(self, server: Child) -> Conversation: ...

    def seconds(self, request: Request) -> float:
        """The solver's time for one member."""
        return request.limits.seconds

    def unsupported(self, workspace: Workspace, program: Program) -> str:
        """Why this release cannot be trusted with a task; empty if it can."""
        return ""

    def respells(self, program: Program) -> bool:
        """Whether `adapted` could hide an error of the program."""
        return False

    def adapted(self, request: Request) -> Iterator[Edit]:
        """What this release needs changed in every text."""
        yield from ()

    def hardening(self, program: Program, members: Iterable[Member], *, is_lone: bool) -> Hardening:
        return Hardening(program, members, self.toolchain.version, is_lone=is_lone)
