"""The repair of one file: each failing declaration in turn, on top of those before it.

A proof that holds may cost a pass over the rest of its file. So each is sought in a text that ends soon after
it, and the whole file is checked once at the end.
"""

from msgspec.structs import replace

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.files import FileConfirmed, FileExamined, Fix
from refold.runtime.interruption import Interrupted
from refold.runtime.notices import notices
from refold.runtime.repair.context import Context
from refold.runtime.repair.lean_layout import adds_commands, separable_tail
from refold.runtime.repair.mending.mender import Mender, open_mender
from refold.runtime.repair.mending.search import Attempt
from refold.runtime.repair.ordering import units
from refold.runtime.repair.reasons import complaint, first_line
from refold.runtime.repair.selection import is_wanted
from refold.runtime.repair.solving import Proved, Unproved, task_for
from refold.runtime.repair.source import Source
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.lean.text.tokens import Lines

COMMANDS_AHEAD = 40

Names = tuple[str, ...]


async def repair_file(source: Source, context: Context) -> None:
    await context.workspace(source).build_imports(source)
    task = replace(context.workspace(source).task(source), text=source.state.task.text)
    async with open_mender(source, task, context) as mender:
        await _Repair(source, task, context, mender).run()


class _Repair:
    def __init__(self, source: Source, original: Task, context: Context, mender: Mender) -> None:
        self._mender = mender
        self._can_mend = True
        self._source = source
        self._state = source.state
        self._context = context
        self._solver = context.solver
        self._original = original
        self._is_checked_whole = not source.state.kept
        place = Lines(self._original.text).place
        declarations = language(self._original.language).syntax.declarations(self._original.text)
        self._lines = {each.name: place(each.start)[0] for each in reversed(declarations)}

    async def run(self) -> None:
        source, state, only = self._source, self._state, self._context.settings.only
        baseline = await self._solver.examine(self._original)
        source.record(FileExamined(source.name, baseline.failing, baseline.check))
        if baseline.unrepairable and not baseline.failing:
            raise RefoldError(baseline.unrepairable)
        done = {*self._repaired(), *(each.declaration for each in state.left)}
        for names in units(self._original, baseline.failing):
            if done.isdisjoint(names) and any(is_wanted(name, only) for name in names):
                await self._repair(names)
        await self._settle()
        if not only and None not in done:
            await self._leave_other_errors(baseline)
        if self._context.settings.write and state.text != state.on_disk and await self._is_confirmed():
            await source.write()

    async def _repair(self, names: Names, *, in_whole_file: bool = False) -> None:
        self._context.show(names[0])
        whole = self._task(names, self._state.text)
        tail = "" if in_whole_file else separable_tail(whole, COMMANDS_AHEAD)
        try:
            found = await self._find(names, len(whole.text) - len(tail), with_mends=not in_whole_file)
        except Interrupted as interruption:
            self._solver.execution.leave_unfinished(str(interruption))
            return self._leave(names, f"not finished: {interruption}", unfinished=True)
        if isinstance(found, Unproved):
            return self._leave(names, found.reason, found.episode)
        found = replace(found, text=found.text + tail)
        if tail and adds_commands(whole, found.text):
            # A new lemma may clash with what was cut off, and later repairs would be built on it.
            return await self._keep_if_whole_holds(names, found)
        self._keep(names, found)
        self._is_checked_whole &= not tail
        return None

    async def _find(self, names: Names, cut: int, *, with_mends: bool) -> Proved | Unproved:
        """The smallest edits that mend the proof, or else an episode that starts where those got to."""
        task = self._task(names, self._state.text, cut)
        best = await self._mended(task) if with_mends and task.language == "lean" else None
        if best is None or not (best.passed or not best.faults):
            return await self._solver.prove(task)
        text, changes = best.command.text, "; ".join(best.words)
        end = len(text) - len(self._state.text) + cut
        found = Proved(text[:end], Fix(changes=best.words, renames=best.renames))
        if best.faults or "sorry" in text[best.command.start : best.command.end]:
            proved = await self._solver.prove(self._task(names, text, end))
            if isinstance(proved, Unproved):
                first = complaint((await self._solver.examine(task)).check)
                return replace(proved, reason=f"{first}. After {changes}: {proved.reason}")
            found = proved
        check = await self._solver.check(task, found.text)
        if check.verdict == "solved":
            return replace(found, fix=replace(found.fix, axioms=check.axioms))
        for cause in (each.declaration for each in self._state.left if each.declaration in best.command.uses):
            return Unproved(f"it compiles once {changes}, but rests on `{cause}`, which is left unproved")
        return await self._solver.prove(task)

    async def _mended(self, task: Task) -> Attempt | None:
        """None if its proof has no error, or if Lean cannot be asked."""
        baseline, session = await self._solver.examine(task), self._mender.session
        errors = [each for each in baseline.check.diagnostics if each.severity == "error"]
        if not (errors and self._can_mend) or baseline.unrepairable or baseline.holes:
            return None
        start = min(each.start for each in outline(task.text) if each.name in task.required)
        try:
            command = await session.command_at(self._state.text, start)
            line = self._lines.get(task.required[0], 1)
            return await self._mender.mend(command, line, only_proofs=True) if command.errors else None
        except RefoldError as error:
            self._can_mend = False
            notices.warning("small edits are not tried", file=self._source.name, reason=str(error))
            return None
        finally:
            await session.make_room()

    async def _settle(self) -> None:
        """If the whole file does not hold, take the repairs one by one, and seek again any that breaks it."""
        if self._is_checked_whole:
            return
        state = self._state
        check = await self._solver.check(self._task(self._repaired(), self._original.text), state.text)
        if check.verdict == "solved":
            return
        edits, length = state.kept, len(self._original.text)
        self._source.withdraw(f"the repairs together break the file: {complaint(check)}")
        for each in edits:
            # Counted from the end of the text, an edit still fits when one above it has changed.
            event, text = each.event, state.text
            start, end = (len(text) - length + at for at in (event.edit.start, event.edit.end))
            length += len(each.replacement) - (end - start)
            await self._keep_if_whole_holds(
                event.names, Proved(text[:start] + each.replacement + text[end:], event.fix)
            )

    async def _keep_if_whole_holds(self, names: Names, found: Proved) -> None:
        check = await self._solver.check(self._task(names, self._state.text), found.text)
        if check.verdict == "solved":
            self._keep(names, replace(found, fix=replace(found.fix, axioms=check.axioms)))
        else:
            await self._repair(names, in_whole_file=True)

    async def _leave_other_errors(self, first: Baseline) -> None:
        """Some may have gone with the repairs: an `#eval` fails on a `sorry`, for one."""
        if first.elsewhere:
            now = await self._solver.examine(replace(self._original, text=self._state.text))
            remaining = {error.message for error in now.elsewhere}
            for error in first.elsewhere:
                if error.message in remaining:
                    self._source.leave(f"not in a proof: {first_line(error.message)}", line=error.line)
        elif first.check.verdict != "solved" and not first.failing:
            self._source.leave(complaint(first.check))

    async def _is_confirmed(self) -> bool:
        task = replace(self._original, required=self._repaired())
        check = await self._solver.execution.checker.confirm(
            task, self._state.text, self._solver.settings.limits
        )
        error = "" if check.verdict == "solved" else complaint(check)
        self._source.record(FileConfirmed(self._source.name, error, check))
        if error:
            reason = f"not written, as plain {task.language} does not confirm the repair: {error}"
            self._source.withdraw(reason)
            self._leave(task.required, reason)
        return not error

    def _repaired(self) -> Names:
        return tuple(name for each in self._state.kept for name in each.event.names)

    def _keep(self, names: Names, found: Proved) -> None:
        lines = tuple(self._lines.get(name, 1) for name in names)
        self._source.keep(found.text, names, lines, found.fix)

    def _leave(self, names: Names, reason: str, episode: str | None = None, unfinished: bool = False) -> None:
        for name in names:
            self._source.leave(reason, name, self._lines.get(name, 1), episode=episode, unfinished=unfinished)

    def _task(self, names: Names, text: str, cut: int | None = None) -> Task:
        return task_for(replace(self._original, text=text), names, cut)
