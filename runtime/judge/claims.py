"""Lean's part of a judge run: whether a statement is well typed, and whether a proof proves it."""

from collections.abc import Sequence

import anyio
from msgspec.structs import replace

from refold.events.base import digest
from refold.events.checks import Check, Task
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings
from refold.runtime.judge.statements import NAME, lean_file
from refold.runtime.verifiers.base import Baseline, Checker
from refold.runtime.verifiers.stopwatch import stopwatch


def claim_task(statement: str, settings: JudgeSettings) -> Task:
    return _task(lean_file(statement, "sorry", mathlib=settings.mathlib), settings)


def _task(file: str, settings: JudgeSettings) -> Task:
    return Task(f"claim-{digest(file)[:12]}", NAME, "lean", file, (NAME,), settings.project)


def _first(tactics: Sequence[str]) -> str:
    return "first " + " ".join(f"| (({tactic}); done)" for tactic in tactics)


class ClaimChecker:
    def __init__(self, checker: Checker, settings: JudgeSettings) -> None:
        self._checker = checker
        self._settings = settings
        # One tactic may take half of a statement's time, so that it cannot starve the others.
        self.limits = replace(settings.limits, seconds=settings.limits.seconds / 2)
        self.any_tactic = _first(settings.tactics)
        self._turns = anyio.CapacityLimiter(checker.capacity)  # so that no attempt is charged for queueing

    def file(self, statement: str, tactic: str) -> str:
        return lean_file(statement, tactic, mathlib=self._settings.mathlib)

    async def require_working(self) -> None:
        """Find a broken project or a misspelt tactic before any call is paid for."""
        if trouble := (await self.examine(": True")).unrepairable:
            raise RefoldError(f"Lean cannot check statements: {trouble}")
        tactics = self._settings.tactics
        check, _ = await self.check(": True", self.file(": True", _first(("trivial", *tactics))))
        if check.verdict != "solved":
            cause = [*(each.message for each in check.diagnostics), *check.reasons, check.verdict][0]
            raise RefoldError(f"Lean does not accept the tactics {', '.join(tactics)}: {cause}")

    async def examine(self, statement: str) -> Baseline:
        async with self._turns:
            return await self._checker.examine(claim_task(statement, self._settings), self.limits)

    async def verifies(self, file: str) -> bool:
        """For a probe, whose parts are all screened already. It takes one pass, where `check` takes two."""
        async with self._turns:
            baseline = await self._checker.examine(_task(file, self._settings), self.limits)
        return baseline.check.verdict == "solved"

    async def check(self, statement: str, file: str) -> tuple[Check, float]:
        """An audited verdict on a whole file, and the seconds that it took."""
        async with self._turns:
            with stopwatch() as watch:
                check = await self._checker.check(claim_task(statement, self._settings), file, self.limits)
                return check, watch.seconds
