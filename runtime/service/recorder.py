"""Recording checks once a second. A commit for each would cost a sixth of a small theorem."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from refold.events.concurrency import task_group
from refold.events.log import RunLog
from refold.events.proofs import ProofChecked
from refold.runtime.service.submissions import Attempt

COMMIT_SECONDS = 1.0
MOST_PENDING = 512


class Recorder:
    def __init__(self, log: RunLog) -> None:
        self._log = log
        self._pending: list[tuple[Attempt, int | None]] = []

    async def add(self, made: Attempt, row: int | None = None) -> None:
        self._pending.append((made, row))
        if len(self._pending) >= MOST_PENDING:  # or they could pile up behind a slow disk
            await self.commit()

    async def commit(self) -> None:
        await self._log.log.flush()
        self.post()

    def post(self) -> None:
        pending, self._pending = self._pending, []
        if pending:
            self._log.log.post(self._log.run, [(None, self._event(*each)) for each in pending])

    def _event(self, made: Attempt, row: int | None) -> ProofChecked:
        task = made.submission.task
        return ProofChecked(
            id=task.id,
            language=task.language,
            task=self._log.store(task.text) if task.text else None,
            code=self._log.store(made.submission.code),
            required=task.required,
            check=made.check,
            seconds=made.seconds,
            row=row,
            project=task.project,
            options=task.options,
            unusable=made.unusable,
        )


@asynccontextmanager
async def recording(log: RunLog) -> AsyncIterator[Recorder]:
    """However the block ends, all that was added is posted. If the log cannot be written, that ends it."""
    recorder = Recorder(log)

    async def keep_committing() -> None:
        while True:
            await anyio.sleep(COMMIT_SECONDS)
            await recorder.commit()

    async with task_group() as group:
        group.start_soon(keep_committing)
        try:
            yield recorder
        finally:
            recorder.post()
            group.cancel_scope.cancel()
