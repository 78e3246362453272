"""One task's candidates: each is checked and recorded once, whichever episodes reach it."""

from collections.abc import Iterable

from refold.events.base import Record, digest
from refold.events.checks import Check, Limits, Task
from refold.events.log import RunLog
from refold.events.repair import CandidateChecked, Edit
from refold.projections.fields import signature
from refold.runtime.models.base import Attempt
from refold.runtime.sharing import Once
from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.edits import smallest_edit
from refold.runtime.verifiers.stopwatch import stopwatch


class Checked(Record, frozen=True):
    id: str
    attempt: Attempt
    signature: str


class Candidates:
    def __init__(
        self, task: Task, baseline: Check, recorded: Iterable[tuple[CandidateChecked, str]] = ()
    ) -> None:
        self.task = task
        self._original = Attempt(None, 0, 0, "", baseline)
        self._checked = Once({event.candidate: _checked(event, text) for event, text in recorded})

    def attempt(self, candidate: str | None) -> Attempt:
        """A candidate that was checked, or with None the task's own file."""
        return self._original if candidate is None else self._checked.known[candidate].attempt

    async def check(
        self, text: str, checker: Checker, limits: Limits, log: RunLog, episode: str | None
    ) -> Checked:
        start, end, replacement = smallest_edit(self.task.text, text)
        candidate = digest(self.task.id, f"{start}:{end}", replacement, *self.task.options)

        async def run_check() -> Checked:
            with stopwatch() as watch:
                check = await checker.check(self.task, text, limits)
            edit = Edit(start, end, log.store(replacement))
            event = CandidateChecked(candidate, self.task.id, edit, check, watch.seconds)
            log.post(episode, event)
            return _checked(event, replacement)

        return await self._checked.get(candidate, run_check)


def _checked(event: CandidateChecked, replacement: str) -> Checked:
    attempt = Attempt(event.candidate, event.edit.start, event.edit.end, replacement, event.check)
    return Checked(event.candidate, attempt, signature(event.check))
