"""One statement, from its type check to the probes of its proof. No recorded step is taken again."""

from collections.abc import Awaitable, Callable, Sequence

from refold.events.base import Event
from refold.events.checks import Check
from refold.events.judging import JudgeSettings, Probe, ProofProbed, ProofTried, StatementChecked, Typing
from refold.projections.judging import StatementState
from refold.runtime.judge.claims import ClaimChecker
from refold.runtime.judge.statements import absurd, objection

Place = tuple[int, int]  # a class and a draft
Prover = Callable[[Place, str], Awaitable[ProofTried]]


class StatementJudge:
    def __init__(
        self,
        claims: ClaimChecker,
        settings: JudgeSettings,
        place: Place,
        draft: StatementState,
        record: Callable[[Event], None],
    ) -> None:
        """`record` logs an event and applies it to `draft`."""
        self._claims = claims
        self._settings = settings
        self._place = place
        self._draft = draft
        self._record = record

    async def type_check(self, statement: str, *, repaired: bool = False) -> StatementChecked:
        if len(self._draft.checks) <= repaired:
            self._record(StatementChecked(*self._place, repaired, statement, *await self._typing(statement)))
        return self._draft.checks[repaired]

    async def _typing(self, statement: str) -> tuple[Typing, str]:
        if not statement:
            return "unformalized", "The reply holds no theorem."
        fault = objection(statement) or (await self._claims.examine(statement)).unrepairable
        return "illtyped" if fault else "typechecked", fault

    async def prove(self, statement: str, rivals: Sequence[str], prover: Prover | None) -> None:
        draft = self._draft
        for tactic in self._settings.tactics[len(draft.attempts) :]:
            if self._is_settled() or self._elapsed() >= self._settings.limits.seconds:
                break
            await self._try(statement, tactic)
        if prover and not self._is_settled() and not any(each.repair_episode for each in draft.attempts):
            self._record(await prover(self._place, statement))
        if draft.proof:
            await self._probe(statement, rivals, draft.proof)

    def _is_settled(self) -> bool:
        return any(attempt.verdict == "solved" or attempt.refuted for attempt in self._draft.attempts)

    def _elapsed(self) -> float:
        return self._draft.attempts[-1].elapsed if self._draft.attempts else 0.0

    async def _try(self, statement: str, tactic: str) -> None:
        check, seconds = await self._claims.check(statement, self._claims.file(statement, tactic))
        elapsed = round(self._elapsed() + seconds, 4)
        verdict = check.verdict if elapsed <= self._settings.limits.seconds else "timeout"
        self._record(
            ProofTried(*self._place, tactic, verdict, seconds, elapsed, _refutes(check), check.axioms)
        )

    async def _probe(self, statement: str, rivals: Sequence[str], proof: ProofTried) -> None:
        claims = self._claims
        proved = proof.proof if proof.repair_episode else claims.file(statement, proof.proof)

        async def proves_rival(rival: str) -> bool:
            if not await claims.verifies(proved.replace(statement, rival)):
                return False
            # A changed numeral may have spoilt the hypotheses: 6 * x = 25 implies anything.
            return absurd(rival) == absurd(statement) or not await self._is_vacuous(rival)

        if absurd(statement):
            await self._holds("vacuous", statement, self._is_vacuous)
        for rival in rivals:
            if await self._holds("rival", rival, proves_rival):
                break
        await self._holds("trivial", statement, self._is_trivial)

    async def _is_vacuous(self, statement: str) -> bool:
        return await self._claims.verifies(
            self._claims.file(absurd(statement) or ": False", self._claims.any_tactic)
        )

    async def _is_trivial(self, statement: str) -> bool:
        return await self._claims.verifies(self._claims.file(statement, "with_reducible rfl"))

    async def _holds(self, probe: Probe, statement: str, test: Callable[[str], Awaitable[bool]]) -> bool:
        for recorded in self._draft.probes:
            if (recorded.probe, recorded.statement) == (probe, statement):
                return recorded.holds
        holds = await test(statement)
        self._record(ProofProbed(*self._place, probe, statement, holds))
        return holds


def _refutes(check: Check) -> bool:
    """When `decide` has evaluated the statement to false, no other tactic is worth its time."""
    messages = (each.message for each in check.diagnostics if each.severity == "error")
    return any(
        "proved that the proposition" in text and text.rstrip().endswith("is false") for text in messages
    )
