"""Dafny's verifier: it finds what a task needs, and takes one of the pool's slots for each check."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio

from refold.events.checks import Check, Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.dafny.audit import Audit
from refold.runtime.verifiers.dafny.backends import backend_for
from refold.runtime.verifiers.dafny.baseline import (
    MAX_CHARACTERS,
    asked_for,
    examine,
    named_members,
    names,
    read_task,
)
from refold.runtime.verifiers.dafny.decision import Decision
from refold.runtime.verifiers.dafny.probe import require_sound_reports
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.session import Session, remembered_reports
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.dafny.verdicts import refusal
from refold.runtime.verifiers.dafny.workspace import MissingFile, Workspace, includes, open_workspace
from refold.runtime.verifiers.stopwatch import restart_stopwatch


class DafnyVerifier:
    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._starting = anyio.Lock()
        self._runners: dict[Path | None, Runner] = {}  # by the solver that a project names
        self._remembered = remembered_reports()

    async def toolchain(self, task: Task) -> str:
        try:
            solver = open_workspace(task).options.solver
        except MissingFile:  # `examine` will say so
            solver = None
        return (await self._runner(solver)).backend.toolchain.name

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        program = read_task(task)
        named = asked_for(task, program)
        try:
            workspace = open_workspace(task)
        except MissingFile as error:
            return Baseline(names(named), refusal([str(error)]), unrepairable=str(error))
        async with self._session(workspace, program, limits) as session:
            if why := _unsupported(session, program):
                return Baseline(names(named), refusal([why]), unrepairable=why)
            return await examine(session, program, named)

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=False)

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=True)

    async def aclose(self) -> None:
        for runner in self._runners.values():
            await runner.aclose()

    async def _check(self, task: Task, candidate: str, limits: Limits, *, plain: bool) -> Check:
        if len(candidate) > MAX_CHARACTERS:
            return refusal([f"the candidate is longer than the limit of {MAX_CHARACTERS:,} characters"])
        is_audit = not task.text
        if is_audit and task.path is None and includes(candidate, Path()):
            return refusal(["it has an `include`, and no path from which to follow it"])
        original = read(candidate) if is_audit else read_task(task)
        workspace = open_workspace(task, original.source.text)
        async with self._session(workspace, original, limits) as session:
            if why := _unsupported(session, original):
                return refusal([why])
            whole = replace(session, whole_project=plain and workspace.project is not None)
            if is_audit:
                return await _audit(whole, task, original, plain=plain)
            required = asked_for(task, original)
            if not required:
                baseline = await examine(session, original, [])
                if baseline.unrepairable and not baseline.required:
                    return refusal([f"the task itself cannot be checked: {baseline.unrepairable}"])
                required = [original.callables[name] for name in baseline.required]
            return await Decision(whole, original, required, read(candidate)).check(plain=plain)

    @asynccontextmanager
    async def _session(self, workspace: Workspace, task: Program, limits: Limits) -> AsyncIterator[Session]:
        runner = await self._runner(workspace.options.solver)
        async with self._slots:
            restart_stopwatch()
            yield Session(runner, self._remembered, workspace, limits, task.callables.__contains__)

    async def _runner(self, solver: Path | None) -> Runner:
        async with self._starting:
            if solver not in self._runners:
                self._runners[solver] = await self.open_runner(solver)
        return self._runners[solver]

    async def open_runner(self, solver: Path | None) -> Runner:
        runner = Runner(backend_for(await find_toolchain(solver)), int(self._slots.total_tokens))
        await require_sound_reports(runner)
        return runner


async def _audit(session: Session, task: Task, program: Program, *, plain: bool) -> Check:
    try:
        required = named_members(task, program)
    except RefoldError as error:  # the code lacks it
        return refusal([str(error).removeprefix(f"{task.path or task.id}: ")])
    return await Audit(session, program, required).check(plain=plain)


def _unsupported(session: Session, program: Program) -> str:
    if program.source.directive is not None:
        return "preprocessor directives such as `#if` are not supported"
    return session.backend.unsupported(session.workspace, program)
