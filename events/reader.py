"""Reading a log, whether or not a run is writing it. Nothing here can change it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, overload

import duckdb
import msgspec

from refold.events import database
from refold.events.base import Event, Record, TextId
from refold.events.database import Connection
from refold.events.errors import RefoldError
from refold.events.kinds import DECODER
from refold.events.live import LiveFolder
from refold.events.runs import RunKind, RunResumed, RunStarted
from refold.events.snapshots import open_snapshot

TEXTS_AT_ONCE = 8_000

E = TypeVar("E", bound=Event, covariant=True)
S = TypeVar("S")
Parameters = Mapping[str, object] | Sequence[object] | None


class Recorded(Record, Generic[E], frozen=True):
    seq: int
    episode: str | None
    event: E
    recorded_us: int = 0  # microseconds since 1970, in UTC


class Run(Record, frozen=True):
    id: str
    started: RunStarted

    def settings(self, shape: type[S]) -> S:
        return msgspec.convert(self.started.settings, shape)


class Reader:
    """One unchanging view of the log."""

    def __init__(self, connection: Connection, path: Path, *, live: bool, alone: bool = False) -> None:
        """`alone`: nothing else uses the connection's database."""
        self._alone = alone
        self.connection = connection
        self.path = path
        self.live = live  # a writer has the log

    def rows(self, query: str, parameters: Parameters = None) -> list[dict[str, Any]]:
        """The result of one of our own queries. A user's goes through `events.queries`."""
        result = self.connection.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def runs(self) -> list[Run]:
        return self._runs("true")

    def run(self, wanted: str | None = None, jobs: Collection[RunKind] = ()) -> Run:
        """The run with this id or name, or the latest that does one of `jobs` (or any job)."""
        if wanted is None:
            matching = self._runs(f"(body->>'job') IN {_one_of(jobs)}" if jobs else "true", latest=1)
        else:
            named = f"(body->>'name') = {database.literal(wanted)}"
            ids = ", ".join(map(database.literal, (wanted, f"r{wanted}")))
            matching = self._runs(f"run IN ({ids})", latest=1) or self._runs(named, latest=1)
        if not matching:
            what = f"run {wanted!r}" if wanted is not None else f"{' or '.join(jobs)} run".lstrip()
            held = ", ".join(f"{run.id} ({run.started.job})" for run in self._runs("true", latest=10))
            raise RefoldError(f"{self.path}: the log has no {what}. Its runs: {held or 'none'}.")
        return matching[0]

    def _runs(self, condition: str, latest: int | None = None) -> list[Run]:
        """In order, and as wide as resuming has made them. `latest` saves reading the others."""
        starts = "FROM stored_events WHERE kind = 'RunStarted'"
        if latest:
            wanted = f"SELECT seq {starts} AND {condition} ORDER BY seq DESC LIMIT {latest}"
            condition = f"seq IN ({wanted})"
        found = self.connection.execute(f"SELECT run, body {starts} AND {condition} ORDER BY seq").fetchall()
        runs = {run: msgspec.json.decode(body, type=RunStarted) for run, body in found}
        resumptions = f"FROM stored_events WHERE kind = 'RunResumed' AND run IN {_one_of(runs)}"
        for run, body in self.connection.execute(f"SELECT run, body {resumptions} ORDER BY seq").fetchall():
            runs[run] = msgspec.json.decode(body, type=RunResumed).applied_to(runs[run])
        return [Run(run, started) for run, started in runs.items()]

    @overload
    def events(self, run: str, *, episodes: Collection[str] | None = None) -> Iterator[Recorded[Event]]: ...

    @overload
    def events(
        self,
        run: str,
        *kinds: type[E],
        episodes: Collection[str] | None = None,
        seqs: Collection[int] | None = None,
    ) -> Iterator[Recorded[E]]: ...

    def events(
        self,
        run: str,
        *kinds: type[Event],
        episodes: Collection[str] | None = None,
        seqs: Collection[int] | None = None,
    ) -> Iterator[Recorded[Event]]:
        """A run's events in order: all of them, or those of some kinds, episodes and numbers."""
        wanted = f"run = {database.literal(run)}"
        if kinds:
            wanted += f" AND kind IN ({', '.join(database.literal(kind.__name__) for kind in kinds)})"
        if episodes is not None:  # by way of `seq`, so that no other body is decompressed
            wanted += f" AND episode IN {_one_of(episodes)}"
            wanted = f"seq IN (SELECT seq FROM stored_events WHERE {wanted})"
        if seqs is not None:
            wanted += f" AND seq IN (SELECT unnest({_list_of(seqs, 'BIGINT')}))"
        with self._own_cursor() as cursor:
            cursor.execute(
                f"SELECT seq, episode, body, recorded_us FROM stored_events WHERE {wanted} ORDER BY seq"
            )
            while rows := cursor.fetchmany(2048):
                for seq, episode, body, recorded_us in rows:
                    yield Recorded(seq, episode, self._decode(seq, body), recorded_us)

    def texts(self, names: Collection[TextId]) -> dict[TextId, str]:
        # By way of `rowid`, so that no other text is decompressed.
        rows = f"SELECT rowid FROM log.stored_texts WHERE id IN {_one_of(names)}"
        query = f"SELECT id, text FROM log.stored_texts WHERE rowid IN ({rows})"
        return dict(self.connection.execute(query).fetchall())

    def each_text(self, names: Sequence[TextId]) -> Iterator[str]:
        """The texts in the order named, with only some of them in memory at a time."""
        for first in range(0, len(names), TEXTS_AT_ONCE):
            if first:
                self.free_memory()
            some = names[first : first + TEXTS_AT_ONCE]
            yield from map(self.texts(some).__getitem__, some)

    def free_memory(self) -> None:
        """Drop the blocks of the file that DuckDB has cached, which it would keep until memory is full.

        No other query of this reader may be under way.
        """
        # DuckDB refuses so low a limit, but only once it has dropped all that it can.
        squeeze = "SET temp_directory = ''; SET memory_limit = '1MB'"
        for statements in (squeeze, "RESET memory_limit; RESET temp_directory") if self._alone else ():
            with suppress(duckdb.Error):  # also where users' SQL has locked the settings
                self.connection.execute(statements)

    @contextmanager
    def _own_cursor(self) -> Iterator[Connection]:
        """A result that is read lazily would be closed by the next query on the same connection."""
        ((catalog,),) = self.connection.execute("SELECT current_database()").fetchall()
        with self.connection.cursor() as cursor:
            yield cursor.execute(f"USE {catalog}")

    def _decode(self, seq: int, body: str) -> Event:
        try:
            return cast(Event, DECODER.decode(body))
        except msgspec.DecodeError as error:
            raise RefoldError(f"{self.path}: event {seq} cannot be read: {error}. Upgrade refold.") from None


def _one_of(names: Collection[str]) -> str:
    return f"(SELECT unnest({_list_of(names)}))"


def _list_of(values: Collection[object], sql_type: str = "VARCHAR") -> str:
    # As one JSON string: binding a Python list costs far more per item, and imports pandas.
    packed = database.literal(msgspec.json.encode(list(values)).decode())
    return f"""from_json({packed}, '["{sql_type}"]')"""


@contextmanager
def open_reader(path: Path, *, allow_doubled: bool = False) -> Iterator[Reader]:
    folder = LiveFolder(path)
    had_writer = folder.has_writer()  # one that ends while we open the log did not crash
    with open_snapshot(path, allow_doubled=allow_doubled) as snapshot:
        if not database.has_current_views(snapshot.format):
            database.use_own_views(snapshot.connection)
        try:
            yield Reader(snapshot.connection, path, live=had_writer or folder.has_writer(), alone=True)
        finally:
            snapshot.connection.interrupt()  # after Ctrl-C a query runs on, and closing waits for it
