"""Which run, controllers and episodes an analysis covers. Only finished episodes ever count."""

from collections.abc import Callable, Sequence

from refold.events.base import Record
from refold.events.database import packaged_sql
from refold.events.errors import RefoldError
from refold.events.imports import ImportSettings
from refold.events.reader import Reader, Run
from refold.events.repair import Controller, RepairSettings
from refold.events.runs import WITH_CONTROLLERS


class Scope(Record, frozen=True):
    run: str
    controllers: tuple[str, ...]
    episodes: int
    interrupted: int  # these and the open ones are left out
    open: int

    def __str__(self) -> str:
        episodes = f"{self.episodes} finished episode{'s' * (self.episodes != 1)}"
        covered = f"Covers {episodes} of {', '.join(self.controllers)} in run {self.run}."
        if self.interrupted or self.open:
            return f"{covered} Left out: {self.interrupted} interrupted and {self.open} open."
        return covered


def query(name: str, **parts: object) -> str:
    """One of the queries in `sql/`, with its parts filled in."""
    return packaged_sql("refold.projections", f"sql/{name}.sql").format(**parts)


def pick_run(reader: Reader, wanted: str | None, what: str, fits: Callable[[Run], object]) -> Run:
    """The run that is named, or the latest that fits. A fork run is only ever picked by name."""
    if wanted is not None:
        run = reader.run(wanted)
        if run.started.job not in WITH_CONTROLLERS or not fits(run):
            raise RefoldError(f"{reader.path}: run {run.id} ({run.started.job}) has no {what}.")
        return run
    for run in reversed(reader.runs()):
        if run.started.job in WITH_CONTROLLERS and run.started.job != "fork" and fits(run):
            return run
    raise RefoldError(f"{reader.path}: no run has {what}. Make one with `refold run`.")


def controllers_of(run: Run) -> dict[str, Controller | None]:
    """A run's controllers by name. How an imported one works is unknown."""
    if run.started.job == "import":
        return dict.fromkeys(run.settings(ImportSettings).controllers)
    return {controller.name: controller for controller in run.settings(RepairSettings).controllers}


def find_controller(run: Run, name: str) -> str | None:
    """A controller's name as the run spells it."""
    known = controllers_of(run)
    return name if name in known else next((each for each in known if each.lower() == name.lower()), None)


def pick_controllers(run: Run, wanted: Sequence[str]) -> tuple[str, ...]:
    """Those that are named, or all."""
    picked = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if (found := find_controller(run, name)) is None:
            raise RefoldError(
                f"run {run.id} has no controller {name!r}. It has {', '.join(controllers_of(run))}."
            )
        picked.append(found)
    return tuple(dict.fromkeys(picked) or controllers_of(run))
