"""Lean's `Verifier`: finds each task's toolchain and processes, and remembers what is wrong with its file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from cachetools import LRUCache
from msgspec.structs import replace

from refold.events.base import digest
from refold.events.checks import Check, Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.lean import verdict
from refold.runtime.verifiers.lean.checking import Subject
from refold.runtime.verifiers.lean.imports import Imported
from refold.runtime.verifiers.lean.messages import Guard, Report
from refold.runtime.verifiers.lean.plain import new_errors
from refold.runtime.verifiers.lean.project import Settings
from refold.runtime.verifiers.lean.self_test import tested_worker
from refold.runtime.verifiers.lean.surveys import survey_of_all
from refold.runtime.verifiers.lean.text.header import read_header
from refold.runtime.verifiers.lean.text.outline import lone_placeholder, outline
from refold.runtime.verifiers.lean.text.tokens import unquoted
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.lean.workers import Workers

MAX_CHARACTERS = 8_000_000
REMEMBERED_TASKS = 4096


@dataclass
class _Known:
    """What is wrong with a task's own file, once `lock` has been held."""

    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    baseline: Baseline | None = None


class LeanVerifier:
    guard: Guard = "proofs"  # only a test turns it off, to show that no verdict depends on it

    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._settings = Settings()
        self._workers: dict[Toolchain, Workers] = {}
        self._building = anyio.Lock()
        self._imported: dict[Path, Imported] = {}
        self._known: LRUCache[object, _Known] = LRUCache(REMEMBERED_TASKS)

    async def toolchain(self, task: Task) -> str:
        return f"Lean {(await self._settings.toolchain(task)).version}"

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        subject = await self._subject(task, task.text, limits)
        if subject.setting.unbuilt:
            return _baseline(subject, Report(crash=subject.setting.unbuilt), subject.setting.unbuilt)
        return await self._examine(subject, _full_names(subject, task.required))

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=False)

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=True)

    async def aclose(self) -> None:
        for workers in self._workers.values():
            await workers.aclose()

    async def _check(self, task: Task, candidate: str, limits: Limits, *, plain: bool) -> Check:
        if len(candidate) > MAX_CHARACTERS:
            return verdict.refused(f"is longer than the limit of {MAX_CHARACTERS:,} characters")
        candidate = _as_lean_reads(candidate)
        subject = await self._subject(task, task.text or candidate, limits)
        if subject.setting.unbuilt:
            raise RefoldError(f"{task.id}: {subject.setting.unbuilt}")
        required, guard = _full_names(subject, task.required), self.guard
        if not subject.text:
            # A file of the user's own is trusted as a task is.
            guard = "off" if task.path or guard == "off" else "types"
        elif not required and (only := lone_placeholder(subject.text)):
            required = (unquoted(only),)
        elif not required:
            baseline = await self._examine(subject, ())
            required = tuple(map(unquoted, baseline.required))
            if baseline.check.stage == Stage.UNCHECKED and not required:
                raise RefoldError(f"{task.id}: {baseline.unrepairable}")
            if baseline.elsewhere and not required:
                return Check(
                    "failed",
                    Stage.CONTEXT,
                    ("the task's errors lie outside every proof",),
                    baseline.elsewhere,
                )

        async def was_proved() -> bool:
            return len((await self._examine(subject, required)).failing) < len(required)

        check = await subject.check(required, candidate, guard, was_proved, exact=plain)
        if not plain or check.verdict != "solved":
            return check
        found = await new_errors(subject.setting, subject.text, candidate, limits, self._slots)
        return verdict.unfinished(found) or verdict.broken_by(check, found.elsewhere) or check

    async def _examine(self, subject: Subject, required: tuple[str, ...]) -> Baseline:
        context = (digest(subject.text), subject.setting, subject.limits, subject.imported)
        known = self._known.setdefault((*context, required), _Known())
        async with known.lock:
            if not known.baseline:
                report = await (subject.survey(required) if required else survey_of_all(subject))
                cause = report.bad_imports and subject.about_imports(report.bad_imports)
                baseline = _baseline(subject, report, cause, is_audit=not required)
                if baseline.check.stage == Stage.UNCHECKED and not baseline.required:
                    return baseline  # it may go better next time
                known.baseline = baseline
                found = tuple(map(unquoted, baseline.required))
                self._known.setdefault((*context, found), _Known(baseline=baseline))
        return known.baseline

    async def _subject(self, task: Task, text: str, limits: Limits) -> Subject:
        if len(task.text) > MAX_CHARACTERS:
            raise RefoldError(f"{task.id}: longer than the limit of {MAX_CHARACTERS:,} characters. Split it.")
        imported = await self._imported_in(Path(task.project)) if task.project else None
        header = read_header(text)
        setting = await self._settings.of(task, header)
        workers = await self._workers_of(setting.toolchain)
        return Subject(
            task.id, task.text and _as_lean_reads(task.text), header, setting, limits, workers, imported
        )

    async def _imported_in(self, root: Path) -> Imported:
        if root not in self._imported or self._imported[root].has_changed():
            self._imported[root] = Imported(root)
            self._settings.forget(root)
            for workers in list(self._workers.values()):
                await workers.forget(root)
        return self._imported[root]

    async def _workers_of(self, toolchain: Toolchain) -> Workers:
        if toolchain not in self._workers:
            async with self._building:
                if toolchain not in self._workers:
                    self._workers[toolchain] = Workers(await tested_worker(toolchain), self._slots)
        return self._workers[toolchain]


def _full_names(subject: Subject, names: Iterable[str]) -> tuple[str, ...]:
    """A namespace may be left out where that is unambiguous. Lean has the last word on every name."""
    declared = [unquoted(command.name) for command in outline(subject.text) if command.name] if names else []
    found = []
    for name in map(unquoted, names):
        meant = [full for full in declared if full == name] or [
            each for each in declared if each.endswith(f".{name}")
        ]
        if meant[1:] and len(set(meant)) == 1:
            raise RefoldError(f"{subject.name}: `{name}` is declared twice. Rename one of them.")
        if len(set(meant)) > 1:
            raise RefoldError(f"{subject.name}: `{name}` could be {' or '.join(meant)}. Give the full name.")
        found.append(meant[0] if meant else name)
    return tuple(dict.fromkeys(found))


def _baseline(subject: Subject, report: Report, cause: str = "", *, is_audit: bool = False) -> Baseline:
    """Where nothing is required and nothing fails, the file verifies, and `reasons` says what it assumes."""
    spelt = {unquoted(command.name): command.name for command in outline(subject.text) if "«" in command.name}
    required, failing, holes = (
        tuple(spelt.get(name, name) for name in names)
        for names in (report.required, report.failing, report.holes)
    )
    check = verdict.fault_in(report)
    if check is None:
        check = verdict.decided(
            replace(report, elsewhere=()), replace(report, objections=()) if is_audit else report
        )
        check = replace(check, reasons=report.objections)
    elif check.stage == Stage.UNCHECKED and not required:
        cause = cause or f"Lean does not get through the file: {check.reasons[0]}"
    elsewhere = verdict.diagnostics(report.elsewhere)
    return Baseline(required, check, failing, cause or report.unrepairable, elsewhere, holes)


def _as_lean_reads(text: str) -> str:
    """Lines and columns stay as they are."""
    return (
        text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip(" \n").encode(errors="replace").decode()
        + "\n"
    )
