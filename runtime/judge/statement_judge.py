"""One statement, from its type check to the probes of its proof. No recorded step is taken again."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from refold.events.base import Event
from refold.events.checks import Check
from refold.events.judging import JudgeSettings, Probe, ProofProbed, ProofTried, StatementChecked
from refold.projections.judging import StatementState
from refold.runtime.judge.claims import ClaimChecker, Typed
from refold.runtime.judge.probes import Rival, has_hypotheses
from refold.runtime.judge.statements import Claim

Place = tuple[int, int]  # a class and a draft
Prover = Callable[[Place, Claim, bool], Awaitable[ProofTried]]  # True asks for a refutation


class StatementJudge:
    def __init__(
        self,
        claims: ClaimChecker,
        settings: JudgeSettings,
        place: Place,
        state: StatementState,
        record: Callable[[Event], None],
    ) -> None:
        """`record` logs an event and applies it to `state`."""
        self._claims = claims
        self._seconds = settings.limits.seconds
        self._place = place
        self._state = state
        self._record = record

    async def type_check(
        self, readings: Sequence[Claim] | Typed, *, repaired: bool = False, template: str = ""
    ) -> Typed:
        """A verdict that is already known may be given in place of the readings."""
        if len(self._state.checks) <= repaired:
            found = readings if isinstance(readings, Typed) else await self._claims.read(readings)
            statement, preamble = found.claim.statement, found.claim.preamble
            self._record(
                StatementChecked(
                    *self._place, repaired, statement, found.status, found.detail, preamble, template
                )
            )
        recorded = self._state.checks[repaired]
        return Typed(Claim(recorded.statement, recorded.preamble), recorded.status, recorded.detail)

    async def settle(self, claim: Claim, prover: Prover | None, *, is_favourite: bool) -> None:
        """Prove it or refute it. A prover starts with the likelier of the two, to save calls."""
        by_tactic = [each for each in self._state.attempts if not each.repair_episode]
        tactics = [*self._claims.tactics(claim), None]
        for tactic in tactics[len(by_tactic) :]:
            if self._is_settled() or self._elapsed() >= self._seconds:
                break
            await (self._try(claim, tactic) if tactic else self._try_to_refute(claim))
        for negated in (not is_favourite, is_favourite):
            was_asked = any(each.repair_episode and each.negated == negated for each in self._state.attempts)
            if prover and not (self._is_settled() or was_asked):
                self._record(await prover(self._place, claim, negated))

    def _is_settled(self) -> bool:
        return bool(self._state.proof) or self._state.refuted

    def _elapsed(self) -> float:
        return max((each.elapsed for each in self._state.attempts if not each.repair_episode), default=0.0)

    async def _try(self, claim: Claim, tactic: str) -> None:
        check, seconds = await self._claims.check(self._claims.file(claim, tactic))
        elapsed = round(self._elapsed() + seconds, 4)
        verdict = check.verdict if elapsed <= self._seconds else "timeout"
        refuted = tactic.split()[0] == "decide" and _evaluates_to_false(check)
        self._record(ProofTried(*self._place, tactic, verdict, seconds, elapsed, refuted, check.axioms))

    async def _try_to_refute(self, claim: Claim) -> None:
        tactic = self._claims.any_tactic(claim)
        check, seconds = await self._claims.check(self._claims.file(claim.contradicted(), tactic))
        elapsed = round(self._elapsed() + seconds, 4)
        refuted = check.verdict == "solved" and elapsed <= self._seconds
        self._record(ProofTried(*self._place, tactic, "failed", seconds, elapsed, refuted, negated=True))

    async def probe(self, claim: Claim, rivals: Sequence[Rival]) -> None:
        """Ask Lean whether a proved statement says anything about its answer."""
        if not (proof := self._state.proof):
            return
        if has_hypotheses(claim):
            await self._holds("vacuous", claim, partial(self._is_vacuous, claim))
        for rival in rivals:
            if await self._holds("rival", rival.claims[0], partial(self._proves_rival, claim, proof, rival)):
                break
        trivially = self._claims.file(claim, "with_reducible rfl")
        await self._holds("trivial", claim, partial(self._claims.verifies, trivially))

    def flag(self, probe: Probe, claim: Claim) -> None:
        """Record a finding that took no check."""
        if not any(each.probe == probe and each.holds for each in self._state.probes):
            self._record(ProofProbed(*self._place, probe, claim.statement, True))

    async def _proves_rival(self, claim: Claim, proof: ProofTried, rival: Rival) -> bool:
        for other in rival.claims:
            if rival.tactic or not proof.repair_episode:
                file = self._claims.file(other, rival.tactic or proof.proof)
            elif claim.declaration in proof.proof:
                file = proof.proof.replace(claim.declaration, other.declaration)
            else:  # the prover laid the statement out in its own way
                file = self._claims.file(other, self._claims.any_tactic(other))
            if not await self._claims.verifies(file):
                return False
        # A changed numeral may have spoilt the hypotheses: 6 * x = 25 implies anything. Where the answer
        # was put into a hole, the statement is true of that other answer all the same.
        if self._state.checks[-1].template or self._state.flagged or not has_hypotheses(claim):
            return True
        return not await self._is_vacuous(rival.claims[0])

    async def _is_vacuous(self, claim: Claim) -> bool:
        tactic = f"intros; exfalso; {self._claims.any_tactic(claim)}"
        return await self._claims.verifies(self._claims.file(claim, tactic))

    async def _holds(self, probe: Probe, claim: Claim, test: Callable[[], Awaitable[bool]]) -> bool:
        for recorded in self._state.probes:
            if (recorded.probe, recorded.statement) == (probe, claim.statement):
                return recorded.holds
        holds = await test()
        self._record(ProofProbed(*self._place, probe, claim.statement, holds))
        return holds


def _evaluates_to_false(check: Check) -> bool:
    messages = (each.message for each in check.diagnostics if each.severity == "error")
    return any(
        "proved that the proposition" in text and text.rstrip().endswith("is false") for text in messages
    )
