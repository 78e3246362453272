"""Observations with the pipeline that made them, which is what a certificate is about."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict, replace

from refold.events.base import Event, Record
from refold.events.errors import RefoldError
from refold.events.judging import BUILT_IN, JudgeSettings
from refold.events.reader import Reader, Run
from refold.events.runs import ModelOptions, RunResumed, RunStarted
from refold.projections.coverage import Observation
from refold.projections.judging import ProblemState, Refold, fold_problems, observe, stops_alike

Pipeline = dict[str, Any]
Uncounted = Literal["repeated", "finished early"]

_OWN_SAMPLING = "each model's own sampling"


class Evidence(Record, frozen=True):
    source: str  # a run's id, or a file's name
    observations: list[Observation]
    pipeline: Pipeline = {}  # empty for a file, which does not say how it was made
    refold: Refold = Refold()
    unfinished: int = 0  # problems of the run that are not judged yet
    uncounted: dict[str, Uncounted] = {}  # labelled problems that would bias a certificate, by id
    unstopped: list[Observation] = []  # with all their samples, if a re-fold stopped them early
    stops_alike: bool = True  # a run that stopped early would have had the same results from Lean

    def pipeline_for(self, *, uses_lean: bool) -> Pipeline:
        """A re-fold that stops early stands for a run that does, if the two would have seen the same."""
        stands_for = self.refold.stop_early and (self.stops_alike or not uses_lean)
        return self.pipeline | {"stop_early": True} if stands_for else self.pipeline

    @property
    def samples_per_problem(self) -> float | None:
        return mean_samples(self.observations)


def mean_samples(observations: Sequence[Observation]) -> float | None:
    """None if it is not known."""
    total = sum(each.sample_count for each in observations)
    return total / len(observations) if total else None


def judge_run(reader: Reader, run: str | None) -> tuple[Run, dict[str, ProblemState]]:
    found = reader.run(run, {"judge"})
    if found.started.job != "judge":
        raise RefoldError(f"{reader.path}: run {found.id} is a {found.started.job} run, not a judge run.")
    return found, fold_problems(reader, found.id)


def run_evidence(reader: Reader, run: str | None = None, refold: Refold = Refold()) -> Evidence:
    """What a judge run observed, by default the latest."""
    return evidence_of(reader, *judge_run(reader, run), refold)


def evidence_of(reader: Reader, found: Run, states: Mapping[str, ProblemState], refold: Refold) -> Evidence:
    settings = found.settings(JudgeSettings)
    _check_refold(refold, settings, found.id)
    cuts_short = refold.stop_early and not settings.stop_early
    refold = replace(refold, stop_early=refold.stop_early or settings.stop_early)
    observations = observe(states.items(), refold)
    executions = (at.event for at in reader.events(found.id, RunStarted, RunResumed))
    pipeline = pipeline_of(settings, found.started.model_options) | {"versions": versions_of(executions)}
    unfinished = len(states) - len(observations)
    evidence = Evidence(found.id, observations, pipeline, refold, unfinished, _uncounted(states))
    if not cuts_short:
        return evidence
    return replace(
        evidence,
        unstopped=observe(states.items(), replace(refold, stop_early=False)),
        stops_alike=all(stops_alike(state, settings.classes) for state in states.values() if state.judged),
    )


def _uncounted(states: Mapping[str, ProblemState]) -> dict[str, Uncounted]:
    """A copy of a problem is no new evidence, and those that overtook an unfinished one are the easier."""
    uncounted: dict[str, Uncounted] = {}
    seen, overtaking = set(), False
    for name, state in states.items():
        if state.listed.gold is None:
            continue
        if not state.judged:
            overtaking = True
        elif overtaking:
            uncounted[name] = "finished early"
        elif state.listed.text in seen:
            uncounted[name] = "repeated"
        seen.add(state.listed.text)
    return uncounted


def pipeline_of(settings: JudgeSettings, options: Mapping[str, ModelOptions]) -> Pipeline:
    """The settings as they read back from JSON. Where the project lies on disk is none of them."""
    own = {model: each.sampling for model, each in options.items() if each.sampling}
    pipeline: Pipeline = msgspec.json.decode(msgspec.json.encode(asdict(settings) | {_OWN_SAMPLING: own}))
    del pipeline["project"]
    pipeline["per_answer"] = settings.formalizer != BUILT_IN and settings.per_answer is not False
    pipeline["prover_help"] = bool(settings.prover and settings.prover_help)
    return pipeline


def completed(pipeline: Pipeline) -> Pipeline:
    """A stored pipeline, with the defaults of the settings that have been added since."""
    if not pipeline:
        return pipeline
    others = {name: pipeline[name] for name in ("versions", _OWN_SAMPLING) if name in pipeline}
    settings = {name: value for name, value in pipeline.items() if name not in others}
    return pipeline_of(msgspec.convert(settings, JudgeSettings), {}) | others


def versions_of(executions: Iterable[Event]) -> list[str]:
    """Of refold, Lean and the prompts."""
    found = set()
    for execution in executions:
        if isinstance(execution, RunStarted | RunResumed):
            found |= {f"refold {execution.version}", *execution.toolchains.values()}
    return sorted(found)


def _check_refold(refold: Refold, settings: JudgeSettings, run: str) -> None:
    limits = {"samples": settings.samples, "classes": settings.classes, "seconds": settings.limits.seconds}
    for name, most in limits.items():
        wanted = getattr(refold, name)
        if wanted is not None and not 0 < wanted <= most:
            raise RefoldError(f"run {run} had {most:g} {name}, so ask for that or less, not {wanted:g}.")
