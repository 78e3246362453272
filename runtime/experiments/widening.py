"""Adding seeds, models, controllers or tasks to a run. What it has paid for and checked stays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from refold.events.base import Record
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.events.repair import Controller, RepairSettings
from refold.events.runs import ModelOptions
from refold.runtime.experiments.starting import Experiment, parse_controller, start_of
from refold.runtime.runs.admission import given_tasks, with_texts
from refold.runtime.runs.jobs import Widening

T = TypeVar("T")


class Additions(Record, frozen=True):
    """Whatever the run already has is passed over, so the same command can be given twice."""

    seeds: Sequence[int] = ()
    models: Sequence[str] = ()
    controllers: Sequence[str] = ()
    tasks: Sequence[Task] = []
    options: Mapping[str, ModelOptions] = {}

    def plan(self, reader: Reader, run: Run) -> Widening | None:
        started = run.started
        if self == Additions():
            return None
        if started.job != "repair":
            raise RefoldError(
                f"run {run.id} ({started.job}) is not an experiment, so nothing can be added to it."
            )
        old, had = run.settings(RepairSettings), with_texts(reader, given_tasks(reader, run.id))
        tasks = self._new_tasks(run, had)
        settings = replace(
            old,
            seeds=_joined(old.seeds, self.seeds),
            models=_joined(old.models, self.models),
            controllers=(*old.controllers, *self._new_controllers(run, old.controllers)),
        )
        options = started.model_options | self._new_options(run, old.models)
        if (settings, options) == (old, started.model_options) and not tasks:
            return None
        if any(each.name == "selective" for each in settings.controllers):
            from refold.runtime.experiments.learning import with_learned_value

            settings = with_learned_value(settings, [*had, *tasks], reader)
        start_of(Experiment([*had, *tasks], settings, model_options=options, fields=started.fields))
        return Widening(msgspec.to_builtins(settings), options, tasks)

    def _new_tasks(self, run: Run, had: Sequence[Task]) -> list[Task]:
        texts = {task.id: task.text for task in had}
        for task in self.tasks:
            if texts.get(task.id, task.text) != task.text:
                raise RefoldError(
                    f"run {run.id} has another task with the id {task.id!r}. Give this one its own."
                )
        return [task for task in self.tasks if task.id not in texts]

    def _new_controllers(self, run: Run, had: Sequence[Controller]) -> list[Controller]:
        rules = {each.name: each.rule for each in had}
        names = (text for text in self.controllers if text not in rules)
        given = {parse_controller(text, run.started.fields): None for text in names}
        for each in given:
            if rules.get(each.name, each.rule) != each.rule:
                raise RefoldError(
                    f"run {run.id} has another rule named {each.name!r}. Give this one its own name."
                )
        return [each for each in given if each.name not in rules]

    def _new_options(self, run: Run, had: Sequence[str]) -> dict[str, ModelOptions]:
        """An address, a price or a pace may change, but not what a model that has been asked is asked."""
        for name, given in self.options.items():
            recorded = run.started.model_options.get(name, ModelOptions())
            if name in had and (given.sampling, given.template) != (recorded.sampling, recorded.template):
                raise RefoldError(
                    f"run {run.id} has asked {name} with another sampling or template. "
                    "Give the same ones, or start a new run."
                )
        return dict(self.options)


def _joined(old: Iterable[T], new: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*old, *new)))
