"""Running, resuming, forking and learning from experiments."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack

from refold.analysis.forks import Forks
from refold.analysis.splits import HELD_OUT_SHARE
from refold.analysis.value import AUTHORITY_TARGET, Learned
from refold.arguments import LOG, Place, Settings
from refold.events.checks import Task
from refold.events.runs import Caps
from refold.runtime.experiments import forking, learning
from refold.runtime.experiments.file import conformed, design_experiment
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.runs import jobs
from refold.runtime.runs.execution import Facilities, Outcome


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
