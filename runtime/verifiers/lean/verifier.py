"""Lean's `Verifier`: integrity from the text, then the task's own results, then the candidate's."""

import logging
from collections import OrderedDict
from dataclasses import dataclass, field

import anyio

from refold.events.base import digest
from refold.events.checks import Check, Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.lean.baseline import Subject, bad_imports, examine, find_required, widened
from refold.runtime.verifiers.lean.building import BuildFailed, build_worker
from refold.runtime.verifiers.lean.data import with_data_kept
from refold.runtime.verifiers.lean.fleet import Fleet
from refold.runtime.verifiers.lean.integrity import compare
from refold.runtime.verifiers.lean.plain import PlainLean
from refold.runtime.verifiers.lean.project import Settings
from refold.runtime.verifiers.lean.report import Engine, Question
from refold.runtime.verifiers.lean.shadowing import exposed, revivals
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.lean.verdict import Findings, Reference, refused

MAX_CHARACTERS = 8_000_000
REMEMBERED_TASKS = 4096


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

    async def _check(self, subject: Subject, task: Task, candidate: str) -> Check:
        required = await self._required(subject, task)
        edit = compare(subject.text, required, _as_lean_reads(candidate[:MAX_CHARACTERS]))
        if len(candidate) > MAX_CHARACTERS:
            edit.violations = [f"is longer than the limit of {MAX_CHARACTERS:,} characters"]
        if edit.violations:
            return refused(edit)
        baseline, reference = await self._study(subject, required)
        if edit.text == subject.text:
            return baseline.check
        edit.violations += revivals(edit, reference.failing)
        if edit.violations:
            return refused(edit)
        edit.reflowed |= exposed(edit, reference.failing)
        question = Question(subject.setting, edit, subject.limits, reference.failing, whole=False)
        findings = Findings(edit, await subject.engine.ask(question))
        if findings.report.bad_imports:
            raise RefoldError(f"{subject.name}: {bad_imports(subject, findings)}")
        if edit.reflowed and not findings.own_errors:
            reference = await widened(subject, reference, edit)
        return await with_data_kept(subject, findings, findings.check(reference))

    async def _subject(self, task: Task, limits: Limits, engine: Engine | None = None) -> Subject:
        if len(task.text) > MAX_CHARACTERS:
            raise RefoldError(f"{task.id}: longer than the limit of {MAX_CHARACTERS:,} characters. Split it.")
        setting = await self._settings.of(task)
        engine = engine or await self._fleet(setting.toolchain) or self._plain
        return Subject(task.id, _as_lean_reads(task.text), setting, engine, limits)

    async def _fleet(self, toolchain: Toolchain) -> Fleet | None:
        if toolchain not in self._fleets:
            async with self._building:
                if toolchain not in self._fleets:
                    self._fleets[toolchain] = await _muster(toolchain, self._slots)
        return self._fleets[toolchain]

    async def _required(self, subject: Subject, task: Task) -> tuple[int, ...]:
        names = task.required or (await self._study(subject, ()))[0].failing
        return find_required(subject, names)

    async def _study(self, subject: Subject, required: tuple[int, ...]) -> tuple[Baseline, Reference]:
        key = (digest(subject.text), required, subject.setting, subject.engine, subject.limits)
        study = self._studies.setdefault(key, _Study())
        self._studies.move_to_end(key)
        if len(self._studies) > REMEMBERED_TASKS:
            self._studies.popitem(last=False)
        async with study.lock:
            study.found = study.found or await examine(subject, required)
        return study.found


async def _muster(toolchain: Toolchain, slots: anyio.CapacityLimiter) -> Fleet | None:
    try:
        return Fleet(await build_worker(toolchain), slots)
    except BuildFailed as error:
        notice = "The worker does not build on Lean %s (%s), so checks take the slow path: plain `lean`."
        logging.getLogger("refold").warning(notice, toolchain.version, error)
        return None


def _as_lean_reads(text: str) -> str:
    """Lines and columns stay as they are."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace").decode()
