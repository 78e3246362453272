"""A walk down one file that mends each command at fault, so causes come before their effects."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from refold.events.files import Fix, Guess
from refold.runtime.interruption import Interrupted
from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.context import Context
from refold.runtime.repair.mending.commands import Command, Span
from refold.runtime.repair.mending.mender import Mender
from refold.runtime.repair.mending.mends import quoted
from refold.runtime.repair.mending.search import Attempt
from refold.runtime.repair.mending.session import BadImports
from refold.runtime.repair.mending.uses import followed
from refold.runtime.repair.reasons import first_line
from refold.runtime.repair.selection import is_wanted
from refold.runtime.repair.solving import Proved, task_for
from refold.runtime.repair.source import Source
from refold.runtime.repair.upgrading import duplicates, guesses, imports
from refold.runtime.repair.upgrading.modules import Modules
from refold.runtime.repair.upgrading.stand_ins import stand_in_for
from refold.runtime.repair.workspace import ImportsBroken
from refold.runtime.verifiers.lean.text.outline import PROVABLE, outline
from refold.runtime.verifiers.lean.text.outline import Command as Outlined

MAX_VISITS = 12  # to one command: each makes one edit, or leaves it

_WORD = re.compile(r"[\w'?!]+")


class Walk:
    def __init__(self, source: Source, context: Context, mender: Mender, modules: Modules) -> None:
        self._source = source
        self._state = source.state
        self._context = context
        self._mender = mender
        self._session = mender.session
        self._modules = modules
        self._failing: dict[int, Command] = {}  # those that are passed and still have errors, by index
        self._visits: Counter[int] = Counter()  # by line
        self._useless: set[str] = set()  # imports that did not help

    async def run(self) -> list[Span]:
        """Returns the commands that still have errors."""
        index = 1
        self._session.watched = self._context.moved(self._source)
        while True:
            before = self._state.text
            command = await self._session.command(before, index)
            try:
                await self._visit(command)
            except Interrupted as interruption:
                self._context.execution.leave_unfinished(str(interruption))
                self._leave(command, f"not finished: {interruption}", unfinished=True)
            if self._state.text != before:
                self._session.watched = self._context.moved(self._source)
                index = max(1, min(index, self._session.unchanged(before, self._state.text)))
                self._failing = {at: each for at, each in self._failing.items() if at < index}
                continue
            if command.errors:
                self._failing[index] = command
            if command.is_last:
                return [Span(each.start, each.next) for each in self._failing.values()]
            index += 1

    async def _visit(self, command: Command) -> None:
        """Make one edit, or leave the command."""
        following = followed(command, self._session.watched)
        if not (command.faults or following):
            return None
        line, labels = self._line(command), _labels(command)
        if any(each.line == line for each in self._state.left):
            return None
        if following:
            words = tuple(f"follows the rename to {quoted(each.text)}" for each in following[:1])
            return self._keep(command, changed(command.text, following), Fix(changes=words, review=True))
        if not any(is_wanted(name, self._context.settings.only) for name in labels):
            return None
        self._context.show(labels[0])
        self._visits[line] += 1
        if self._visits[line] > MAX_VISITS:
            return self._leave(command, first_line(command.faults[0].message))
        command = await self._session.detailed(self._state.text, command.index)
        return await (self._remove_errors(command) if command.errors else self._remove_warnings(command))

    async def _remove_errors(self, command: Command) -> None:
        if await self._resolve_duplicate(command):
            return None
        if cause := await self._broken_ground(command):
            return self._leave(command, f"it rests on `{cause}`, which is left broken")
        if any("has not been implemented" in fault.message for fault in command.errors):
            said = first_line(command.errors[0].message)
            return self._leave(command, f"it uses syntax whose implementation is broken: {said}")
        if await self._import_provider(command):
            return None
        best = await self._mender.mend(command, self._line(command))
        if not best.faults:
            return self._keep(command, best.command.text, self._fix(best))
        if await self._import_provider(command, anywhere=True):
            return None
        return await self._prove(command, best)

    async def _remove_warnings(self, command: Command) -> None:
        for message in dict.fromkeys(fault.message for fault in command.faults):
            best = await self._mender.mend(command, self._line(command), warnings=[message])
            if not best.faults:
                return self._keep(command, best.command.text, self._fix(best))
        if deprecations := [fault for fault in command.faults if fault.kind == "deprecation"]:
            self._leave(command, f"it compiles, but {first_line(deprecations[0].message)}")
        return None

    async def _resolve_duplicate(self, command: Command) -> bool:
        line = self._line(command)
        if not (found := await duplicates.duplicate_in(command, self._mender, line)):
            return False
        name, theirs = found.theirs.name, found.theirs
        words = f"removed, as {theirs.module} now has it"
        is_likely = found.cover == "typed" and duplicates.is_mentioned_below(command, name)
        if found.cover == "covered":
            self._keep(command, duplicates.removed(command, theirs), Fix(changes=(words,), review=True))
        elif is_likely and not any(each.line == line for each in self._state.refuted):
            words += ", with the same type and another body"
            fix = Fix(changes=(words,), review=True, guess=Guess(words, (name,)))
            self._keep(command, duplicates.removed(command, theirs), fix)
        else:
            words = f"renamed to `{found.moved[name]}`, as {theirs.module} has another of its name"
            self._keep(command, found.apart.text, Fix(changes=(words,), review=True, moved=found.moved))
        return True

    async def _import_provider(self, command: Command, *, anywhere: bool = False) -> bool:
        known, source = await self._mender.knowledge(command), self._source
        for fault, module in imports.providers(command, known, self._modules, anywhere=anywhere):
            if module in self._useless:
                continue
            self._useless.add(module)  # unless it turns out to help
            text = imports.with_import(command.text, module)
            try:
                await self._context.workspace(source).build_imports(source, text)
                after = await self._session.detailed(text, command.index)
            except (ImportsBroken, BadImports):
                continue
            shifted = Span(*(at + len(text) - len(command.text) for at in (fault.span.start, fault.span.end)))
            is_gone = not any((each.span, each.message) == (shifted, fault.message) for each in after.errors)
            if is_gone or (anywhere and not (await self._mender.mend(after, self._line(command))).faults):
                fix = Fix(changes=(f"added `import {module}`, for {_labels(command)[0]}",), review=True)
                source.withdraw(f"{module} is imported now", len(self._state.kept), reopened=1)
                source.keep(text, ("import",), (1,), fix)
                self._useless.remove(module)
                return True
        return False

    async def _prove(self, command: Command, best: Attempt) -> None:
        """Hand what small edits could not mend to an episode, in the file as far as this command."""
        mended, reason, episode = best.command, first_line(command.errors[0].message), None
        required = tuple(each.name for each in _outlined(mended) if each.kind in PROVABLE)
        unproved = next((name for name, _ in self._left_above() if name in mended.uses), "")
        if required and (mended.is_stated or not mended.is_theorem) and not unproved:
            await self._session.make_room()
            file = replace(self._context.workspace(self._source).task(self._source), text=mended.text)
            found = await self._context.solver.prove(task_for(file, required, mended.end))
            if isinstance(found, Proved) and found.text != mended.text[: mended.end]:
                own = self._fix(best)
                outside = tuple(mend.words for mend in best.outside)
                fix = replace(found.fix, changes=outside, review=own.review, guess=own.guess)
                return self._keep(command, found.text + mended.text[mended.end :], fix)
            episode = None if isinstance(found, Proved) else found.episode
        if best.passed:
            last = min(best.faults, key=lambda fault: fault.reach)
            reason += f". After {'; '.join(best.words)}: {first_line(last.message)}"
        if unproved:
            reason += f". It also rests on `{unproved}`, which is left unproved"
        return self._leave(command, reason, episode=episode, uses=mended.uses)

    async def _broken_ground(self, command: Command) -> str:
        """A definition or a statement that is left, and without which this command cannot be judged."""
        known = await self._mender.knowledge(command)
        blamed = {word for fault in command.errors for word in _WORD.findall(fault.message)}
        said = blamed & {part for token in command.tokens for part in token.text.split(".")}
        for name, is_stated in self._left_above():
            is_missing = name.rpartition(".")[2] in said and not (
                name in known.own or known.library.get(name)
            )
            if not is_stated and (name in command.uses or is_missing):
                return name
        return ""

    def _left_above(self) -> Iterator[tuple[str, bool]]:
        """The declarations with errors, here and in imported files, and whether each lacks only a proof."""
        for command in self._failing.values():
            yield from ((each.name, command.is_stated) for each in _outlined(command) if each.name)
        for source in self._context.upstream(self._source):
            for left in source.state.left:
                if left.declaration and left.stand_in:
                    yield left.declaration, left.stand_in.is_stated

    def _fix(self, attempt: Attempt) -> Fix:
        guess = Guess(attempt.guess, tuple(attempt.command.declared)) if attempt.guess else None
        axioms = tuple(attempt.command.axioms)
        return Fix(
            axioms, changes=attempt.words, renames=attempt.renames, review=bool(attempt.outside), guess=guess
        )

    def _keep(self, command: Command, text: str, fix: Fix) -> None:
        labels = _labels(command)
        self._source.keep(text, labels, (self._line(command),) * len(labels), fix, command.start)

    def _leave(
        self,
        command: Command,
        reason: str,
        *,
        episode: str | None = None,
        uses: Collection[str] = (),
        unfinished: bool = False,
    ) -> None:
        line = self._line(command)
        unfinished |= self._state.is_interrupted  # what was not finished above may be the cause
        for each in [each for each in self._state.refuted if each.line == line][:1]:
            reason += f". A guess was withdrawn ({each.key}), as {each.reason}"
        self._source.leave(
            reason,
            _labels(command)[0],
            line,
            episode=episode,
            uses=tuple(uses),
            unfinished=unfinished,
            stand_in=stand_in_for(command) if command.errors else None,
        )
        if not unfinished and guesses.refute(self._state.left[-1], [self._source]):
            self._visits.clear()

    def _line(self, command: Command) -> int:
        return self._state.original_line(command.start)


def _outlined(command: Command) -> list[Outlined]:
    return [each for each in outline(command.text) if command.start <= each.start < command.next]


def _labels(command: Command) -> tuple[str, ...]:
    """The names that it declares, or else its keyword."""
    outlined = _outlined(command)
    return tuple(each.name for each in outlined if each.name) or (
        outlined[0].kind if outlined else "command",
    )
