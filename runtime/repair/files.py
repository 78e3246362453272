"""The repair of one file: each failing declaration in turn, on top of those repaired before it."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from textwrap import shorten

from msgspec.structs import replace

from refold.events.base import digest
from refold.events.checks import Check, Task
from refold.events.errors import RefoldError
from refold.runtime.files import read_text, replacing
from refold.runtime.interruption import Interrupted
from refold.runtime.repair.definitions import why_not_to_repair
from refold.runtime.repair.diffs import unified
from refold.runtime.repair.ordering import units
from refold.runtime.repair.results import FileRepair, Left, Repaired
from refold.runtime.repair.solving import Attempted, Solver
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.tokens import Lines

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
        baseline = await solver.sitting.checker.examine(self.task, solver.settings.limits)
        if baseline.unrepairable and not baseline.failing:
            raise RefoldError(baseline.unrepairable)
        for names in units(self.task, baseline.failing):
            try:
                await self._repair(names, baseline, solver)
            except Interrupted as interruption:
                solver.sitting.leave_unfinished(str(interruption))
                self._leave_each(names, f"not finished: {interruption}")
        if baseline.elsewhere:
            await self._leave_errors_elsewhere(baseline, solver)
        elif baseline.check.verdict != "solved" and not baseline.failing:
            self.leave(_complaint(baseline.check))

    async def write(self, solver: Solver) -> None:
        """Replace the file, if the plain verifier agrees and nobody has edited it since it was read."""
        required = tuple(each.declaration for each in self.repaired)
        task = replace(self.task, required=required)
        check = await solver.sitting.checker.confirm(task, self._text, solver.settings.limits)
        if check.verdict != "solved":
            self._text, self.repaired = self.task.text, []
            reason = f"not written, as plain {task.language} does not confirm the repair: {_complaint(check)}"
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

    async def _repair(self, names: tuple[str, ...], first: Baseline, solver: Solver) -> None:
        family = f"{self.task.id}:{names[0]}"
        task = replace(
            self.task,
            id=f"{family}@{digest(self._text)[:12]}",
            family=family,
            text=self._text,
            required=names,
        )
        is_known = first.required == names and not self.repaired
        baseline = first if is_known else await solver.sitting.checker.examine(task, solver.settings.limits)
        if baseline.unrepairable:
            self._leave_each(names, baseline.unrepairable)
        elif baseline.check.verdict == "solved":
            self._record(names, baseline.check)
        elif reason := await why_not_to_repair(task, solver.sitting.checker, solver.settings.limits):
            self._leave_each(names, reason)
        else:
            self._keep(names, await solver.solve(task, baseline), baseline.check)

    async def _leave_errors_elsewhere(self, first: Baseline, solver: Solver) -> None:
        """Some may have gone with the repairs: an `#eval` fails on a `sorry`, for one."""
        now = await solver.sitting.checker.examine(
            replace(self.task, text=self._text), solver.settings.limits
        )
        remaining = {error.message for error in now.elsewhere}
        for error in first.elsewhere:
            if error.message in remaining:
                self.left.append(Left(None, error.line, f"not in a proof: {_first_line(error.message)}"))

    def _keep(self, names: tuple[str, ...], attempted: Attempted, before: Check) -> None:
        if attempted.result is None:
            self._leave_each(names, _why_not(attempted, before), attempted.episode)
        else:
            self._text = attempted.result.text
            self._record(names, attempted.result.check, attempted.episode, attempted.calls)

    def _record(
        self, names: tuple[str, ...], check: Check, episode: str | None = None, calls: int = 0
    ) -> None:
        self.repaired += [
            Repaired(name, self._lines.get(name, 1), check.axioms, episode, calls) for name in names
        ]

    def _leave_each(self, names: tuple[str, ...], reason: str, episode: str | None = None) -> None:
        self.left += [Left(name, self._lines.get(name, 1), reason, episode) for name in names]

    @cached_property
    def _lines(self) -> dict[str, int]:
        place = Lines(self.task.text).place
        declarations = language(self.task.language).syntax.declarations(self.task.text)
        return {each.name: place(each.start)[0] for each in reversed(declarations)}


def _why_not(attempted: Attempted, before: Check) -> str:
    """What is wrong with the proof, and what else stood in the way of those that Lean or Dafny accepted."""
    reason = f"no proof found in {attempted.calls} calls; {_complaint(before)}"
    refused = (
        each for each in attempted.failures if each.verdict == "rejected" and not each.only_placeholders
    )
    obstacles = Counter(why for check in refused for why in check.reasons[:1])
    return "; ".join([reason, *(f"a candidate was refused: {why}" for why, _ in obstacles.most_common(1))])


def _complaint(check: Check) -> str:
    errors = (each for each in check.diagnostics if each.severity == "error")
    said = next((each.message for each in errors), None) or next(iter(check.reasons), check.verdict)
    return _first_line(said)


def _first_line(message: str) -> str:
    return shorten(message.strip().partition("\n")[0].rstrip(":"), 200, placeholder=" ...")
