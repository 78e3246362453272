"""The seam for a language's help. A new one is a module, and a line in `DERIVERS` or `RETRIEVERS`."""

from collections.abc import Sequence
from typing import Protocol

from refold.events.base import Record
from refold.events.checks import Task
from refold.runtime.models.base import Attempt

DERIVERS = {
    "lean": "refold.runtime.episodes.help.lean_holes",
    "dafny": "refold.runtime.provers.dafny.grafting",
}
RETRIEVERS = {"lean": "refold.runtime.episodes.help.lean_facts"}


class CheckDerived(Protocol):
    async def __call__(self, text: str, method: str, sources: Sequence[Attempt]) -> Attempt:
        """Check a whole file as a candidate, and record how it was made and from which."""


class Round(Record, frozen=True):
    """A round in which no reply solved the task."""

    task: Task
    replies: tuple[Attempt, ...]  # the siblings' distinct candidates, failed or refused
    earlier: tuple[Attempt, ...]  # the candidates of the episode's earlier rounds, oldest first
    check: CheckDerived


class Deriver(Protocol):
    async def derive(self, round: Round) -> Sequence[Attempt]:
        """For each reply, what takes its place in the pool: the reply itself, or a result of `round.check`.

        It depends on the round alone, so a resumed run finds its checks in the log.
        """


class Fact(Record, frozen=True):
    heading: str  # why it is shown, such as "Premises that may help"
    name: str
    signature: str


class Retriever(Protocol):
    async def retrieve(self, task: Task, parent: Attempt) -> Sequence[Fact]:
        """What a model should know of the task's imports before it repairs `parent`, most useful first."""
