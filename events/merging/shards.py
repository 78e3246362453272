"""Which runs of some logs are copies of each other, and which are shards of one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from refold.events.base import Event
from refold.events.database import packaged_sql
from refold.events.judging import ProblemListed
from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeStarted, TaskListed
from refold.events.runs import Caps, RunEnded, RunResumed, RunStarted

# The jobs that can be split, each with the event that lists a unit of its work.
_UNITS: dict[str, type[Event]] = {"repair": TaskListed, "import": EpisodeStarted, "judge": ProblemListed}
_AXES = ("models", "seeds")  # with the tasks, what shards of an experiment may divide between them


@dataclass(eq=False)
class Part:
    """A run of one of the logs."""

    log: Path
    run: Run
    events: int
    last_seq: int  # a run that is still going on is taken as far as this
    times: tuple[int, int]  # of the first and last event of its work, which a copy has too
    highest_episode: int  # the greatest N of its episodes that are named RUN-N
    caps: Caps = Caps()
    complete: bool = False
    cells: set[object] = field(default_factory=set)  # what no other shard may cover; empty if it is no shard
    tasks: dict[str, str] = field(default_factory=dict)  # the digest of each task's text
    imported: set[str | None] = field(default_factory=set)  # the names that a file gave its episodes

    def __str__(self) -> str:
        return f"{self.run.id} of {self.log}"


def parts_of(reader: Reader) -> Iterator[Part]:
    rows = {row.pop("run"): row for row in reader.rows(packaged_sql(__package__, "parts.sql"))}
    for run in reader.runs():
        part = Part(reader.path, run, **rows[run.id])
        if run.started.job in _UNITS:
            _read_cells(reader, part)
        yield part


def _read_cells(reader: Reader, part: Part) -> None:
    started = part.run.started
    for at in reader.events(part.run.id, RunStarted, RunResumed, RunEnded, _UNITS[started.job]):
        match event := at.event:
            case RunStarted() | RunResumed():
                part.caps, part.complete = event.caps, False
            case RunEnded():
                part.complete = event.complete
            case TaskListed():
                part.tasks[event.task] = event.text
                part.cells.update(product([event.task], *(started.settings[axis] for axis in _AXES)))
            case EpisodeStarted():
                part.cells.add((event.task, event.model, event.seed))
                part.imported.add(at.episode)
            case _:
                part.cells.add(at.episode)


def find_copies(reader: Reader, parts: Sequence[Part]) -> Iterator[tuple[Part, Part]]:
    """Each run of another log whose events a run of this log has too, with that run."""
    own = {part.run.id: part for part in parts if part.log == reader.path}
    others = [part for part in parts if part.log != reader.path]
    times = ", ".join(str(time) for part in others for time in part.times) or "NULL"
    holders = defaultdict(set)
    for row in reader.rows(
        f"SELECT DISTINCT recorded_us, run FROM stored_events WHERE recorded_us IN ({times})"
    ):
        holders[row["recorded_us"]].add(row["run"])
    for part in others:
        for run in holders[part.times[0]] & holders[part.times[1]] & own.keys():
            if own[run].run.started.job == part.run.started.job and own[run].events >= part.events:
                yield part, own[run]


def group_shards(parts: Sequence[Part]) -> tuple[list[list[Part]], list[str]]:
    """The parts of each run of the merged log, in order, and why some runs are not joined."""
    groups: list[list[Part]] = []
    open_groups: dict[str, list[list[Part]]] = defaultdict(list)
    notes = []
    # A log's latest run is matched first, so a trial that came before it does not take its place.
    for part in (
        each for _, of_log in groupby(parts, lambda part: part.log) for each in reversed(list(of_log))
    ):
        peers = open_groups[part.run.started.job] if part.cells else []
        obstacle = ""
        for group in peers:
            if group[-1].log != part.log:
                if not (found := next(filter(None, (_obstacle(each, part) for each in group)), "")):
                    group.append(part)
                    break
                obstacle = obstacle or found
        else:
            groups.append([part])
            peers.append(groups[-1])
            notes += [obstacle] if obstacle else []
    return _in_order(groups, parts), notes


def _obstacle(earlier: Part, part: Part) -> str:
    ours, theirs = _fixed(earlier.run.started), _fixed(part.run.started)
    tools = earlier.run.started.toolchains
    if different := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
        why = f"they differ in {', '.join(different)}"
    elif different := [
        key for key, name in part.run.started.toolchains.items() if tools.get(key, name) != name
    ]:
        why = f"they used different versions of {', '.join(different)}"
    elif shared := earlier.cells & part.cells:
        why = f"both cover {min(map(str, shared))}"
    elif different := [task for task, text in part.tasks.items() if earlier.tasks.get(task, text) != text]:
        why = f"they have different tasks named {different[0]!r}"
    else:
        return ""
    return f"{part} is not joined with {earlier}: {why}."


def _fixed(started: RunStarted) -> dict[str, Any]:
    """What shards must agree on."""
    settings = {key: value for key, value in started.settings.items() if key not in (*_AXES, "source")}
    if started.job == "import":  # whose controllers and columns are in the order of its file
        return {"controllers": set(settings["controllers"]), "fields": set(started.fields)}
    return settings | {"fields": started.fields}


def _in_order(groups: list[list[Part]], parts: Sequence[Part]) -> list[list[Part]]:
    """A joined run comes after all that came before any of its shards, so the latest run stays the latest."""
    joined = {part for group in groups if len(group) > 1 for part in group}
    passed: dict[Path, int] = defaultdict(int)
    rank, places = {}, {}
    for place, part in enumerate(parts):
        rank[part], places[part] = passed[part.log], place
        passed[part.log] += part in joined
    return sorted(
        groups, key=lambda group: (max(rank[part] for part in group), len(group) > 1, places[group[0]])
    )


def joined_start(group: Sequence[Part]) -> RunStarted:
    """The start of a run that covers what all the shards do, and may spend what they all may."""
    starts = [part.run.started for part in group]
    first, caps = starts[0], {}
    for cap in Caps.__struct_fields__:
        each = [getattr(part.caps, cap) for part in group]
        caps[cap] = None if None in each else sum(each)
    axes = {
        axis: list(dict.fromkeys(value for start in starts for value in start.settings[axis]))
        for axis in _AXES
        if axis in first.settings
    }
    return replace(
        first,
        settings=first.settings | axes,
        toolchains={key: name for start in starts for key, name in start.toolchains.items()},
        model_options={model: given for start in starts for model, given in start.model_options.items()},
        caps=Caps(**caps),
    )
