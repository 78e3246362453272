"""An experiment: tasks by models by seeds by controllers, checked before it starts and then run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.events.repair import FIELDS, Controller, RepairSettings
from refold.events.runs import Caps, ModelOptions, Outcome, RunStarted
from refold.projections.rules import CONTROLLERS, parse_rule
from refold.projections.selective import SELECTIVE
from refold.runtime.episodes.asking import Asking
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.episodes.scores import own_fields
from refold.runtime.experiments import matrix
from refold.runtime.runs import admission, jobs
from refold.runtime.runs.execution import Facilities

SAMPLING = Controller("sampling", "v,i,-j", sampling=True)
_BUILT_IN = CONTROLLERS | {each.name: each for each in (SELECTIVE, SAMPLING)}


class Experiment(Record, frozen=True):
    tasks: Sequence[Task]
    settings: RepairSettings
    name: str = ""
    caps: Caps = Caps()
    model_options: Mapping[str, ModelOptions] = {}
    fields: tuple[str, ...] = FIELDS  # and any score of the user's own


def parse_controller(text: str, fields: Sequence[str] = FIELDS) -> Controller:
    """A built-in controller's name, a rule, or `NAME=RULE`."""
    if known := _BUILT_IN.get(text.strip().lower()):
        return known
    name, _, spelled = text.rpartition("=")
    rule = parse_rule(spelled, fields)
    if not rule.gated:
        raise RefoldError(
            f"rule {spelled!r} does not start with v,i, so it could prefer a cheat or an unverified file. "
            "Put v,i first, or try it with `refold replay`."
        )
    if name.strip().lower() in _BUILT_IN:
        raise RefoldError(f"{name!r} is a built-in controller. Give the rule {spelled!r} another name.")
    return Controller(name.strip() or str(rule), str(rule))


def start_of(experiment: Experiment) -> RunStarted:
    """The event that would start this experiment, if nothing is wrong with it."""
    settings = experiment.settings
    controllers = [controller.name for controller in settings.controllers]
    for axis, values in (("model", settings.models), ("seed", settings.seeds), ("controller", controllers)):
        if not values:
            raise RefoldError(f"an experiment needs at least one {axis}.")
        if repeated := [value for value, count in Counter(values).items() if count > 1]:
            raise RefoldError(f"the {axis} {repeated[0]!r} is given twice.")
    if unused := experiment.model_options.keys() - set(settings.models):
        raise RefoldError(f"there are options for {min(unused)!r}, which is not one of the models.")
    for model in settings.models:
        Asking(settings, model, experiment.model_options.get(model, ModelOptions()))  # which may refuse
    own_fields(experiment.fields)
    admission.validate(experiment.tasks)
    return RunStarted(
        "repair",
        jobs.VERSION,
        msgspec.to_builtins(settings),
        experiment.name,
        experiment.fields,
        caps=experiment.caps,
        model_options=dict(experiment.model_options),
    )


async def run_experiment(experiment: Experiment, log: Path, facilities: Facilities = Facilities()) -> Outcome:
    if SELECTIVE in experiment.settings.controllers:
        from refold.runtime.experiments.learning import with_learned_value

        with open_reader(log) if log.exists() else nullcontext() as reader:
            settings = with_learned_value(experiment.settings, experiment.tasks, reader)
        experiment = replace(experiment, settings=settings)
    return await jobs.begin(
        log,
        start_of(experiment),
        jobs.Needs(experiment.settings.models, experiment.tasks, REPAIR_VERSIONS),
        lambda writer: admission.list_tasks(writer, experiment.tasks),
        facilities,
        partial(matrix.work_through, admission.Roster(experiment.tasks)),
    )
