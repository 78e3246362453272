"""Recording a learned value, and handing it to a run of the selective controller."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from refold.analysis.splits import HELD_OUT_SHARE, learned_values
from refold.analysis.value_fitting import Learned, fit_value
from refold.events.checks import Task
from refold.events.database import require_log
from refold.events.errors import RefoldError
from refold.events.log import RunLog, open_log
from refold.events.reader import Reader
from refold.events.repair import RepairSettings
from refold.events.value import ValueLearned
from refold.projections.selective import AUTHORITY_TARGET, SELECTIVE
from refold.runtime.files.outputs import Output
from refold.runtime.runs.admission import given_tasks, with_texts
from refold.runtime.tasks.native import write_tasks


async def learn(
    log: Path,
    *,
    run: str | None = None,
    controllers: Sequence[str] = (),
    authority: float = AUTHORITY_TARGET,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    out: Path | None = None,
) -> Learned:
    """Fit a value on a run's development families and record it. `out` gets the held-out families' tasks."""
    require_log(log)
    output = Output(out, "a file of held-out tasks") if out else None
    # As the writer throughout, so that no other split can be recorded in between.
    async with open_log(log) as writer:
        learned = await writer.read(
            lambda reader: fit_value(
                reader, run=run, controllers=controllers, authority=authority, held_out=held_out, seed=seed
            )
        )
        if output:
            write_tasks(await writer.read(lambda reader: _held_out_tasks(reader, learned)), output)
        await RunLog(writer, learned.scope.run).append(
            None, ValueLearned(learned.model, learned.split.held_out)
        )
    return learned


def _held_out_tasks(reader: Reader, learned: Learned) -> list[Task]:
    given, untouched = given_tasks(reader, learned.scope.run), set(learned.split.held_out)
    return with_texts(reader, [each for each in given if each.family in untouched])


def with_learned_value(
    settings: RepairSettings, tasks: Sequence[Task], reader: Reader | None
) -> RepairSettings:
    """The settings, with the log's latest value copied into a selective controller that has none."""
    learned = learned_values(reader) if reader else []
    if not learned:
        raise RefoldError(
            "selective needs a learned value in the log. Run other controllers, then `refold learn`."
        )
    development = {family for each in learned for family in each.model.development}
    if touched := sorted(development.intersection(task.family for task in tasks)):
        raise RefoldError(
            f"selective learned from the development family {touched[0]!r}, so it cannot be tested on it. "
            "Use new families, or the held-out tasks from `refold learn --out FILE`."
        )
    selective = replace(SELECTIVE, value=learned[-1].model)
    return replace(
        settings, controllers=tuple(selective if each == SELECTIVE else each for each in settings.controllers)
    )
