"""Repair episodes on a statement that no tactic of the list proves or refutes."""

from contextlib import suppress

from msgspec.structs import replace

from refold.events.judging import JudgeSettings, ProofTried
from refold.events.repair import RepairSettings
from refold.projections.rules import CONTROLLERS
from refold.runtime.episodes.factory import Episodes
from refold.runtime.interruption import NeverFits
from refold.runtime.judge.claims import ClaimChecker
from refold.runtime.judge.settings import sampling_for
from refold.runtime.judge.statement_judge import Place
from refold.runtime.judge.statements import Claim
from refold.runtime.runs.admission import record_baseline
from refold.runtime.runs.execution import Execution
from refold.runtime.runs.history import History


class ProofEpisodes:
    def __init__(
        self, execution: Execution, settings: JudgeSettings, claims: ClaimChecker, past: History
    ) -> None:
        assert settings.prover
        self._log = execution.log
        self._claims = claims
        self._started = past.states
        repair = RepairSettings(
            (settings.prover,),
            (CONTROLLERS["branchcredit"],),
            calls=settings.prover_calls,
            stop="solved",
            help=bool(settings.prover_help),
            sampling=sampling_for(settings.prover, settings, execution.run.started.model_options),
            limits=claims.limits,
        )
        self._episodes = Episodes(execution, repair, past)

    async def settle(self, problem: str, place: Place, claim: Claim, negated: bool) -> ProofTried:
        """An episode on the claim, or on its negation. Its name is also that of its task."""
        name = f"{problem}#{place[0]}.{place[1]}{'.not' * negated}"
        failed = ProofTried(*place, "", "failed", 0.0, 0.0, repair_episode=name, negated=negated)
        if not (examined := await self._claims.as_task(claim.negated() if negated else claim)):
            return failed
        task, baseline = replace(examined[0], id=name, family=problem), examined[1]
        if name not in self._started:
            record_baseline(self._log, task, baseline)
        candidates, result = self._episodes.candidates(task, baseline.check), None
        with suppress(NeverFits):  # the statement stays unproved, which only lowers coverage
            result = (await self._episodes.run(name, candidates)).result
        if result is None:
            return failed
        # Timed once more by itself: within the episode it may have waited for a worker.
        file = candidates.attempt(result).text(task)
        check, seconds = await self._claims.check(file, task)
        found = replace(failed, proof=file, seconds=seconds, elapsed=seconds, axioms=check.axioms)
        return (
            replace(found, refuted=check.verdict == "solved")
            if negated
            else replace(found, verdict=check.verdict)
        )
