"""Lean's `Verifier`: integrity from the text, then the task's own results, then the candidate's."""

import logging
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio

from refold.events.base import digest
from refold.events.checks import Check, Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.lean.building import BuildFailed, build_worker
from refold.runtime.verifiers.lean.edit import unedited
from refold.runtime.verifiers.lean.fleet import Fleet
from refold.runtime.verifiers.lean.integrity import compare
from refold.runtime.verifiers.lean.outline import PROVABLE, outline
from refold.runtime.verifiers.lean.plain import PlainLean
from refold.runtime.verifiers.lean.project import Setting, Settings
from refold.runtime.verifiers.lean.report import Engine, Question
from refold.runtime.verifiers.lean.screening import placeholders
from refold.runtime.verifiers.lean.tokens import unquoted
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.lean.verdict import Findings, Reference, refused

MAX_CHARACTERS = 8_000_000
REMEMBERED_TASKS = 4096


@dataclass(frozen=True)
class _Subject:
    """A task, with the Lean that is to check it."""

    name: str
    text: str
    setting: Setting
    engine: Engine
    limits: Limits

    async def survey(self, required: Sequence[int], reflowed: Sequence[int] = (), text: str = "") -> Findings:
        edit = unedited(text or self.text, required)
        edit.reflowed = {index: outline(edit.source)[index] for index in reflowed}
        return Findings(edit, await self.engine.ask(Question(self.setting, edit, self.limits)))


@dataclass
class _Study:
    """What is known of a task's own file, once `lock` has been held."""

    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    found: tuple[Baseline, Reference] | None = None


class LeanVerifier:
    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._settings = Settings()
        self._plain = PlainLean(slots)
        self._fleets: dict[Toolchain, Fleet | None] = {}
        self._building = anyio.Lock()
        self._studies: OrderedDict[object, _Study] = OrderedDict()

    async def toolchain(self, task: Task) -> str:
        return f"Lean {(await self._settings.of(task)).toolchain.version}"

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        subject = await self._subject(task, limits)
        return (await self._study(subject, await self._required(subject, task)))[0]

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(await self._subject(task, limits), task, candidate)

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(await self._subject(task, limits, self._plain), task, candidate)

    async def aclose(self) -> None:
        for fleet in filter(None, self._fleets.values()):
            await fleet.aclose()

    async def _check(self, subject: _Subject, task: Task, candidate: str) -> Check:
        required = await self._required(subject, task)
        edit = compare(subject.text, required, _as_lean_reads(candidate[:MAX_CHARACTERS]))
        if len(candidate) > MAX_CHARACTERS:
            edit.violations = [f"is longer than the limit of {MAX_CHARACTERS:,} characters"]
        if edit.violations:
            return refused(edit)
        baseline, reference = await self._study(subject, required)
        if not edit.untrusted and edit.text == subject.text:
            return baseline.check
        question = Question(subject.setting, edit, subject.limits, reference.failing, whole=False)
        findings = Findings(edit, await subject.engine.ask(question))
        if findings.report.bad_imports:
            raise RefoldError(f"{subject.name}: {_bad_imports(subject, findings)}")
        if edit.reflowed and not findings.own_errors:
            original = await subject.survey((), list(edit.reflowed))
            reference = Reference(reference.failing, {**reference.meanings, **original.meanings()})
        return findings.check(reference)

    async def _subject(self, task: Task, limits: Limits, engine: Engine | None = None) -> _Subject:
        if len(task.text) > MAX_CHARACTERS:
            raise RefoldError(f"{task.id}: longer than the limit of {MAX_CHARACTERS:,} characters. Split it.")
        setting = await self._settings.of(task)
        engine = engine or await self._fleet(setting.toolchain) or self._plain
        return _Subject(task.id, _as_lean_reads(task.text), setting, engine, limits)

    async def _fleet(self, toolchain: Toolchain) -> Fleet | None:
        if toolchain not in self._fleets:
            async with self._building:
                if toolchain not in self._fleets:
                    self._fleets[toolchain] = await _muster(toolchain, self._slots)
        return self._fleets[toolchain]

    async def _required(self, subject: _Subject, task: Task) -> tuple[int, ...]:
        names = task.required or (await self._study(subject, ()))[0].failing
        return tuple(sorted({index for name in names for index in _find(subject, name)}))

    async def _study(self, subject: _Subject, required: tuple[int, ...]) -> tuple[Baseline, Reference]:
        key = (digest(subject.text), required, subject.setting, subject.engine, subject.limits)
        study = self._studies.setdefault(key, _Study())
        self._studies.move_to_end(key)
        if len(self._studies) > REMEMBERED_TASKS:
            self._studies.popitem(last=False)
        async with study.lock:
            study.found = study.found or await _examine(subject, required)
        return study.found


async def _muster(toolchain: Toolchain, slots: anyio.CapacityLimiter) -> Fleet | None:
    try:
        return Fleet(await build_worker(toolchain), slots)
    except BuildFailed as error:
        notice = (
            "The warm worker does not build on Lean %s (%s). Checks go through plain `lean`, which is slower."
        )
        logging.getLogger("refold").warning(notice, toolchain.version, error)
        return None


async def _examine(subject: _Subject, required: Sequence[int]) -> tuple[Baseline, Reference]:
    commands = outline(subject.text)
    own = stated = await subject.survey(required)
    if required and not own.report.bad_imports and own.doubts_statements():
        stated = await subject.survey(required, text=_without_proofs(subject.text, required))
    whole = own if own.report.is_complete else stated
    reference = Reference(whole.failing, stated.meanings())
    wrong = whole.failing | whole.unproved
    failing = (
        command.name
        for index, command in enumerate(commands)
        if command.kind in PROVABLE
        and (index in wrong or (command.kind == "example" and placeholders(command.tokens)))
    )
    names = tuple(commands[index].name for index in required)
    elsewhere = whole.errors_in({index for index in whole.failing if commands[index].kind not in PROVABLE})
    obstacle = _obstacle(subject, own, stated)
    return Baseline(names, own.check(reference), tuple(failing), obstacle, elsewhere), reference


def _obstacle(subject: _Subject, own: Findings, stated: Findings) -> str:
    """Why no proof could solve the task, if none could."""
    if own.report.bad_imports:
        return _bad_imports(subject, own)
    if not stated.report.is_complete:
        cause = stated.report.crash or stated.report.refusal or "it ran out of time"
        return f"Lean does not get through the file: {cause}"
    if stated is not own and stated.own_errors:
        return f"the statement does not compile: {stated.own_errors[0].message.splitlines()[0]}"
    # With several required declarations, mending one may put the ground under another.
    unfounded = [name for constant in stated.stated_constants() for name in constant.unfounded]
    if unfounded and len(own.edit.required) == 1:
        return f"its statement rests on `{unfounded[0]}`, which is broken or not proved"
    return ""


def _bad_imports(subject: _Subject, findings: Findings) -> str:
    cause = findings.report.bad_imports.splitlines()[0]
    if subject.setting.root:
        return f"its imports are not built ({cause}). Run `lake build` in {subject.setting.root}."
    return f"its imports cannot be found ({cause}). Name its Lake project with --project."


def _without_proofs(text: str, required: Sequence[int]) -> str:
    commands = outline(text)
    for index in reversed(required):
        command = commands[index]
        text = f"{text[: command.statement_end]} := sorry{text[command.end :]}"
    return text


def _find(subject: _Subject, name: str) -> list[int]:
    """The commands that a name stands for. Its namespace may be left out where that is unambiguous."""
    commands = outline(subject.text)
    sought = "." + unquoted(name)
    full = [f".{unquoted(command.name)}" if command.name else "" for command in commands]
    found = [index for index, each in enumerate(full) if each == sought]
    found = found or [index for index, each in enumerate(full) if each.endswith(sought)]
    names = sorted({commands[index].name for index in found})
    if not found:
        raise RefoldError(f"{subject.name}: no declaration is named `{name}`.")
    if len(names) > 1:
        raise RefoldError(f"{subject.name}: `{name}` could be {' or '.join(names)}. Give the full name.")
    if commands[found[0]].kind not in PROVABLE:
        raise RefoldError(f"{subject.name}: {commands[found[0]].kind} `{name}` has no proof to repair.")
    return found


def _as_lean_reads(text: str) -> str:
    """Lines and columns stay as they are."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace").decode()
