"""Running, resuming, forking and learning from experiments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from refold.analysis.splits import HELD_OUT_SHARE
from refold.arguments import LOG, Place, Settings
from refold.events.checks import Task
from refold.events.runs import Caps, ModelOptions, Outcome
from refold.projections.fork_points import POINTS
from refold.projections.selective import AUTHORITY_TARGET
from refold.runtime.experiments.estimate import Estimate, most_cost
from refold.runtime.experiments.file import design_additions, stated_experiment
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.experiments.toml_files import conformed
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Facilities

if TYPE_CHECKING:  # forking and learning load numpy, which a run does without
    from refold.analysis.fork_outcomes import Forks
    from refold.analysis.value_fitting import Learned

Tasks = Task | Place | Sequence[Task | Place]


async def run(
    tasks: Tasks, *, log: Place = LOG, facilities: Facilities = Facilities(), **settings: Unpack[Settings]
) -> Outcome:
    """Run tasks, task files or an experiment file. `Outcome.complete` is false if the run stopped early."""
    return await run_experiment(stated_experiment(_sources(tasks), settings), Path(log), facilities)


def estimate(tasks: Tasks, **settings: Unpack[Settings]) -> Estimate:
    """The most that `run` could cost. No log, verifier or model is touched."""
    return most_cost(stated_experiment(_sources(tasks), settings))


async def resume(
    *,
    log: Place = LOG,
    run: str | None = None,
    seeds: int | Sequence[int] = (),
    models: str | Sequence[str] = (),
    controllers: str | Sequence[str] = (),
    tasks: Tasks = (),
    project: Place | None = None,
    dafny_options: str | Sequence[str] = (),
    options: Mapping[str, ModelOptions | Mapping[str, object]] | None = None,
    caps: Caps = Caps(),
    accept_changes: bool = False,
    facilities: Facilities = Facilities(),
) -> Outcome:
    """Go on with a run, after adding any seeds, models, controllers and tasks that are given.

    Register the run's own models, verifiers and scores again first.
    """
    axes = {"seeds": seeds, "models": models, "controllers": controllers, "options": options}
    additions = design_additions(_sources(tasks), axes | {"project": project, "dafny_options": dafny_options})
    return await jobs.resume(
        Path(log),
        run,
        caps=conformed(caps, Caps, "the caps"),
        facilities=facilities,
        accept_changes=accept_changes,
        widen=additions.plan,
    )


async def fork(
    rule: str = "promoted",
    *,
    log: Place = LOG,
    run: str | None = None,
    controller: str | None = None,
    define: Mapping[str, str] | None = None,
    points: int = POINTS,
    seed: int = 0,
    control: bool = False,
    caps: Caps = Caps(),
    facilities: Facilities = Facilities(),
) -> Forks:
    """Force a rule's choice at some points of a run, and regenerate what follows."""
    from refold.runtime.experiments import forking

    return await forking.fork(
        Path(log),
        rule,
        run=run,
        controller=controller,
        define=define,
        points=points,
        seed=seed,
        control=control,
        caps=conformed(caps, Caps, "the caps"),
        facilities=facilities,
    )


async def learn(
    *,
    log: Place = LOG,
    run: str | None = None,
    controllers: Sequence[str] = (),
    authority: float = AUTHORITY_TARGET,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    out: Place | None = None,
) -> Learned:
    """Fit and record the value that the selective controller uses. `out` gets the held-out tasks."""
    from refold.runtime.experiments import learning

    return await learning.learn(
        Path(log),
        run=run,
        controllers=controllers,
        authority=authority,
        held_out=held_out,
        seed=seed,
        out=Path(out) if out else None,
    )


def _sources(tasks: Tasks) -> list[Path | Task]:
    given = [tasks] if isinstance(tasks, Task | str | PathLike) else tasks
    return [
        Path(each) if isinstance(each, str | PathLike) else conformed(each, Task, f"task {number}")
        for number, each in enumerate(given, 1)
    ]
