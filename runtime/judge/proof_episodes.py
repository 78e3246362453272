"""A repair episode on a statement that no tactic of the list proves."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from refold.events.judging import JudgeSettings, ProofTried
from refold.events.reader import Reader
from refold.events.repair import EpisodeStarted, RepairSettings
from refold.projections.episode import EpisodeState
from refold.projections.rules import CONTROLLERS
from refold.runtime.episodes.candidates import Candidates
from refold.runtime.episodes.loop import Arm, Episode
from refold.runtime.episodes.proposals import Proposals
from refold.runtime.interruption import NeverFits
from refold.runtime.judge.claims import ClaimChecker, claim_task
from refold.runtime.judge.statement_judge import Place
from refold.runtime.models.base import Reply
from refold.runtime.runs import history
from refold.runtime.runs.admission import record_baseline
from refold.runtime.runs.execution import Execution

CONTROLLER = CONTROLLERS["branchcredit"]


class ProofEpisodes:
    def __init__(
        self,
        execution: Execution,
        settings: JudgeSettings,
        claims: ClaimChecker,
        replies: Mapping[str, Reply],
        reader: Reader,
    ) -> None:
        assert settings.prover
        self._execution = execution
        self._settings = settings
        self._claims = claims
        self._replies = replies
        self._model = settings.prover
        self._repair = RepairSettings(
            (settings.prover,),
            (CONTROLLER,),
            calls=settings.prover_calls,
            stop="solved",
            sampling=settings.sampling,
            limits=claims.limits,
        )
        run = execution.run.id
        started = history.started_episodes(reader, run)
        self._states = history.episode_states(reader, run, started)
        self._finished = history.finished_episodes(reader, run)
        self._checks = history.recorded_checks(reader, run, started)

    async def prove(self, problem: str, place: Place, statement: str) -> ProofTried:
        name = f"{problem}#{place[0]}.{place[1]}"  # of the episode, and of its task
        task = replace(claim_task(statement, self._settings), id=name, family=problem)
        baseline = await self._claims.examine(statement)
        log, model = self._execution.log, self._model
        started = EpisodeStarted(name, problem, model, self._repair.seeds[0], CONTROLLER.name)
        if name not in self._states:
            record_baseline(log, task, baseline)
            log.post(name, started)
        state = self._states.get(name, EpisodeState())
        candidates = Candidates(task, baseline.check, self._checks.get(name, ()))
        if name not in self._finished:
            proposals = Proposals(self._execution, self._repair, candidates, model, self._replies)
            with suppress(NeverFits):  # the statement stays unproved, which only lowers coverage
                state = await Episode(name, started, Arm(CONTROLLER), proposals).run(state)
        if state.result is None:
            return ProofTried(*place, "", "failed", 0.0, 0.0, repair_episode=name)
        # Timed once more by itself: within the episode it may have waited for a worker.
        file = candidates.attempt(state.result).text(task)
        check, seconds = await self._claims.check(statement, file)
        return ProofTried(*place, file, check.verdict, seconds, seconds, False, check.axioms, name)
