"""A file on its way to being repaired: each failing declaration in turn, on top of those before it.

A proof that holds may cost a pass over the rest of its file. So each is sought in a text that ends soon after
it, and the whole file is checked once at the end.
"""

from msgspec.structs import replace

from refold.events.base import Record, digest
from refold.events.checks import Check, Task
from refold.runtime.episodes.candidates import smallest_edit
from refold.runtime.interruption import Interrupted
from refold.runtime.repair.definitions import why_not_to_repair
from refold.runtime.repair.lean_layout import adds_commands, separable_tail, up_to_required
from refold.runtime.repair.reasons import why_not_solved
from refold.runtime.repair.solving import Solver

COMMANDS_AHEAD = 40

Names = tuple[str, ...]


class Mended(Record, frozen=True):
    names: Names
    check: Check
    episode: str | None = None  # None: an earlier repair mended them
    calls: int = 0
    # The edit, counted from the end of the text, so that it still fits if an earlier repair changes.
    start: int = 0
    end: int = 0
    replacement: str = ""

    def applied(self, text: str) -> str:
        return text[: len(text) - self.start] + self.replacement + text[len(text) - self.end :]


class Unmended(Record, frozen=True):
    names: Names
    reason: str
    episode: str | None = None


class Draft:
    def __init__(self, task: Task, solver: Solver) -> None:
        self.text = task.text
        self.mended: list[Mended] = []
        self.unmended: list[Unmended] = []
        self._original = task
        self._solver = solver
        self._is_checked_whole = True

    async def repair(self, names: Names, *, in_whole_file: bool = False) -> None:
        task = self._task(names, self.text)
        tail = "" if in_whole_file else separable_tail(task, COMMANDS_AHEAD)
        try:
            result = await self._solve(_cut(task, tail), len(tail))
        except Interrupted as interruption:
            self._solver.execution.leave_unfinished(str(interruption))
            result = Unmended(names, f"not finished: {interruption}")
        if isinstance(result, Unmended):
            self.unmended.append(result)
        elif tail and adds_commands(task, result.applied(self.text)):
            # A new lemma may clash with what was cut off, and later repairs would be built on it.
            await self._keep_if_whole_holds(result)
        else:
            self._keep(result)
            self._is_checked_whole &= not tail

    async def settle(self) -> None:
        """If the whole file does not hold, take the repairs one by one, and seek again any that breaks it."""
        if self._is_checked_whole:
            return
        names = tuple(name for each in self.mended for name in each.names)
        if (await self._solver.check(self._task(names, self._original.text), self.text)).verdict == "solved":
            return
        found, self.mended, self.text = self.mended, [], self._original.text
        for each in found:
            await self._keep_if_whole_holds(each)

    async def _keep_if_whole_holds(self, found: Mended) -> None:
        check = await self._solver.check(self._task(found.names, self.text), found.applied(self.text))
        if check.verdict == "solved":
            self._keep(replace(found, check=check))
        else:
            await self.repair(found.names, in_whole_file=True)

    async def _solve(self, task: Task, cut_off: int) -> Mended | Unmended:
        names, checker, limits = task.required, self._solver.execution.checker, self._solver.settings.limits
        baseline = await checker.examine(task, limits)
        if baseline.unrepairable:
            return Unmended(names, baseline.unrepairable)
        if baseline.check.verdict == "solved":
            return Mended(names, baseline.check)
        if reason := await why_not_to_repair(task, baseline.check, checker, limits):
            return Unmended(names, reason)
        tried = await self._solver.solve(task, baseline)
        if tried.result is None:
            return Unmended(names, why_not_solved(tried, baseline.check), tried.episode)
        start, end, replacement = smallest_edit(task.text, tried.result.text)
        length = len(task.text) + cut_off
        return Mended(
            names, tried.result.check, tried.episode, tried.calls, length - start, length - end, replacement
        )

    def _keep(self, mended: Mended) -> None:
        self.text = mended.applied(self.text)
        self.mended.append(mended)

    def _task(self, names: Names, text: str) -> Task:
        """Its id, by which replies are reused, does not change when a repair further down is written."""
        family = f"{self._original.id}:{names[0]}"
        task = replace(self._original, family=family, text=text, required=names)
        return replace(task, id=f"{family}@{digest(up_to_required(task))[:12]}")


def _cut(task: Task, tail: str) -> Task:
    return replace(task, id=f"{task.id} (cut)", text=task.text.removesuffix(tail)) if tail else task
