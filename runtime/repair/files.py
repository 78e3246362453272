"""The repair of one file, from reading it to writing it."""

from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text, replacing
from refold.runtime.notices import notices
from refold.runtime.repair.diffs import unified
from refold.runtime.repair.draft import Draft
from refold.runtime.repair.ordering import units
from refold.runtime.repair.reasons import complaint, first_line
from refold.runtime.repair.results import FileRepair, Left, Repaired
from refold.runtime.repair.solving import Solver
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.text.tokens import Lines

BOM = "\ufeff"


class Source:
    """A file as it was read, and what has become of it. Its task's id is its path in the diff."""

    def __init__(self, task: Task) -> None:
        self._path = Path(task.path or task.id)
        self._original = read_text(self._path, keep_bom=True)
        self._bom = BOM if self._original.startswith(BOM) else ""
        self.task = replace(task, text=self._original.removeprefix(BOM))
        self.repaired: list[Repaired] = []
        self.left: list[Left] = []
        self.written = False
        self._text = self.task.text

    def result(self) -> FileRepair:
        diff = unified(self.task.id, self._original, self._bom + self._text)
        return FileRepair(self.task.id, tuple(self.repaired), tuple(self.left), diff, self.written)

    def leave(self, reason: str) -> None:
        self.left.append(Left(None, None, reason))

    async def repair(self, solver: Solver) -> None:
        baseline = await solver.execution.checker.examine(self.task, solver.settings.limits)
        if baseline.unrepairable and not baseline.failing:
            raise RefoldError(baseline.unrepairable)
        if self._bom and self.task.language == "lean":
            notices.warning(
                "Lean will refuse the byte order mark; save the file without it", file=self.task.id
            )
        draft = Draft(self.task, solver)
        for names in units(self.task, baseline.failing):
            await draft.repair(names)
        await draft.settle()
        self._adopt(draft)
        if baseline.elsewhere:
            await self._leave_errors_elsewhere(baseline, solver)
        elif baseline.check.verdict != "solved" and not baseline.failing:
            self.leave(complaint(baseline.check))

    async def write(self, solver: Solver) -> None:
        """Replace the file, if the plain verifier agrees and nobody has edited it since it was read."""
        required = tuple(each.declaration for each in self.repaired)
        task = replace(self.task, required=required)
        check = await solver.execution.checker.confirm(task, self._text, solver.settings.limits)
        if check.verdict != "solved":
            self._text, self.repaired = self.task.text, []
            reason = f"not written, as plain {task.language} does not confirm the repair: {complaint(check)}"
            self._leave_each(required, reason)
            return
        try:
            with replacing(self._path) as partial:
                partial.write_bytes((self._bom + self._text).encode())
                if self._path.read_bytes() != self._original.encode():
                    raise RefoldError("it was edited during the repair. Apply the diff, or run again.")
            self.written = True
        except RefoldError as error:
            self.leave(f"not written: {error}")

    async def _leave_errors_elsewhere(self, first: Baseline, solver: Solver) -> None:
        """Some may have gone with the repairs: an `#eval` fails on a `sorry`, for one."""
        now = await solver.execution.checker.examine(
            replace(self.task, text=self._text), solver.settings.limits
        )
        remaining = {error.message for error in now.elsewhere}
        for error in first.elsewhere:
            if error.message in remaining:
                self.left.append(Left(None, error.line, f"not in a proof: {first_line(error.message)}"))

    def _adopt(self, draft: Draft) -> None:
        self._text = draft.text
        self.repaired = [
            Repaired(name, self._lines.get(name, 1), each.check.axioms, each.episode, each.calls)
            for each in draft.mended
            for name in each.names
        ]
        for each in draft.unmended:
            self._leave_each(each.names, each.reason, each.episode)

    def _leave_each(self, names: tuple[str, ...], reason: str, episode: str | None = None) -> None:
        self.left += [Left(name, self._lines.get(name, 1), reason, episode) for name in names]

    @cached_property
    def _lines(self) -> dict[str, int]:
        place = Lines(self.task.text).place
        declarations = language(self.task.language).syntax.declarations(self.task.text)
        return {each.name: place(each.start)[0] for each in reversed(declarations)}
