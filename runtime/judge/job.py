"""A judge run: starting one, and the job that each of its executions does."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from refold.analysis.judging.decisions import Certificate, decide_one
from refold.analysis.judging.evidence import pipeline_of, versions_of
from refold.analysis.judging.judgment import Judgment, applied_certificate, as_event, recorded_judgment
from refold.events.errors import RefoldError
from refold.events.judging import BUILT_IN, CertificateApplied, JudgeSettings, ProblemDecided, ProblemListed
from refold.events.log import Entry, Log
from refold.events.reader import Reader, Run, open_reader
from refold.events.runs import Caps, ModelOptions, Outcome, RunResumed, RunStarted
from refold.projections.judging import ProblemState, fold_problems, observe_one
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.judge import prompts
from refold.runtime.judge.claims import ClaimChecker, audit_task
from refold.runtime.judge.ordering import in_drawn_order
from refold.runtime.judge.problem_judge import Context, Decider, ProblemJudge
from refold.runtime.judge.problems import Problem
from refold.runtime.judge.proof_episodes import ProofEpisodes
from refold.runtime.judge.settings import settled
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Execution, Facilities
from refold.runtime.runs.history import History, recorded_replies


async def judge(
    problems: Sequence[Problem],
    log: Path,
    settings: JudgeSettings = JudgeSettings(),
    *,
    certificate: Certificate | None = None,
    fallback: bool = False,
    name: str = "",
    caps: Caps = Caps(),
    model_options: Mapping[str, ModelOptions] | None = None,
    facilities: Facilities = Facilities(),
) -> tuple[Judgment, Outcome]:
    """Record a judge run. A certificate for other models or settings is refused before any call is made."""
    settings = settled(settings, problems)
    problems = problems if settings.model else in_drawn_order(problems)
    options = dict(model_options or {})
    if certificate:
        settings = replace(settings, stop_early=settings.stop_early or certificate.stops_early)
        certificate.require_same(pipeline_of(settings, options))

    async def work(execution: Execution) -> None:
        if certificate:  # which Lean it is, is known only now
            certificate.require_same({"versions": versions_of([execution.run.started])})
            await execution.log.append(None, CertificateApplied(msgspec.to_builtins(certificate), fallback))
        await _work(execution)

    if unused := options.keys() - set(_models(settings)):
        raise RefoldError(f"there are options for {min(unused)!r}, which is not one of the models.")
    started = RunStarted(
        "judge", jobs.VERSION, msgspec.to_builtins(settings), name, caps=caps, model_options=options
    )
    outcome = await jobs.begin(
        log, started, _needs(settings), lambda writer: _listed(writer, problems, settings), facilities, work
    )
    with open_reader(log) as reader:
        return recorded_judgment(reader, outcome.run, fallback=fallback), outcome


def _listed(log: Log, problems: Sequence[Problem], settings: JudgeSettings) -> Iterator[Entry]:
    for problem in problems:
        given = () if settings.model else problem.samples[: settings.samples]
        stored = {sample: log.store(sample) for sample in set(given)}
        samples = tuple(stored[sample] for sample in given)
        yield problem.id, ProblemListed(log.store(problem.problem), problem.answer, problem.subject, samples)


def _models(settings: JudgeSettings) -> list[str]:
    named = (settings.model, settings.formalizer, settings.prover)
    return list(dict.fromkeys(name for name in named if name and name != BUILT_IN))


def _most_calls(settings: JudgeSettings) -> int:
    """For one problem. A model's draft of a statement may take a second call, to repair it.

    A prover may try both to prove it and to refute it.
    """
    sampling = settings.samples if settings.model else 0
    proving = 2 * settings.prover_calls if settings.prover else 0
    per_class = proving if settings.formalizer == BUILT_IN else settings.statements * (2 + proving)
    return sampling + settings.classes * per_class + 2 * (settings.formalizer != BUILT_IN)


def _needs(settings: JudgeSettings) -> jobs.Needs:
    versions = {"judge prompts": prompts.VERSION} | (REPAIR_VERSIONS if settings.prover else {})
    if settings.formalizer != BUILT_IN and settings.per_answer is False:
        versions["answer-blind prompts"] = prompts.BLIND_VERSION
    return jobs.Needs(_models(settings), [audit_task(settings)], versions)


def _context(
    execution: Execution, claims: ClaimChecker, waiting: Mapping[str, ProblemState], reader: Reader
) -> Context:
    run = execution.run
    settings = run.settings(JudgeSettings)
    texts = reader.texts(
        {text for each in waiting.values() for text in (each.listed.text, *each.listed.samples)}
    )
    # A prover's replies are recorded under its episode's name, not its problem's.
    past = (
        History.read(reader, run.id)
        if settings.prover
        else History(replies=recorded_replies(reader, run.id, waiting))
    )
    prover = ProofEpisodes(execution, settings, claims, past) if settings.prover else None
    return Context(execution, settings, claims, prover, texts, past.replies, _decider(reader, run.id))


def _decider(reader: Reader, run: str) -> Decider | None:
    """For a run that has a certificate. It no longer holds if the run was resumed with other tools."""
    certificate, fallback = applied_certificate(reader, run)
    if certificate is None:
        return None
    versions = versions_of(at.event for at in reader.events(run, RunStarted, RunResumed))
    holding = certificate if certificate.pipeline.get("versions") == versions else None

    def decide(name: str, state: ProblemState) -> ProblemDecided:
        return as_event(decide_one(observe_one(name, state, certificate.refold), holding, fallback))

    return decide


async def _work(execution: Execution) -> None:
    run, read = execution.run, execution.log.log.read
    settings = run.settings(JudgeSettings)
    states = await read(lambda reader: fold_problems(reader, run.id))
    waiting = {name: state for name, state in states.items() if not state.judged}
    execution.progress.begin(run.id, "problems", len(states), len(states) - len(waiting))
    claims = ClaimChecker(execution.checker, settings)
    await claims.require_working()
    context = await read(lambda reader: _context(execution, claims, waiting, reader))

    async def judge_one(name: str) -> None:
        await ProblemJudge(context, name, waiting[name]).run()
        execution.progress.advance(solved=any(draft.proof for draft in waiting[name].drafts.values()))

    await execution.each(waiting, judge_one, execution.lanes(_models(settings)), _most_calls(settings))


def _needs_of_run(_: Reader, run: Run) -> jobs.Needs:
    return _needs(run.settings(JudgeSettings))


JOB = jobs.Job(_needs_of_run, _work)
