"""The seam for verifiers, and the pool that episodes see."""

from collections.abc import Sequence
from typing import Protocol

from refold.events.base import Record
from refold.events.checks import Check, Diagnostic, Limits, Task


class Declaration(Record, frozen=True):
    """A named declaration. Offsets are in code points, and `start` takes in its modifiers and doc comment."""

    name: str  # in full, as `required` names it
    kind: str  # its keyword
    start: int
    body: int  # where the statement ends and the proof or body begins
    end: int


class Baseline(Record, frozen=True):
    """What is wrong with a task's own file."""

    required: tuple[str, ...]  # full names, in file order; empty when nothing fails and none were named
    check: Check  # of the file as a candidate for `required`: `solved` if there is nothing to repair
    failing: tuple[str, ...] = ()  # every provable declaration with an error or a placeholder, in file order
    unrepairable: str = ""  # why no proof could solve it: a statement or an import that does not compile
    elsewhere: tuple[Diagnostic, ...] = ()  # errors in what has no proof to repair, such as a structure
    holes: tuple[str, ...] = ()  # required declarations that lack data or code, and not just a proof


class Syntax(Protocol):
    """What can be known of a language from text alone. All of it is pure and takes linear time."""

    @property
    def suffix(self) -> str: ...

    def declarations(self, text: str) -> Sequence[Declaration]: ...

    def splice(self, task: Task, parent: str, code: str) -> str | None:
        """The file that a model's `code` stands for: a whole file, some declarations, or a bare proof.

        None when it holds nothing usable. Cheats are kept as they are, for the check to refuse.
        """

    def mutate(self, text: str, declaration: Declaration) -> str | None:
        """The file with this declaration's proof taken out; None if it is not one to make a task of."""


class Checker(Protocol):
    """Runs checks, a bounded number at a time. A pool on this machine is one, and so is a cluster.

    Bad input or set-up raises RefoldError. A checker that cannot be reached raises Interrupted.
    """

    @property
    def capacity(self) -> int: ...

    async def toolchain(self, task: Task) -> str:
        """The name and version of the verifier that would check this task."""

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        """Check the task's own file. The limits apply to each declaration, not to the file."""

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        """Check a whole candidate file against a task. With nothing required, what fails in it is.

        A task with no text states nothing: the candidate's own theorems are audited.
        """

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        """As `check`, through the plain command-line verifier and with no shortcut."""


class Verifier(Protocol):
    """One language's checks, as `Checker` describes them. It holds one of the pool's slots while it works."""

    async def toolchain(self, task: Task) -> str: ...

    async def examine(self, task: Task, limits: Limits) -> Baseline: ...

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check: ...

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check: ...

    async def aclose(self) -> None:
        """End every process that it started."""
