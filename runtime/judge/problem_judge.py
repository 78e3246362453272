"""One problem: sample answers, class them, and try to state and prove each of the heaviest classes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from refold.analysis.answers import classify, final_answer, is_correct
from refold.events.base import Event, Record, TextId, digest
from refold.events.concurrency import side_by_side
from refold.events.judging import (
    ClassLabel,
    JudgeSettings,
    ProblemDecided,
    ProblemJudged,
    SamplesClassed,
)
from refold.projections.judging import ProblemState, ranked
from refold.projections.stopping import samples_wanting
from refold.runtime.judge.claims import ClaimChecker
from refold.runtime.judge.formalizing import Formalizer
from refold.runtime.judge.prompts import prompt
from refold.runtime.judge.proof_episodes import ProofEpisodes
from refold.runtime.judge.settings import sampling_for
from refold.runtime.models.base import PromptTooLong, Reply, Request
from refold.runtime.models.replies.extraction import without_thoughts
from refold.runtime.runs.execution import Execution

Decider = Callable[[str, ProblemState], ProblemDecided]


class Context(Record, frozen=True):
    """What all the problems of one execution share."""

    execution: Execution
    settings: JudgeSettings
    claims: ClaimChecker
    prover: ProofEpisodes | None
    texts: Mapping[TextId, str]
    replies: Mapping[str, Reply]  # of earlier executions
    decide: Decider | None


def class_samples(samples: Sequence[str], gold: str | None) -> SamplesClassed:
    return _class_answers(_final_answers(samples), gold)


def _final_answers(samples: Sequence[str]) -> list[str | None]:
    found = {sample: final_answer(without_thoughts(sample)) for sample in set(samples)}
    return [found[sample] for sample in samples]


def _class_answers(answers: Sequence[str | None], gold: str | None) -> SamplesClassed:
    labels = classify(answers)
    places = {label: index for index, label in enumerate(sorted(set(labels), key=lambda label: label or ""))}
    classes = (
        ClassLabel(label, None if gold is None else label is not None and is_correct(label, gold))
        for label in places
    )
    return SamplesClassed(tuple(classes), tuple(places[label] for label in labels), tuple(answers))


class ProblemJudge:
    def __init__(self, context: Context, name: str, state: ProblemState) -> None:
        self._context = context
        self._settings = context.settings
        self._name = name
        self._state = state
        self._problem = context.texts[state.listed.text]
        self._prover = partial(context.prover.settle, name) if context.prover else None

    async def run(self) -> None:
        """Go on from what is recorded."""
        classed = self._state.classed
        if classed is None:
            self._record(classed := await self._sample())
        heaviest = ranked(classed)[: self._settings.classes]
        answers = {index: answer for index, _ in heaviest if (answer := classed.classes[index].answer)}
        await Formalizer(
            self._problem,
            answers,
            self._state,
            self._settings,
            self._context.claims,
            self._prover,
            self._ask,
            self._record,
        ).run()
        if self._context.decide:
            self._record(self._context.decide(self._name, self._state))
        self._record(ProblemJudged())

    def _record(self, event: Event) -> None:
        self._context.execution.log.post(self._name, event)
        self._state.apply(event)

    async def _sample(self) -> SamplesClassed:
        """Samples count in the order in which they were asked for, not that of their arrival."""
        settings, listed = self._settings, self._state.listed
        most = settings.samples if settings.model else len(listed.samples)
        classed, drawn = _class_answers([] if most else [None], listed.gold), 0
        while wanted := min(most - drawn, samples_wanting(classed) if settings.stop_early else most):
            samples = await self._draw(range(drawn, drawn := drawn + wanted))
            classed = _class_answers([*classed.answers, *_final_answers(samples)], listed.gold)
        return classed

    async def _draw(self, numbers: range) -> list[str]:
        model = self._settings.model
        if model is None:
            return [self._context.texts[self._state.listed.samples[number]] for number in numbers]
        return await side_by_side(
            lambda number: self._ask(model, f"sample {number}", prompt("solver"), self._problem), numbers
        )

    async def _ask(self, model: str, purpose: str, system: str, text: str) -> str:
        """The reply's text. One that was cut off or refused has none."""
        execution, key = self._context.execution, digest(self._name, model, purpose)
        if (reply := self._context.replies.get(key)) is None:
            await execution.log.log.flush()  # no call is paid for until all that led to it is durable
            try:
                sampling = sampling_for(model, self._settings, execution.run.started.model_options)
                request = Request(key, system, text, sampling)
                reply = await execution.gateway.ask(model, request, self._name)
            except PromptTooLong:
                return ""
        return reply.text if reply.stop == "end" else ""
