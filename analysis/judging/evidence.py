"""Observations with the pipeline that made them, which is what a certificate is about."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import msgspec

from refold.events.base import Event, Record
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings
from refold.events.reader import Reader, Run
from refold.events.runs import RunResumed, RunStarted
from refold.projections.coverage import Observation
from refold.projections.judging import ProblemState, Refold, fold_problems, observe

Pipeline = dict[str, Any]
Uncounted = Literal["repeated", "finished early"]


class Evidence(Record, frozen=True):
    source: str  # a run's id, or a file's name
    observations: list[Observation]
    pipeline: Pipeline = {}  # empty for a file, which does not say how it was made
    refold: Refold = Refold()
    unfinished: int = 0  # problems of the run that are not judged yet
    uncounted: dict[str, Uncounted] = {}  # labelled problems that would bias a certificate, by id


def judge_run(reader: Reader, run: str | None) -> tuple[Run, dict[str, ProblemState]]:
    found = reader.run(run, {"judge"})
    if found.started.job != "judge":
        raise RefoldError(f"{reader.path}: run {found.id} is a {found.started.job} run, not a judge run.")
    return found, fold_problems(reader, found.id)


def run_evidence(reader: Reader, run: str | None = None, refold: Refold = Refold()) -> Evidence:
    """What a judge run observed, by default the latest."""
    found, states = judge_run(reader, run)
    settings = found.settings(JudgeSettings)
    _check_refold(refold, settings, found.id)
    observations = observe(states.items(), refold)
    executions = (at.event for at in reader.events(found.id, RunStarted, RunResumed))
    pipeline = pipeline_of(settings) | {"versions": versions_of(executions)}
    unfinished = len(states) - len(observations)
    return Evidence(found.id, observations, pipeline, refold, unfinished, _uncounted(states))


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


def pipeline_of(settings: JudgeSettings) -> Pipeline:
    """The settings as they read back from JSON. Where the project lies on disk is none of them."""
    pipeline: Pipeline = msgspec.json.decode(msgspec.json.encode(settings))
    del pipeline["project"]
    return pipeline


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
            raise RefoldError(f"run {run} had {most:g} {name}, so it cannot be re-folded with {wanted:g}.")
