"""Live counterfactuals. A fork is only a write to the log: episodes that the usual runner then finishes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from refold.analysis.fork_outcomes import Forks, fork_results, summarise
from refold.events.errors import RefoldError
from refold.events.log import Entry
from refold.events.reader import Reader, Run, open_reader
from refold.events.repair import CandidateChecked, Origin, RoundCommitted, TaskAdmitted
from refold.events.runs import Caps
from refold.projections.episode import fold
from refold.projections.fields import may_become_parent
from refold.projections.fork_points import POINTS, Point, sample_points
from refold.projections.scope import pick_run
from refold.runtime.episodes.prompts import REPAIR_VERSIONS
from refold.runtime.episodes.scores import own_fields
from refold.runtime.runs import jobs
from refold.runtime.runs.admission import with_texts
from refold.runtime.runs.execution import Facilities


async def fork(
    log: Path,
    rule: str = "promoted",
    *,
    run: str | None = None,
    controller: str | None = None,
    define: Mapping[str, str] | None = None,
    points: int = POINTS,
    seed: int = 0,
    control: bool = False,
    caps: Caps = Caps(),
    facilities: Facilities = Facilities(),
) -> Forks:
    """Force `rule`'s choice at some points of a run, and regenerate what follows as a new run.

    Each cap that is not given is the original's.
    """
    if points < 1:
        raise RefoldError(f"cannot fork at {points} points. Ask for at least one.")
    with open_reader(log) as reader:
        original = pick_run(
            reader, run, "episodes of its own to fork", lambda run: run.started.job == "repair"
        )
        own_fields(original.started.fields)
        sample, chosen = sample_points(reader, original, rule, controller, define, points, seed)
        if not chosen:
            return summarise(sample)
        past = _Past(reader, original, chosen)
    caps = original.started.caps.updated(caps)
    started = replace(original.started, job="fork", version=jobs.VERSION, name="", caps=caps)
    models = list(dict.fromkeys(point.started.model for point in chosen))
    outcome = await jobs.begin(
        log,
        started,
        jobs.Needs(models, past.tasks, REPAIR_VERSIONS),
        lambda writer: [(None, sample), *past.entries(writer.next_run, control=control)],
        facilities,
    )
    with open_reader(log) as reader:
        return replace(fork_results(reader, outcome.run), outcome=outcome)


class _Past:
    """What the forks inherit. None of it is paid for or checked again."""

    def __init__(self, reader: Reader, run: Run, points: Sequence[Point]) -> None:
        self._run = run.id
        self._points = points
        self._rounds: dict[str | None, list[RoundCommitted]] = defaultdict(list)
        for at in reader.events(run.id, RoundCommitted, episodes={point.episode for point in points}):
            self._rounds[at.episode].append(at.event)
        inherited = (event for point in points for event in self._rounds[point.episode][: point.round])
        members = {member.candidate for event in inherited for member in event.pool}
        checked = (at.event for at in reader.events(run.id, CandidateChecked))
        self._checks = {event.candidate: event for event in checked if event.candidate in members}
        names = {point.started.task for point in points}
        self._admitted = {
            at.event.task: at.event for at in reader.events(run.id, TaskAdmitted) if at.event.task in names
        }
        self.tasks = with_texts(reader, self._admitted.values())

    def entries(self, run: str, *, control: bool) -> Iterator[Entry]:
        for event in (*self._admitted.values(), *self._checks.values()):
            yield None, event
        numbers = count(1)
        # A point's fork and control share a replicate, which no other episode of theirs has.
        for replicate, point in enumerate(self._points, 1):
            for j in (point.forced, point.recorded) if control else (point.forced,):
                name, origin = (
                    f"{run}-{next(numbers)}",
                    Origin(self._run, point.episode, point.round, j, j == point.recorded),
                )
                yield name, replace(point.started, replicate=replicate, origin=origin)
                yield from ((name, event) for event in self._forced_rounds(point, j))

    def _forced_rounds(self, point: Point, j: int) -> list[RoundCommitted]:
        *earlier, last = self._rounds[point.episode][: point.round]
        incumbent = fold(earlier).incumbent
        parent = self._checks[incumbent] if incumbent else self._admitted[point.started.task]
        winner = next(self._checks[member.candidate] for member in last.pool if member.j == j)
        return [*earlier, replace(last, winner=j, adopted=may_become_parent(winner.check, parent.check))]
