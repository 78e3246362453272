"""An experiment as a user states it: in a TOML file, in options, or in keyword arguments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from refold.events.base import Record
from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.events.repair import FIELDS, Bandit, RepairSettings, Weights
from refold.events.runs import Caps, ModelOptions, Positive, Sampling, Template
from refold.runtime.experiments.starting import Experiment, parse_controller
from refold.runtime.experiments.toml_files import conformed, lower_keys, read_toml, with_templates
from refold.runtime.experiments.widening import Additions
from refold.runtime.tasks.reading import read_tasks

_DEFAULT = RepairSettings((), ())
_LISTS = ("tasks", "models", "controllers", "seeds", "scores", "dafny_options")


class ExperimentFile(Record, frozen=True, forbid_unknown_fields=True):
    """The keys of an experiment file."""

    tasks: tuple[str, ...] = ()
    project: str | None = None
    dafny_options: tuple[str, ...] = ()
    name: str = ""
    models: tuple[str, ...] = ("tactics",)
    controllers: tuple[str, ...] = ("branchcredit",)
    seeds: tuple[Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)], ...] = _DEFAULT.seeds
    calls: Positive = _DEFAULT.calls
    width: Positive = _DEFAULT.width
    stop: Literal["budget", "solved"] = _DEFAULT.stop
    independent: bool = _DEFAULT.independent
    context_chars: Positive = _DEFAULT.context_chars
    excerpt_chars: Annotated[int, msgspec.Meta(ge=0)] = _DEFAULT.excerpt_chars
    template: Template | None = None
    help: bool = _DEFAULT.help
    scores: tuple[str, ...] = ()
    weights: Weights = Weights()
    bandit: Bandit = Bandit()
    sampling: Sampling = Sampling()
    limits: Limits = Limits()
    caps: Caps = Caps()
    options: dict[str, ModelOptions] = {}


def stated_experiment(sources: Sequence[Path | Task], given: Mapping[str, Any]) -> Experiment:
    """An experiment from tasks, task files or one experiment file. Whatever is `given` overrides the file."""
    paths = [source for source in sources if isinstance(source, Path)]
    given = with_templates(_tidy(given), Path(), "the template")
    stated: dict[str, Any] = {"tasks": [str(path) for path in paths]}
    if files := [path for path in paths if path.suffix.lower() == ".toml"]:
        if len(sources) > 1:
            raise RefoldError(f"{files[0]}: an experiment file names its own tasks. Give it alone.")
        stated = _read_file(files[0], given.get("models"))
    file = _convert(_overlay(stated, given), "the options")
    tasks = _tasks(file, sources)
    fields = (*FIELDS, *file.scores)
    shared = {key: getattr(file, key) for key in RepairSettings.__struct_fields__ if hasattr(file, key)}
    shared["controllers"] = tuple(parse_controller(text, fields) for text in file.controllers)
    return Experiment(tasks, RepairSettings(**shared), file.name, file.caps, file.options, fields)


def design_additions(sources: Sequence[Path | Task], given: Mapping[str, Any]) -> Additions:
    """What to add to a run. `given` has those keys of an experiment file that can grow."""
    paths = [str(source) for source in sources if isinstance(source, Path)]
    stated = {"tasks": paths, "models": [], "controllers": [], "seeds": []}
    file = _convert(stated | with_templates(_tidy(given), Path(), "the template"), "the options")
    return Additions(file.seeds, file.models, file.controllers, _tasks(file, sources), file.options)


def _tasks(file: ExperimentFile, sources: Sequence[Path | Task]) -> list[Task]:
    tasks = [source for source in sources if isinstance(source, Task)]
    if file.tasks:
        tasks += read_tasks(list(map(Path, file.tasks)), Path(file.project) if file.project else None)
    return [task.with_dafny_options(file.dafny_options) for task in tasks]


def read_model_options(path: Path) -> dict[str, ModelOptions]:
    """From a file that has an experiment file's `options` tables, and nothing else."""
    stated = _read_toml(path)
    if stated.keys() != {"options"}:
        raise RefoldError(f'{path}: it must hold tables such as [options."openai/my-model"], and no others.')
    return _convert(stated, str(path)).options


def _read_toml(path: Path) -> dict[str, Any]:
    return with_templates(_tidy(read_toml(path)), path.parent, str(path))


def _read_file(path: Path, models: Sequence[str] | None) -> dict[str, Any]:
    """`models` take the place of the file's own, whose options then go too."""
    stated = _read_toml(path)
    file = _convert(stated, str(path))
    if not file.tasks:
        raise RefoldError(f'{path}: it names no tasks. Add a line such as tasks = ["tasks.jsonl"].')
    stated["tasks"] = [str(path.parent / Path(task).expanduser()) for task in file.tasks]
    if file.project:
        stated["project"] = str(path.parent / Path(file.project).expanduser())
    if models:
        replaced, options = set(file.models).difference(models), stated.get("options", {})
        stated["options"] = {name: each for name, each in options.items() if name not in replaced}
    return stated


def _tidy(stated: Mapping[str, Any]) -> dict[str, Any]:
    """Keys in any letter case, one value where a list belongs, and None for what is not given."""
    tidy = lower_keys(stated)
    for key in _LISTS:
        if isinstance(tidy.get(key), str | int):
            tidy[key] = [tidy[key]]
    if isinstance(tidy.get("stop"), str):
        tidy["stop"] = tidy["stop"].strip().lower()
    return tidy


def _overlay(under: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(under.get(key), dict)
        merged[key] = _overlay(under[key], value) if both else value
    return merged


def _convert(stated: Mapping[str, Any], place: str) -> ExperimentFile:
    file = conformed(stated, ExperimentFile, place)
    # JSON has no NaN or infinity, so a setting that held one would not be the one recorded.
    recorded = conformed(msgspec.json.decode(msgspec.json.encode(file)), ExperimentFile, place)
    if recorded != file:
        raise RefoldError(f"{place}: a number is not finite. Leave out what should have no limit.")
    return file
