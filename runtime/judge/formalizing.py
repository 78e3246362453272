"""Three ways from a problem's answers to statements: built in, answer-blind, and one for each answer."""

from collections.abc import Awaitable, Callable, Mapping

from refold.events.base import Event
from refold.events.concurrency import side_by_side
from refold.events.judging import BUILT_IN, JudgeSettings
from refold.projections.judging import ProblemState
from refold.runtime.episodes.prompts.messages import fenced
from refold.runtime.judge.answer_terms import Value, is_writable, value_in
from refold.runtime.judge.builtin import translate
from refold.runtime.judge.claims import ClaimChecker, Typed
from refold.runtime.judge.probes import Rival, is_circular, is_unrelated, rivals
from refold.runtime.judge.prompts import prompt
from refold.runtime.judge.statement_judge import Place, Prover, StatementJudge
from refold.runtime.judge.statements import Claim, readings_of
from refold.runtime.judge.templates import NO_HOLE, Template, template_in

Ask = Callable[[str, str, str, str], Awaitable[str]]  # model, purpose, system prompt, request


class Formalizer:
    """States, settles and probes some answers to one problem. They are given by class, the heaviest first."""

    def __init__(
        self,
        problem: str,
        answers: Mapping[int, str],
        state: ProblemState,
        settings: JudgeSettings,
        claims: ClaimChecker,
        prover: Prover | None,
        ask: Ask,
        record: Callable[[Event], None],
    ) -> None:
        self._problem = problem
        self._answers = answers
        self._state = state
        self._settings = settings
        self._claims = claims
        self._prover = prover
        self._ask = ask
        self._record = record

    async def run(self) -> None:
        if self._settings.formalizer == BUILT_IN:
            await self._by_translation()
        elif self._settings.per_answer is False:
            await self._blind()
        else:
            await side_by_side(self._per_answer, list(self._answers))

    async def _by_translation(self) -> None:
        translation = translate(self._problem) if self._answers else None

        async def judge_class(index: int) -> None:
            if translation and (statements := translation.statements(self._answers[index])):
                claim, rival = map(Claim, statements)
                if (await self._judge((index, 1)).type_check([claim])).status == "typechecked":
                    await self._settle((index, 1), claim, [Rival((rival,))])

        await side_by_side(judge_class, list(self._answers) if translation else ())

    async def _blind(self) -> None:
        """One statement serves every answer that can be written as a term. The others get their own."""
        values = {
            index: value
            for index, answer in self._answers.items()
            if (value := value_in(answer, self._problem, mathlib=self._settings.mathlib)) is not None
        }
        stated = await self._state_with_a_hole() if values else Typed(Claim(""), "unformalized")
        template = template_in(stated.claim) if stated.status == "typechecked" else None
        if template and not is_writable(template.kind):
            values = {}

        async def judge_class(index: int) -> None:
            if index not in values:
                await self._per_answer(index)
            elif template:
                await self._fill((index, 1), template, values[index], stated.claim)
            else:
                await self._judge((index, 1)).type_check(stated, template=stated.claim.statement)

        await side_by_side(judge_class, list(self._answers))
        proved = {index: draft for index in values if (draft := self._state.drafts[index, 1]).proof}
        for index in proved:
            for other in sorted(proved.keys() - {index})[:1]:
                self._judge((index, 1)).flag("rival", Claim(proved[other].checks[0].statement))

    async def _state_with_a_hole(self) -> Typed:
        async def read(purpose: str, request: str) -> Typed:
            stated = await self._claims.read(await self._readings(purpose, "blind", request))
            lacks_hole = stated.status == "typechecked" and not template_in(stated.claim)
            return Typed(stated.claim, "illtyped", NO_HOLE) if lacks_hole else stated

        request = prompt("problem", problem=self._problem)
        stated = await read("blind statement", request)
        return await read("blind repair", _repair(request, stated)) if stated.status == "illtyped" else stated

    async def _fill(self, place: Place, template: Template, value: Value, stated: Claim) -> None:
        """An answer of the wrong type is not shown to the model: it would only write a statement to suit."""
        claim = template.filled(value)
        misfit = Typed(stated, "illtyped", f"The answer is not of the statement's type, `{template.kind}`.")
        typed = await self._judge(place).type_check([claim] if claim else misfit, template=stated.statement)
        if typed.status == "typechecked":
            await self._settle(place, typed.claim, template.rivals(value))
            self._read_for_laziness(place, typed.claim, template.rest)

    async def _per_answer(self, index: int) -> None:
        """Drafts follow one another, since one sound proof makes the rest a waste."""
        answer, tried = self._answers[index], set()
        request = prompt("statement", problem=self._problem, answer=answer)
        for number in range(1, self._settings.statements + 1):
            judge = self._judge(place := (index, number))
            typed = await judge.type_check(await self._readings(f"draft {place}", "formalizer", request))
            if typed.status == "illtyped":
                readings = await self._readings(f"repair {place}", "formalizer", _repair(request, typed))
                typed = await judge.type_check(readings, repaired=True)
            if typed.status == "typechecked" and typed.claim not in tried:
                tried.add(typed.claim)
                await self._settle(place, typed.claim, rivals(typed.claim, answer, self._problem))
                self._read_for_laziness(place, typed.claim, typed.claim)
            draft = self._state.drafts[place]
            if draft.proof and not draft.flagged:
                return

    async def _readings(self, purpose: str, instructions: str, request: str) -> list[Claim]:
        system = prompt(instructions, library=prompt("mathlib" if self._settings.mathlib else "core"))
        return readings_of(await self._ask(self._settings.formalizer, purpose, system, request))

    def _judge(self, place: Place) -> StatementJudge:
        return StatementJudge(self._claims, self._settings, place, self._state.drafts[place], self._record)

    async def _settle(self, place: Place, claim: Claim, others: list[Rival]) -> None:
        judge = self._judge(place)
        await judge.settle(claim, self._prover, is_favourite=place[0] == next(iter(self._answers)))
        await judge.probe(claim, others)

    def _read_for_laziness(self, place: Place, claim: Claim, as_written: Claim) -> None:
        if self._state.drafts[place].proof:
            if is_circular(claim, self._problem):
                self._judge(place).flag("circular", claim)
            if is_unrelated(as_written, self._problem):
                self._judge(place).flag("unrelated", claim)


def _repair(request: str, failed: Typed) -> str:
    return prompt(
        "repair", request=request, statement=fenced(failed.claim.shown, "lean"), reason=failed.detail
    )
