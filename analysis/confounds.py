"""What, besides the rule, could explain a difference between two sets of episodes."""

import msgspec

from refold.events.reader import Reader, Run
from refold.events.repair import Controller, RepairSettings, TaskAdmitted
from refold.projections.rules import CONTROLLERS
from refold.projections.scope import controllers_of

_AXES = ("models", "controllers", "seeds", "independent")  # pairing takes care of these


def between_controllers(run_a: Run, a: str, run_b: Run, b: str) -> list[str]:
    first, second = _known(run_a, a), _known(run_b, b)
    if first is None or second is None:
        return ["ways that the imported file may not record"]
    if first.sampling != second.sampling:
        return ["feedback and the prompt, since one draws from a single prompt"]
    if first.sequential != second.sequential:
        return ["branch width, choice of parent and timing of feedback, since one is sequential"]
    return []


def between_runs(reader: Reader, a: Run, b: Run) -> list[str]:
    if a.id == b.id or "import" in (a.started.job, b.started.job):
        return []
    ours, theirs = _conditions(a), _conditions(b)
    found = [
        f"{key} ({ours[key]} against {theirs[key]})"
        for key in ours
        if key in theirs and key not in _AXES and ours[key] != theirs[key]
    ]
    texts = {at.event.task: at.event.text for at in reader.events(a.id, TaskAdmitted)}
    admitted = (at.event for at in reader.events(b.id, TaskAdmitted))
    if changed := [each.task for each in admitted if texts.get(each.task, each.text) != each.text]:
        found.append(f"the text of {len(changed)} of the tasks, such as {changed[0]}")
    return found


def _conditions(run: Run) -> dict[str, object]:
    """With today's defaults for the settings that an older run did not record."""
    settings: dict[str, object] = msgspec.to_builtins(run.settings(RepairSettings))
    return settings | run.started.toolchains


def _known(run: Run, name: str) -> Controller | None:
    return controllers_of(run)[name] or CONTROLLERS.get(name.lower())
