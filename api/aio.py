"""All that acts, as coroutines. Cancelling one is safe: calls in flight are recorded first."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from msgspec.structs import replace

from refold.analysis.forks import Forks
from refold.analysis.judging.faithfulness import Faithfulness
from refold.analysis.judging.judgment import Judgment
from refold.analysis.splits import HELD_OUT_SHARE
from refold.analysis.value import AUTHORITY_TARGET, Learned
from refold.events.checks import Check, Limits, Task
from refold.events.judging import JudgeSettings
from refold.events.runs import Caps, ModelOptions
from refold.runtime import forking, jobs, learning
from refold.runtime.checking import check_candidates
from refold.runtime.design import conformed, design_experiment
from refold.runtime.experiment import run_experiment
from refold.runtime.importing import run as importing
from refold.runtime.installation import set_up as setup
from refold.runtime.judge import job as judging
from refold.runtime.judge import labelling
from refold.runtime.judge.problems import Problem, read_problems
from refold.runtime.judge.storing import read_certificate
from refold.runtime.repair.repairing import repair_files
from refold.runtime.repair.results import Repair
from refold.runtime.sitting import Facilities, Outcome
from refold.runtime.tasks import mining
from refold.runtime.tasks.sources import file_task
from refold.runtime.verifiers.pool import open_pool

__all__ = [
    "check",
    "fork",
    "import_file",
    "judge",
    "label",
    "learn",
    "mine",
    "repair",
    "resume",
    "run",
    "setup",
]

Place = str | PathLike[str]
LOG = "refold.duckdb"


class Settings(TypedDict, total=False):
    """The keys of an experiment file."""

    name: str
    project: Place
    models: str | Sequence[str]
    controllers: str | Sequence[str]
    seeds: int | Sequence[int]
    calls: int
    width: int
    stop: Literal["budget", "solved"]
    independent: bool
    context_chars: int
    scores: str | Sequence[str]
    weights: Mapping[str, float]
    bandit: Mapping[str, float]
    sampling: Mapping[str, float]
    limits: Limits | Mapping[str, float]
    caps: Caps | Mapping[str, float]
    options: Mapping[str, Mapping[str, object]]


def _paths(given: Place | Sequence[Place]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


async def check(
    task: Task | Place,
    *candidates: str,
    require: Sequence[str] = (),
    limits: Limits = Limits(),
    workers: int | None = None,
) -> list[Check]:
    """Check the texts of whole candidate files against a task, or against the file at a path."""
    subject = conformed(task, Task, "the task") if isinstance(task, Task) else file_task(Path(task))
    texts = conformed(candidates, list[str], "the candidates")
    required = (require,) if isinstance(require, str) else tuple(require)
    async with open_pool(workers) as pool:
        return await check_candidates(
            replace(subject, required=required or subject.required), texts, pool, limits
        )


async def mine(
    paths: Place | Sequence[Place],
    *,
    limit: int | None = None,
    limits: Limits = Limits(),
    workers: int | None = None,
) -> list[Task]:
    """Make tasks from files that verify."""
    async with open_pool(workers) as pool:
        return await mining.mine(_paths(paths), pool, limit, limits)


async def repair(
    paths: Place | Sequence[Place],
    *,
    write: bool = False,
    log: Place = LOG,
    facilities: Facilities = Facilities(),
    **settings: Unpack[Settings],
) -> Repair:
    """Repair the proofs that fail, with one model, controller and seed. The result holds the diff."""
    return await repair_files(_paths(paths), Path(log), settings, write=write, facilities=facilities)


async def run(
    tasks: Task | Place | Sequence[Task | Place],
    *,
    log: Place = LOG,
    facilities: Facilities = Facilities(),
    **settings: Unpack[Settings],
) -> Outcome:
    """Run tasks, task files or an experiment file. `Outcome.complete` is false if the run stopped early."""
    given = [tasks] if isinstance(tasks, Task | str | PathLike) else tasks
    sources = [
        Path(each) if isinstance(each, str | PathLike) else conformed(each, Task, f"task {number}")
        for number, each in enumerate(given, 1)
    ]
    return await run_experiment(design_experiment(sources, settings), Path(log), facilities)


async def resume(
    *,
    log: Place = LOG,
    run: str | None = None,
    caps: Caps = Caps(),
    accept_changes: bool = False,
    facilities: Facilities = Facilities(),
) -> Outcome:
    """Go on with a run. Register its own models, verifiers and scores again first."""
    caps = conformed(caps, Caps, "the caps")
    return await jobs.resume(Path(log), run, caps=caps, facilities=facilities, accept_changes=accept_changes)


async def import_file(source: Place, *, log: Place = LOG, name: str = "") -> importing.Imported:
    """Record another system's pools or outcomes as a run."""
    return await importing.import_file(Path(source), Path(log), name=name)


async def fork(
    rule: str = "promoted",
    *,
    log: Place = LOG,
    run: str | None = None,
    controller: str | None = None,
    points: int = forking.POINTS,
    seed: int = 0,
    control: bool = False,
    caps: Caps = Caps(),
    facilities: Facilities = Facilities(),
) -> Forks:
    """Force a rule's choice at some points of a run, and regenerate what follows."""
    forks, _ = await forking.fork(
        Path(log),
        rule,
        run=run,
        controller=controller,
        points=points,
        seed=seed,
        control=control,
        caps=conformed(caps, Caps, "the caps"),
        facilities=facilities,
    )
    return forks


async def learn(
    *,
    log: Place = LOG,
    run: str | None = None,
    authority: float = AUTHORITY_TARGET,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
) -> Learned:
    """Fit and record the value that the selective controller uses."""
    return await learning.learn(Path(log), run=run, authority=authority, held_out=held_out, seed=seed)


async def judge(
    problems: Place | Sequence[Problem],
    settings: JudgeSettings = JudgeSettings(),
    *,
    certificate: Place | None = None,
    fallback: bool = False,
    log: Place = LOG,
    caps: Caps = Caps(),
    options: Mapping[str, ModelOptions] | None = None,
    facilities: Facilities = Facilities(),
) -> tuple[Judgment, Outcome]:
    """Judge problems with Lean. Answers are accepted only under a stored certificate."""
    if isinstance(problems, str | PathLike):
        given = read_problems(Path(problems))
    else:
        given = conformed(problems, list[Problem], "the problems")
    return await judging.judge(
        given,
        Path(log),
        settings,
        certificate=read_certificate(Path(certificate)) if certificate else None,
        fallback=fallback,
        caps=conformed(caps, Caps, "the caps"),
        model_options=conformed(options or {}, dict[str, ModelOptions], "the options"),
        facilities=facilities,
    )


async def label(
    labels: Place | None = None,
    *,
    out: Place | None = None,
    size: int = labelling.SAMPLE_SIZE,
    seed: int = 0,
    log: Place = LOG,
    run: str | None = None,
) -> Faithfulness:
    """Write a sample of a judge run's proofs to `out`, or record the `labels` of one that is filled in."""
    filled, blank = (Path(each) if each else None for each in (labels, out))
    return await labelling.label(Path(log), filled, out=blank, size=size, seed=seed, run=run)
