"""The repair loop: pick strategies, request siblings from one incumbent, check them, commit one."""

from collections.abc import Sequence

import anyio
from msgspec.structs import replace

from refold.events.concurrency import side_by_side
from refold.events.repair import (
    FIELDS,
    Call,
    Candidate,
    Controller,
    EpisodeFinished,
    EpisodeInterrupted,
    EpisodeStarted,
    RoundCommitted,
    Strategy,
)
from refold.projections.bandit import pick_strategies
from refold.projections.episode import EpisodeState, apply
from refold.projections.fields import improves_on, may_become_parent, measure
from refold.projections.rules import parse_rule
from refold.projections.selective import select
from refold.runtime.episodes.candidates import Checked
from refold.runtime.episodes.proposals import Proposal, Proposals
from refold.runtime.episodes.scores import own_fields, score
from refold.runtime.interruption import Interrupted, NeverFits
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.runs.execution import STOPPED


class Arm:
    """A controller, made ready to run over a run's fields."""

    def __init__(self, controller: Controller, fields: Sequence[str] = FIELDS) -> None:
        self.sequential = controller.sequential
        self.sampling = controller.sampling
        self.rule = parse_rule(controller.rule, fields)
        self.value = controller.value
        self.own_fields = own_fields(fields)


class Episode:
    def __init__(self, name: str, started: EpisodeStarted, arm: Arm, proposals: Proposals) -> None:
        self._name = name
        self._started = started
        self._arm = arm
        self._proposals = proposals
        self._settings = proposals.settings
        self._candidates = proposals.candidates

    async def run(self, state: EpisodeState) -> EpisodeState:
        """Go on from `state`, the fold of the rounds recorded so far, to the episode's end."""
        log = self._proposals.execution.log
        try:
            while not self._is_over(state):
                await log.log.flush()  # no call is paid for until all that led to it is durable
                state = await self._round(state)
        except (Interrupted, anyio.get_cancelled_exc_class()) as cause:
            log.post(
                self._name, EpisodeInterrupted(str(cause) if isinstance(cause, Interrupted) else STOPPED)
            )
            raise
        await log.append(self._name, EpisodeFinished(state.result is not None, state.calls, state.result))
        return state

    async def _round(self, state: EpisodeState) -> EpisodeState:
        briefs = self._brief_siblings(state)
        siblings = await self._propose(state, briefs)
        if help := self._proposals.help:
            outcomes = await help.improve([each.outcome for each in siblings], briefs[0].tried, self._name)
            siblings = [replace(each, outcome=new) for each, new in zip(siblings, outcomes, strict=True)]
        return self._record(state, self._commit(state, briefs, siblings))

    def _is_over(self, state: EpisodeState) -> bool:
        stops_early = self._settings.stop == "solved" and state.result is not None
        return stops_early or state.calls >= self._settings.calls

    def _brief_siblings(self, state: EpisodeState) -> list[Brief]:
        settings, attempt, sequential = self._settings, self._candidates.attempt, self._arm.sequential
        width = 1 if sequential else min(settings.width, settings.calls - state.calls)
        strategies = pick_strategies(state, settings.bandit, width, restart=not sequential)
        tried = tuple(map(attempt, state.tried))
        return [
            self._brief(j, strategy, None if strategy == "restart" else state.incumbent, tried)
            for j, strategy in enumerate(strategies, state.calls + 1)
        ]

    def _brief(self, j: int, strategy: Strategy, parent: str | None, tried: tuple[Attempt, ...]) -> Brief:
        task, attempt, started = self._candidates.task, self._candidates.attempt, self._started
        condition = started.seed, started.replicate, j
        return Brief(
            task,
            strategy,
            attempt(parent),
            tried,
            *condition,
            draw=self._arm.sampling,
            baseline=attempt(None).check,
        )

    async def _propose(self, state: EpisodeState, briefs: list[Brief]) -> list[Proposal]:
        siblings = await side_by_side(lambda brief: self._proposals.get(brief, self._name), briefs)
        if not state.calls and all(sibling.outcome == "too_long" for sibling in siblings):
            raise NeverFits(self._started.model)
        return siblings

    def _record(self, state: EpisodeState, committed: RoundCommitted) -> EpisodeState:
        self._proposals.execution.log.post(self._name, committed)
        return apply(state, committed)

    def _commit(self, state: EpisodeState, briefs: list[Brief], siblings: list[Proposal]) -> RoundCommitted:
        pool: dict[str, Candidate] = {}
        calls = []
        for brief, sibling in zip(briefs, siblings, strict=True):
            outcome, tokens = sibling.outcome, (sibling.input_tokens, sibling.output_tokens)
            if isinstance(outcome, Checked) and outcome.id in pool:
                outcome = "duplicate"
            if isinstance(outcome, Checked):
                pool[outcome.id] = self._score(state, brief.j, outcome, sum(tokens))
            miss = None if isinstance(outcome, Checked) else outcome
            calls.append(Call(brief.j, brief.strategy, sibling.request, brief.parent.id, *tokens, miss))
        members = tuple(pool.values())
        if not members:
            return RoundCommitted(state.rounds + 1, members, None, tuple(calls), adopted=False)
        winner = self._arm.rule.choose(members)
        if self._arm.value:
            winner = select(self._arm.value, members, winner, self._settings.calls - calls[-1].j)
        return RoundCommitted(state.rounds + 1, members, winner.j, tuple(calls), self._adopts(state, winner))

    def _score(self, state: EpisodeState, j: int, checked: Checked, tokens: int) -> Candidate:
        # A restart is measured against the incumbent too, or siblings could not be compared.
        incumbent = self._candidates.attempt(state.incumbent).check
        seen = state.seen.get(checked.signature, 0)
        fields, terms = measure(checked.attempt.check, incumbent, seen, tokens, self._settings.weights)
        for field in self._arm.own_fields:
            fields[field] = score(field, self._candidates.task, checked.attempt)
        return Candidate(j, fields, checked.id, checked.signature, terms)

    def _adopts(self, state: EpisodeState, winner: Candidate) -> bool:
        incumbent = self._candidates.attempt(state.incumbent).check
        if not may_become_parent(self._candidates.attempt(winner.candidate).check, incumbent):
            return False
        if self._arm.sequential:
            return improves_on(self._arm.rule, winner, incumbent, is_task=state.incumbent is None)
        return True
