"""Which of a run's tasks get episodes. Every file is examined before any call is paid for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from refold.events.checks import Check, Limits, Task
from refold.events.errors import RefoldError
from refold.events.log import Entry, Log, RunLog
from refold.events.reader import Reader
from refold.events.repair import TaskAdmitted, TaskListed, TaskSetAside
from refold.runtime.notices import notices
from refold.runtime.runs.execution import Execution
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.languages import language

Given = TaskListed | TaskAdmitted

STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")
_CAUSES_SHOWN = 3


def given_tasks(reader: Reader, run: str) -> list[Given]:
    """The last that was recorded of each task, in the order given."""
    events = (at.event for at in reader.events(run, TaskListed, TaskAdmitted))
    return list({event.task: event for event in events if isinstance(event, Given)}.values())


def with_texts(reader: Reader, given: Collection[Given]) -> list[Task]:
    texts = reader.texts({each.text for each in given})
    return [
        Task(
            each.task,
            each.family,
            each.language,
            texts[each.text],
            each.required,
            each.project,
            each.path,
            each.options,
        )
        for each in given
    ]


class Roster:
    """A run's tasks in the order given, and what is known of each."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.baselines: dict[str, Check] = {}
        self.set_aside: set[str] = set()

    @classmethod
    def recorded(cls, reader: Reader, run: str) -> "Roster":
        given = given_tasks(reader, run)
        roster = cls(with_texts(reader, given))
        roster.baselines = {each.task: each.check for each in given if isinstance(each, TaskAdmitted)}
        roster.set_aside = {at.event.task for at in reader.events(run, TaskSetAside)}
        return roster

    def unexamined(self) -> list[Task]:
        return [
            task
            for name, task in self.tasks.items()
            if name not in self.baselines and name not in self.set_aside
        ]


def validate(tasks: Sequence[Task]) -> None:
    """Refuse, from the text alone, tasks that could never run."""
    if not tasks:
        raise RefoldError("there are no tasks to run.")
    seen: set[str] = set()
    for task in tasks:
        if task.id in seen:
            raise RefoldError(f"two tasks have the id {task.id!r}. Give each its own.")
        seen.add(task.id)
        syntax = language(task.language).syntax
        declared = (
            [declaration.name for declaration in syntax.declarations(task.text)] if task.required else []
        )
        for name in task.required:
            if declared and not any(full == name or full.endswith(f".{name}") for full in declared):
                raise RefoldError(f"task {task.id}: its file has no declaration named {name!r}.")


def list_tasks(log: Log, tasks: Sequence[Task]) -> Iterator[Entry]:
    for task in tasks:
        text = log.store(task.text)
        yield (
            None,
            TaskListed(
                task.id,
                task.family,
                task.language,
                text,
                task.required,
                task.project,
                task.path,
                task.options,
            ),
        )


async def admit(execution: Execution, roster: Roster, limits: Limits) -> None:
    """Examine the tasks that no execution has yet. It is an error if none is left to run."""

    async def examine(task: Task) -> None:
        baseline = await execution.checker.examine(task, limits)
        if record_baseline(execution.log, task, baseline):
            roster.tasks[task.id] = replace(task, required=baseline.required)
            roster.baselines[task.id] = baseline.check
        execution.progress.advance()

    if waiting := roster.unexamined():
        execution.progress.begin(
            execution.run.id, "tasks", len(roster.tasks), len(roster.tasks) - len(waiting)
        )
        await execution.each(waiting, examine, lanes=4 * execution.checker.capacity)
    set_aside = await execution.log.log.read(
        lambda reader: [at.event for at in reader.events(execution.run.id, TaskSetAside)]
    )
    if not roster.baselines and len(set_aside) == len(roster.tasks):
        raise RefoldError(_why_none_is_admitted(set_aside))
    for each in set_aside:
        if each.why == "verifies" and each.detail:
            notices.warning("task left out", task=each.task, reason=f"it verifies, but {each.detail}")


def _why_none_is_admitted(set_aside: Sequence[TaskSetAside]) -> str:
    causes: dict[str, list[str]] = defaultdict(list)
    for each in set_aside:
        verifies = f"it already verifies, but {each.detail}" if each.detail else "it already verifies"
        causes[verifies if each.why == "verifies" else each.detail].append(each.task)
    commonest = sorted(causes.items(), key=lambda cause: -len(cause[1]))[:_CAUSES_SHOWN]
    lines = [
        f"  {tasks[0]}{f' and {len(tasks) - 1} more' if len(tasks) > 1 else ''}: {cause}"
        for cause, tasks in commonest
    ]
    if len(causes) > _CAUSES_SHOWN:
        lines.append("  The `tasks` view of the log has the other causes.")
    return "\n".join(["no task could be admitted, so there is nothing to run.", *lines])


def _reliance(check: Check) -> str:
    """What a file that verifies rests on, beyond the standard axioms. Empty if nothing."""
    axioms = [axiom for axiom in check.axioms if axiom not in STANDARD_AXIOMS]
    return "; ".join(check.reasons) or (f"it rests on {', '.join(axioms)}" if axioms else "")


def record_baseline(log: RunLog, task: Task, baseline: Baseline) -> bool:
    """Admit a task or set it aside. True if it gets episodes."""
    if baseline.unrepairable:
        log.post(None, TaskSetAside(task.id, task.family, "statement", baseline.unrepairable))
        return False
    if baseline.check.verdict == "solved" and baseline.elsewhere and not task.required:
        error = baseline.elsewhere[0]
        detail = f"line {error.line}, outside every proof: {error.message}"
        log.post(None, TaskSetAside(task.id, task.family, "statement", detail))
        return False
    if baseline.check.verdict == "solved":
        log.post(None, TaskSetAside(task.id, task.family, "verifies", _reliance(baseline.check)))
        return False
    given = (task.id, task.family, task.language, log.store(task.text))
    log.post(
        None, TaskAdmitted(*given, baseline.required, baseline.check, task.project, task.path, task.options)
    )
    return True
