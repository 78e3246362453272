"""The search for small edits in one file, with each trial recorded."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.files import EditTried
from refold.runtime.repair.context import Context
from refold.runtime.repair.mending.commands import Command
from refold.runtime.repair.mending.mends import Knowledge
from refold.runtime.repair.mending.search import Attempt, Search
from refold.runtime.repair.mending.session import Session
from refold.runtime.repair.reasons import first_line
from refold.runtime.repair.source import Source
from refold.runtime.verifiers.lean.library import library_of

MAX_GUESSES = 3  # at one command


class Mender:
    def __init__(self, source: Source, task: Task, context: Context, session: Session) -> None:
        self.session = session
        self._source = source
        self._task = task
        self._context = context

    async def knowledge(self, command: Command) -> Knowledge:
        library = await library_of(replace(self._task, text=command.text))
        return Knowledge(library, self.session.declared(command.index), self._context.renames())

    async def mend(
        self, command: Command, line: int, *, only_proofs: bool = False, warnings: Collection[str] = ()
    ) -> Attempt:
        """Remove its errors, and the warnings with these messages. `line` is where it first stood."""
        source = self._source

        def tried(attempt: Attempt) -> None:
            error = next((first_line(fault.message) for fault in attempt.faults), "")
            source.record(EditTried(source.name, line, attempt.words, error))

        refuted = [each.key for each in source.state.refuted if each.line == line]
        known, may_guess = await self.knowledge(command), len(refuted) < MAX_GUESSES
        return await Search(self.session, known, tried, only_proofs, warnings, refuted, may_guess).mend(
            command
        )


@asynccontextmanager
async def open_mender(
    source: Source, task: Task, context: Context, packages: Collection[str] = ()
) -> AsyncIterator[Mender]:
    """Lean is started only when it is first asked something."""
    session = Session(
        lambda: context.lean.of(task), context.solver.settings.limits, context.sessions, packages
    )
    try:
        yield Mender(source, task, context, session)
    finally:
        await session.aclose()
