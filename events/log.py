"""The log as its one writer sees it: many tasks append, and one commit makes them all durable."""

import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

import anyio
import msgspec
from anyio import to_thread

from refold.events.base import Event, TextId, digest
from refold.events.concurrency import task_group
from refold.events.database import literal
from refold.events.digests import TextIds
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.repair import FIELDS, EpisodeStarted, RoundCommitted
from refold.events.runs import ModelReplied, RunStarted
from refold.events.store import Batch, Store

T = TypeVar("T")
Entry = tuple[str | None, Event]  # an event under its episode or problem; None for the run's own

_encode = msgspec.json.Encoder().encode
_STANDARD = frozenset(FIELDS)


class Log:
    """Events become durable in the order in which they are posted, so a crash leaves a prefix."""

    def __init__(self, store: Store, texts: TextIds, runs: int) -> None:
        self.path = store.path
        self._store = store
        self._texts = texts
        self._runs = runs
        self._seq = store.last_seq
        self._batch = Batch()
        self._committed = anyio.Event()  # of the batch being filled
        self._committing: anyio.Event | None = None
        self._work = anyio.Event()
        self._threads = anyio.CapacityLimiter(1)  # commits wait for no other user of threads
        self._closing = False
        self._failure: Exception | None = None

    @property
    def trouble(self) -> str | None:
        """Why no more calls should be paid for, once a write has failed."""
        return self._store.trouble

    def store(self, text: str) -> TextId:
        """Name a text, which becomes durable no later than the next event."""
        name = digest(text)
        if self._texts.add(name):
            self._batch.texts.append((self._seq + 1, name, _storable(text)))
        return name

    def post(self, run: str, entries: Iterable[Entry], recorded_us: int | None = None) -> None:
        """Queue events for one transaction. If one of them cannot be stored, none is queued."""
        if self._failure:
            raise self._failure
        now = recorded_us or time.time_ns() // 1000
        posted = Batch()
        for seq, (episode, event) in enumerate(entries, self._seq + 1):
            posted.events.append((seq, now, run, episode, type(event).__name__, _body(episode, event)))
            if type(event) is RoundCommitted:
                posted.candidates += _candidate_rows(seq, run, episode, event)
            elif type(event) is ModelReplied:
                posted.replies.append((seq, event.request))
            elif type(event) is EpisodeStarted:
                posted.episodes.append((seq, run, episode, event.controller))
        self._seq += len(posted.events)
        for queued, rows in zip(self._batch.tables, posted.tables, strict=True):
            queued.extend(rows)
        self._work.set()

    async def flush(self) -> None:
        """Return when all that was posted is durable."""
        if pending := self._committed if self._batch else self._committing:
            self._work.set()
            await pending.wait()
        if self._failure:
            raise self._failure

    async def start_run(self, started: RunStarted, entries: Iterable[Entry] = ()) -> "RunLog":
        """Record a new run and its first events, all or none."""
        run = self.next_run
        self.post(run, [(None, started), *entries])
        self._runs += 1
        await self.flush()
        return RunLog(self, run)

    @property
    def next_run(self) -> str:
        return f"r{self._runs + 1}"

    async def read(self, query: Callable[[Reader], T]) -> T:
        """Ask something of all that was posted so far. The answer must not be lazy."""

        def ask() -> T:
            with self._store.cursor() as cursor:
                return query(Reader(cursor, self.path, live=True))

        await self.flush()
        return await to_thread.run_sync(ask)

    async def reply_to(self, request: str) -> tuple[ModelReplied, str] | None:
        """The first reply that any run paid for under this request key, with its text."""
        return await self.read(lambda reader: _reply_to(reader, request))

    async def _commit_batches(self) -> None:
        with anyio.CancelScope(shield=True):
            while not self._failure and (self._batch or not self._closing):
                if not self._batch:
                    self._work = anyio.Event()
                    await self._work.wait()
                    continue
                batch, self._committing = self._batch, self._committed
                self._batch, self._committed = Batch(), anyio.Event()
                try:
                    await to_thread.run_sync(self._store.commit, batch, limiter=self._threads)
                except Exception as error:  # whatever it is, those who wait must hear of it
                    self._failure = error
                    self._committed.set()
                self._committing.set()


class RunLog:
    """One run's part of a log."""

    def __init__(self, log: Log, run: str) -> None:
        self.log = log
        self.run = run
        self.store = log.store

    def post(self, episode: str | None, event: Event) -> None:
        self.log.post(self.run, ((episode, event),))

    async def append(self, episode: str | None, *events: Event) -> None:
        """Record events together, and return when they and all before them are durable."""
        self.log.post(self.run, [(episode, event) for event in events])
        await self.log.flush()


@asynccontextmanager
async def open_log(path: Path, *, checkpoint_bytes: int | None = None) -> AsyncIterator[Log]:
    """Become the writer of the log, which is made if it does not exist."""
    store = await to_thread.run_sync(Store, path, checkpoint_bytes)
    try:
        log = Log(store, *await to_thread.run_sync(_recorded, store))
        async with task_group() as group:
            group.start_soon(log._commit_batches)
            try:
                yield log
                await log.flush()
            finally:
                log._closing = True
                log._work.set()
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(store.close)


def _body(episode: str | None, event: Event) -> str:
    try:
        if episode and not episode.isascii():
            episode.encode()  # a lone surrogate must fail here, not in the middle of a commit
        return _encode(event).decode()
    except UnicodeEncodeError as error:
        raise RefoldError(
            f"{error.object[:200]!a} is not UTF-8 text, so the log cannot hold it. "
            "If it names a file, use a UTF-8 locale or set PYTHONUTF8=1."
        ) from None


def _storable(text: str) -> str:
    """Without lone surrogates, and not copied if it has none: a run's tasks are all stored at once."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="replace").decode()
    return text


def _recorded(store: Store) -> tuple[TextIds, int]:
    """The texts that the log already holds, and how many runs."""
    with store.cursor() as cursor:
        ((runs,),) = cursor.execute("SELECT count(*) FROM stored_events WHERE kind = 'RunStarted'").fetchall()
        return TextIds(cursor), runs


def _reply_to(reader: Reader, request: str) -> tuple[ModelReplied, str] | None:
    (first,) = reader.rows(f"SELECT min(seq) AS seq FROM stored_replies WHERE request = {literal(request)}")
    if first["seq"] is None:
        return None
    (row,) = reader.rows(f"SELECT body FROM stored_events WHERE seq = {first['seq']}")
    event = msgspec.json.decode(row["body"], type=ModelReplied)
    return event, reader.texts([event.reply])[event.reply]


def _candidate_rows(
    seq: int, run: str, episode: str | None, event: RoundCommitted
) -> Iterator[tuple[object, ...]]:
    for candidate in event.pool:
        fields = candidate.fields
        if episode is None or "v" not in fields or "i" not in fields:
            raise ValueError("a pool needs an episode, and its candidates need v and i")
        if not all(map(math.isfinite, fields.values())):
            raise RefoldError(f"episode {episode}, call {candidate.j}: a field is not finite: {fields}.")
        extra = (
            None if fields.keys() <= _STANDARD else {k: x for k, x in fields.items() if k not in _STANDARD}
        )
        committed = candidate.j == event.winner
        yield (seq, run, episode, event.round, candidate.j, committed, *map(fields.get, FIELDS), extra)
