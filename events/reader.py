"""Reading a log, whether or not a run is writing it. Nothing here can change it."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, overload

import msgspec

from refold.events import database, mirror
from refold.events.base import Event, Record, TextId
from refold.events.database import Connection, LogLocked
from refold.events.errors import RefoldError
from refold.events.kinds import DECODER
from refold.events.runs import ModelReplied, RunKind, RunStarted

WRITER_PATIENCE_SECONDS = 300.0

E = TypeVar("E", bound=Event, covariant=True)
S = TypeVar("S")
Parameters = Mapping[str, object] | Sequence[object] | None


class Recorded(Record, Generic[E], frozen=True):
    seq: int
    episode: str | None
    event: E


class Run(Record, frozen=True):
    id: str
    started: RunStarted

    def settings(self, shape: type[S]) -> S:
        return msgspec.convert(self.started.settings, shape)


class Reader:
    """One unchanging view of the log."""

    def __init__(self, connection: Connection, path: Path, *, live: bool) -> None:
        self.connection = connection
        self.path = path
        self.live = live  # a writer has the log

    def rows(self, query: str, parameters: Parameters = None) -> list[dict[str, Any]]:
        """The result of one of our own queries. A user's goes through `events.queries`."""
        result = self.connection.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def runs(self) -> list[Run]:
        query = "SELECT run, body FROM stored_events WHERE kind = 'RunStarted' ORDER BY seq"
        found = self.connection.execute(query).fetchall()
        return [Run(run, msgspec.json.decode(body, type=RunStarted)) for run, body in found]

    def run(self, wanted: str | None = None, jobs: Collection[RunKind] = ()) -> Run:
        """The run with this id or name, or the latest that does one of `jobs` (or any job)."""
        runs = self.runs()
        if wanted is None:
            matching = [run for run in runs if not jobs or run.started.job in jobs]
        else:
            matching = [run for run in runs if run.id in (wanted, f"r{wanted}")]
            matching = matching or [run for run in runs if run.started.name == wanted]
        if not matching:
            what = f"run {wanted!r}" if wanted is not None else f"{' or '.join(jobs)} run".lstrip()
            held = ", ".join(f"{run.id} ({run.started.job})" for run in runs[-10:]) or "none"
            raise RefoldError(f"{self.path}: the log has no {what}. Its runs: {held}.")
        return matching[-1]

    @overload
    def events(self, run: str, *, episodes: Collection[str] | None = None) -> Iterator[Recorded[Event]]: ...

    @overload
    def events(
        self, run: str, *kinds: type[E], episodes: Collection[str] | None = None
    ) -> Iterator[Recorded[E]]: ...

    def events(
        self, run: str, *kinds: type[Event], episodes: Collection[str] | None = None
    ) -> Iterator[Recorded[Event]]:
        """A run's events in order: all of them, or those of some kinds and episodes."""
        query = f"SELECT seq, episode, body FROM stored_events WHERE run = {database.literal(run)}"
        if kinds:
            query += f" AND kind IN ({', '.join(database.literal(kind.__name__) for kind in kinds)})"
        if episodes is not None:
            query += f" AND episode IN {_one_of(episodes)}"
        with self._own_cursor() as cursor:
            cursor.execute(query + " ORDER BY seq")
            while rows := cursor.fetchmany(2048):
                for seq, episode, body in rows:
                    yield Recorded(seq, episode, self._decode(seq, body))

    def reply_to(self, request: str) -> tuple[ModelReplied, str] | None:
        """The first reply that any run paid for under this request key, with its text."""
        wanted = f"kind = 'ModelReplied' AND (body->>'request') = {database.literal(request)}"
        found = self.connection.execute(f"SELECT body FROM stored_events WHERE {wanted} ORDER BY seq LIMIT 1")
        for (body,) in found.fetchall():
            event = msgspec.json.decode(body, type=ModelReplied)
            return event, self.texts([event.reply])[event.reply]
        return None

    def texts(self, names: Collection[TextId]) -> dict[TextId, str]:
        query = f"SELECT id, text FROM stored_texts WHERE id IN {_one_of(names)}"
        return dict(self.connection.execute(query).fetchall())

    def each_text(self, names: Sequence[TextId]) -> Iterator[str]:
        """The texts in the order named, a few at a time, from one pass over the log."""
        wanted = f"unnest({_list_of(names)}) WITH ORDINALITY AS wanted (id, place)"
        with self._own_cursor() as cursor:
            cursor.execute(f"SELECT text FROM {wanted} JOIN stored_texts USING (id) ORDER BY place")
            while rows := cursor.fetchmany(256):
                yield from (text for (text,) in rows)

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


def _list_of(names: Collection[str]) -> str:
    # As one JSON string: binding a Python list costs far more per item, and imports pandas.
    packed = database.literal(msgspec.json.encode(list(names)).decode())
    return f"""from_json({packed}, '["VARCHAR"]')"""


@contextmanager
def open_reader(path: Path) -> Iterator[Reader]:
    with database.reporting_damage(path), ExitStack() as stack:
        reader = _connect(path, stack)
        stack.callback(reader.connection.interrupt)  # after Ctrl-C a query runs on, and closing waits for it
        yield reader


def _connect(path: Path, stack: ExitStack) -> Reader:
    """Read the mirror while a writer has the log, and the file otherwise."""
    deadline = time.monotonic() + WRITER_PATIENCE_SECONDS
    refusals = 0
    while time.monotonic() < deadline:
        if mirror.has_writer(path):
            if segments := stack.enter_context(mirror.pinned_segments(path)):
                connection = stack.enter_context(database.connect())
                connection.execute(mirror.tables_over(segments))
                database.create_views(connection)
                return Reader(connection, path, live=True)
        else:
            try:
                return Reader(_attach_file(path, stack), path, live=False)
            except LogLocked:  # perhaps by a writer that started a moment ago
                if (refusals := refusals + 1) > 20:
                    raise
        time.sleep(0.05)
    raise RefoldError(f"{path}: its writer has published no copy to read. Try again when the run ends.")


def _attach_file(path: Path, stack: ExitStack) -> Connection:
    database.require_log(path)
    connection = stack.enter_context(database.connect())
    database.attach(connection, path, read_only=True)
    database.view_attached_log(connection)
    return connection
