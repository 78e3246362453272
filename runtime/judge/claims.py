"""Lean's part of a judge run: which reading of a statement is well typed, and whether a proof proves it.

A statement is a model's text, so each file is checked with no task: Lean's guard then sees all of it.
"""

from collections.abc import Sequence

import anyio
from msgspec.structs import replace

from refold.events.base import Record, digest
from refold.events.checks import Check, Stage, Task
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings, Typing
from refold.runtime.judge.statements import NAME, Claim
from refold.runtime.verifiers.base import Baseline, Checker
from refold.runtime.verifiers.stopwatch import stopwatch

MOST_DETAIL = 4000  # characters

_UNFOLDING = ("grind", "simp_all", "simp", "norm_num")  # tactics that take a list of definitions


class Typed(Record, frozen=True):
    claim: Claim
    status: Typing
    detail: str = ""


def audit_task(settings: JudgeSettings) -> Task:
    return Task(NAME, NAME, "lean", "", (NAME,), settings.project)


def _first(tactics: Sequence[str]) -> str:
    return "first " + " ".join(f"| (({tactic}); done)" for tactic in tactics)


def _cause(check: Check) -> str:
    errors = [each.message for each in check.diagnostics if each.severity == "error"]
    reasons = [each for each in check.reasons if "placeholder" not in each] or check.reasons
    return "\n".join(errors or reasons or [check.verdict])[:MOST_DETAIL]


class ClaimChecker:
    def __init__(self, checker: Checker, settings: JudgeSettings) -> None:
        self._checker = checker
        self._settings = settings
        self._audit = audit_task(settings)
        # One tactic may take half of a statement's time, so that it cannot starve the others.
        self.limits = replace(settings.limits, seconds=settings.limits.seconds / 2)
        self._turns = anyio.CapacityLimiter(checker.capacity)  # so that no attempt is charged for queueing

    def file(self, claim: Claim, tactic: str) -> str:
        return claim.file(tactic, mathlib=self._settings.mathlib)

    def tactics(self, claim: Claim) -> list[str]:
        """The run's list, told to unfold the statement's own definitions."""
        names = ", ".join(claim.definitions)
        return [
            f"{each} [{names}]" if names and each in _UNFOLDING else each for each in self._settings.tactics
        ]

    def any_tactic(self, claim: Claim) -> str:
        return _first(self.tactics(claim))

    async def require_working(self) -> None:
        """Find a broken project or a misspelt tactic before any call is paid for."""
        true, tactics = Claim(": True"), self._settings.tactics
        check, _ = await self.check(self.file(true, _first(("trivial", *tactics))))
        if check.verdict == "solved":
            return
        if (typed := await self.read([true])).status != "typechecked":
            raise RefoldError(f"Lean cannot check statements: {typed.detail}")
        raise RefoldError(f"Lean does not accept the tactics {', '.join(tactics)}: {_cause(check)}")

    async def read(self, readings: Sequence[Claim]) -> Typed:
        """The first reading that Lean parses, and whether it is well typed and passes the guard."""
        first = None
        for claim in readings:
            if objection := claim.objection():
                first = first or Typed(claim, "illtyped", objection)
                continue
            check, _ = await self.check(self.file(claim, "sorry"))
            if check.only_placeholders and not check.errors:
                return Typed(claim, "typechecked")
            if check.stage != Stage.SYNTAX:
                return Typed(claim, "illtyped", _cause(check))
            first = first or Typed(claim, "illtyped", _cause(check))
        return first or Typed(Claim(""), "unformalized", "The reply holds no theorem.")

    async def as_task(self, claim: Claim) -> tuple[Task, Baseline] | None:
        """For a prover. A task's text is trusted, so there is none for a claim that the guard refuses."""
        if (await self.read([claim])).status != "typechecked":
            return None
        file = self.file(claim, "sorry")
        task = replace(self._audit, id=f"{NAME}-{digest(file)[:12]}", text=file)
        async with self._turns:
            baseline = await self._checker.examine(task, self.limits)
        return None if baseline.unrepairable else (task, baseline)

    async def verifies(self, file: str) -> bool:
        return (await self.check(file))[0].verdict == "solved"

    async def check(self, file: str, task: Task | None = None) -> tuple[Check, float]:
        """An audited verdict on a whole file, and the seconds that it took."""
        async with self._turns:
            with stopwatch() as watch:
                return await self._checker.check(task or self._audit, file, self.limits), watch.seconds
