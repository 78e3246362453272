"""Writing the merged log. Events keep their times, and get the new names of their runs and episodes."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from msgspec.structs import replace

from refold.events.base import Event, Record
from refold.events.database import wal_of
from refold.events.errors import RefoldError
from refold.events.forks import ForksSampled
from refold.events.log import Log, open_log
from refold.events.merging.shards import Part, find_copies, group_shards, joined_start, parts_of
from refold.events.reader import Reader, Recorded, open_reader
from refold.events.repair import CandidateChecked, EpisodeStarted, TaskAdmitted, TaskListed, TaskSetAside
from refold.events.runs import WITH_CONTROLLERS, RunEnded, RunResumed, RunStarted

BATCH_ROWS = 8192


class Source(Record, frozen=True):
    log: str
    run: str


class MergedRun(Record, frozen=True):
    run: str
    job: str
    sources: tuple[Source, ...]  # more than one: shards that were joined


class Merged(Record, frozen=True):
    log: str
    runs: tuple[MergedRun, ...]
    events: int
    notes: tuple[str, ...]  # the runs that were taken once, or not joined, and why


class _Names(Record, frozen=True):
    """What a part's run and episodes are called in the merged log."""

    part: Part
    run: str
    offset: int
    place: int  # among the shards of its run, from 0
    clashes: Collection[str | None]  # imported names that an earlier shard has too

    def episode(self, name: str) -> str:
        if name in self.clashes:
            return f"{name}@{self.place + 1}"
        prefix, _, number = name.partition("-")
        job = self.part.run.started.job
        numbered = job in WITH_CONTROLLERS and job != "import"  # other names are the user's
        if numbered and prefix == self.part.run.id and number.isdecimal():
            return f"{self.run}-{self.offset + int(number)}"
        return name


class _Plan:
    def __init__(self, parts: Sequence[Part], copies: dict[Part, Part]) -> None:
        self.groups, notes = group_shards([part for part in parts if part not in copies])
        self.notes = [f"{copy} is also in {kept.log}, and is taken once." for copy, kept in copies.items()]
        self.notes += notes
        self.names: dict[tuple[Path, str], _Names] = {}
        for number, group in enumerate(self.groups, 1):
            offset, imported = 0, set[str | None]()
            for place, part in enumerate(group):
                self.names[part.log, part.run.id] = _Names(
                    part, f"r{number}", offset, place, imported & part.imported
                )
                imported |= part.imported
                offset += part.highest_episode
        for copy, kept in copies.items():
            while kept in copies:
                kept = copies[kept]
            names = self.names[kept.log, kept.run.id]
            self.names[copy.log, copy.run.id] = replace(names, part=copy)

    def renamed(self, event: Event, part: Part) -> Event:
        """With the new names of the runs and episodes that it mentions."""
        if isinstance(event, ForksSampled):
            return replace(event, original=self.names[part.log, event.original].run)
        if isinstance(event, EpisodeStarted) and (origin := event.origin):
            names = self.names[part.log, origin.run]
            return replace(
                event, origin=replace(origin, run=names.run, episode=names.episode(origin.episode))
            )
        if episode := getattr(event, "episode", None):
            changes = {"episode": self.names[part.log, part.run.id].episode(episode)}
            return replace(event, **changes)
        return event


class _Joint:
    """Makes the events of several shards those of one run that was stopped and resumed."""

    def __init__(self, group: Sequence[Part]) -> None:
        self._group = group
        self._start = joined_start(group)
        counts = Counter(task for part in group for task in part.tasks)
        self._shared = {task for task, shards in counts.items() if shards > 1}
        self._first_in: dict[tuple[type, str], Part] = {}

    def adapted(self, event: Event, part: Part) -> Event | None:
        """None for a task or a check that an earlier shard recorded too."""
        if isinstance(event, RunStarted) and part is self._group[0]:
            return self._start
        if isinstance(event, RunStarted | RunResumed):
            return RunResumed(event.version, self._start.toolchains | event.toolchains, self._start.caps)
        if isinstance(event, RunEnded) and (left := [str(each) for each in self._group if not each.complete]):
            return RunEnded(False, event.reason or f"a shard was not complete: {', '.join(left)}")
        if isinstance(event, TaskListed | TaskAdmitted | TaskSetAside | CandidateChecked):
            key = (type(event), event.candidate if isinstance(event, CandidateChecked) else event.task)
            if event.task in self._shared and self._first_in.setdefault(key, part) is not part:
                return None
        return event


async def merge(logs: Sequence[Path], out: Path) -> Merged:
    """Write the logs as one new log, which appears whole or not at all. They are only read."""
    if not logs:
        raise RefoldError("name the logs to merge.")
    taken = RefoldError(f"{out}: the file exists. Merge into a new log, with this one among the others.")
    if os.path.lexists(out):
        raise taken
    logs = list({os.path.realpath(log): log for log in logs}.values())
    plan = await _plan(logs)
    try:
        folder = TemporaryDirectory(prefix=f"{out.name}.merging-", dir=out.parent)
    except OSError as error:
        raise RefoldError(f"{out}: cannot write the log here: {error.strerror}.") from None
    with folder:
        partial = Path(folder.name) / out.name
        async with open_log(partial) as writer:
            events = await _copy_events(plan, writer)
            for log in logs:
                await _copy_texts(log, writer)
        if writer.trouble or len(list(partial.parent.iterdir())) > 1:
            raise RefoldError(f"{out}: the merged log could not be written whole. Is the disk full?")
        if os.path.lexists(out):
            raise taken
        wal_of(out).unlink(missing_ok=True)  # left by a log that was deleted
        partial.rename(out)
    runs = (
        MergedRun(f"r{n}", group[0].run.started.job, tuple(Source(str(p.log), p.run.id) for p in group))
        for n, group in enumerate(plan.groups, 1)
    )
    return Merged(str(out), tuple(runs), events, tuple(plan.notes))


async def _plan(logs: Sequence[Path]) -> _Plan:
    parts: list[Part] = []
    for log in logs:
        with open_reader(log, allow_doubled=True) as reader:
            parts += parts_of(reader)
        await anyio.lowlevel.checkpoint()
    copies: dict[Part, Part] = {}
    for log in logs:
        with open_reader(log, allow_doubled=True) as reader:
            for copy, kept in find_copies(reader, parts):
                if kept not in copies:
                    copies[copy] = kept
        await anyio.lowlevel.checkpoint()
    return _Plan(parts, copies)


async def _copy_events(plan: _Plan, writer: Log) -> int:
    joints: dict[Part, _Joint] = {}
    for group in plan.groups:
        joints |= dict.fromkeys(group, _Joint(group)) if len(group) > 1 else {}
    copied = 0
    for log, parts in groupby((part for group in plan.groups for part in group), lambda part: part.log):
        with open_reader(log, allow_doubled=True) as reader:
            for part in parts:
                names, joint = plan.names[log, part.run.id], joints.get(part)
                for at in _once_each(reader, part):
                    if event := joint.adapted(at.event, part) if joint else at.event:
                        entry = (at.episode and names.episode(at.episode), plan.renamed(event, part))
                        writer.post(names.run, [entry], at.recorded_us)
                        if (copied := copied + 1) % BATCH_ROWS == 0:
                            await writer.flush()
    return copied


def _once_each(reader: Reader, part: Part) -> Iterator[Recorded[Event]]:
    """A log that was written beside the WAL of an earlier copy holds some events twice."""
    last = None
    for at in reader.events(part.run.id):
        if at.seq <= part.last_seq and at != last:
            yield (last := at)


async def _copy_texts(log: Path, writer: Log) -> None:
    with open_reader(log, allow_doubled=True) as reader:
        result = reader.connection.execute("SELECT text FROM stored_texts")
        while rows := result.fetchmany(BATCH_ROWS // 8):
            for (text,) in rows:
                writer.store(text)
            await writer.flush()
