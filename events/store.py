"""The writer's hold on the log's file. Everything here blocks, so `log.py` calls it from threads."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

import duckdb

from refold.events import database
from refold.events.database import Connection, LogLocked
from refold.events.errors import RefoldError
from refold.events.live import LiveFolder, attempts
from refold.events.locks import FileLock, drop_process_lock
from refold.events.snapshots import whole_snapshot

CLIENT_PATIENCE_SECONDS = 10.0
READER_PATIENCE_SECONDS = 1.0  # at the end; a slower reader makes the last checkpoint itself
CHECKPOINT_BYTES = 16 * 1024**2
RESERVE_BYTES = 16 * 1024**2
CACHE_BYTES = 256 * 1024**2
WORKING_ROWS = 4 * 2048  # DuckDB works on 2,048 rows at a time, and holds a few copies of them

_SETTINGS = {
    "threads": "1",  # keeps DuckDB off the verifiers' processors
    "checkpoint_threshold": "1000TB",  # a checkpoint of its own would not wait for readers
    "max_vacuum_tasks": "0",  # a vacuum would hold up appends to compress the last row groups again
}
_TABLES = (*database.TABLES, "stored_replies", "stored_episodes")


@dataclass(slots=True)
class Batch:
    """Rows that are committed together, in the order of `_TABLES`."""

    events: list[tuple[object, ...]] = field(default_factory=list)
    texts: list[tuple[object, ...]] = field(default_factory=list)
    candidates: list[tuple[object, ...]] = field(default_factory=list)
    replies: list[tuple[object, ...]] = field(default_factory=list)
    episodes: list[tuple[object, ...]] = field(default_factory=list)

    @property
    def tables(self) -> tuple[list[tuple[object, ...]], ...]:
        return self.events, self.texts, self.candidates, self.replies, self.episodes

    def __bool__(self) -> bool:
        return bool(self.events or self.texts)


class Store:
    def __init__(self, path: Path, checkpoint_bytes: int | None = None) -> None:
        self.path = path
        self._checkpoint_bytes = checkpoint_bytes or CHECKPOINT_BYTES
        self.trouble: str | None = None  # a write failed once; the run should wind down
        self._live = LiveFolder(path)
        self._scratch = self._live.writer / "scratch"
        self._wal = database.wal_of(path)
        self._shared_use = Lock()  # keeps other threads off during a checkpoint or a reopening
        self._marked = False  # whether the file says that it needs its WAL
        self._attached = ExitStack()
        self._longest = -1
        with ExitStack() as stack, self._blaming_the_disk(), database.reporting_damage(path):
            stack.callback(self._live.leave)
            stack.enter_context(self._live.lock_as_writer())
            self._prepare_file()
            stack.callback(self._detach)
            self._attach()
            self.last_seq = self._read_last_seq()
            self._allow_for(self._read_longest())
            self._checkpoint()
            self._publish_views()
            self._held = stack.pop_all()
        self._reserve_space()

    def commit(self, batch: Batch) -> None:
        """Make the batch durable, all of it or none."""
        try:
            self._write(batch)
            if not self.trouble and (not self._marked or self._wal.stat().st_size > self._checkpoint_bytes):
                self._checkpoint()
        except (duckdb.Error, OSError) as error:
            self._recover(batch, error)
        self.last_seq += len(batch.events)

    @contextmanager
    def cursor(self) -> Iterator[Connection]:
        with self._shared_use, database.reporting_damage(self.path), self._connection.cursor() as cursor:
            yield cursor.execute("USE log")

    def close(self) -> None:
        with self._shared_use, self._held, suppress(OSError):
            shutil.rmtree(self._scratch, ignore_errors=True)
            if not self.trouble:  # a checkpoint needs more room than the events do
                self._live.checkpoint_due.touch()
        self._live.leave(READER_PATIENCE_SECONDS)

    def _prepare_file(self) -> None:
        """Make the log, or see that it is whole. Opening a stranger's database to write could change it."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        if not os.path.lexists(os.path.realpath(self.path)):
            self._create(self._scratch / "new.duckdb")
            return
        with ExitStack() as stack:
            if whole_snapshot(self._live, stack).stale_wal:
                self._wal.unlink()

    def _create(self, fresh: Path) -> None:
        database.create_file(fresh)
        self._wal.unlink(missing_ok=True)  # left by a log that was deleted
        fresh.replace(self.path.resolve())
        parent = os.open(self._wal.parent, os.O_RDONLY)
        os.fsync(parent)
        os.close(parent)

    def _attach(self) -> None:
        """Open the file to write, and then trade DuckDB's lock for one that lets others read."""
        spill = database.file_name(self._scratch / "spill")
        self._connection = self._attached.enter_context(
            database.connect(_SETTINGS | {"temp_directory": spill})
        )
        self._connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        for _ in attempts(CLIENT_PATIENCE_SECONDS):
            with suppress(LogLocked):
                found = database.attach(self._connection, self.path, "READ_ONLY false")
                break
        else:
            found = database.attach(self._connection, self.path, "READ_ONLY false")
        database.migrate(self._connection, found)
        self._connection.execute("UPDATE refold_format SET needs_wal = false")  # also cuts off a torn commit
        self._lock = self._attached.enter_context(closing(FileLock(self.path)))
        drop_process_lock(self.path)
        if not self._lock.share():
            raise LogLocked(f"{self.path}: another program has the log open. Close it.")
        self._appenders = [self._connection.appender(table) for table in _TABLES]
        self._live.open.touch()

    def _publish_views(self) -> None:
        fresh = self._scratch / "views.duckdb"
        with self._connection.cursor() as cursor:
            database.create_views_file(cursor, fresh, self.path.resolve())
        fresh.replace(self._live.views)

    def _detach(self) -> None:
        self._live.open.unlink(missing_ok=True)
        with suppress(duckdb.Error):  # what was committed is in the WAL
            self._attached.close()

    def _checkpoint(self) -> None:
        """Move the WAL's events into the file, unless somebody is reading it."""
        if not self._shared_use.acquire(blocking=False):
            return
        with ExitStack() as stack:
            stack.callback(self._shared_use.release)
            if stack.enter_context(self._live.without_readers()) and self._lock.exclude_others():
                stack.callback(self._lock.share)
                self._live.checkpoint_due.touch()  # for a crash in the moment when there is no WAL
                mark = "UPDATE refold_format SET needs_wal ="
                self._connection.execute(f"{mark} true; CHECKPOINT log; {mark} false")
                self._live.checkpoint_due.unlink()
                self._marked = True
                self._drop_cache()

    def _drop_cache(self) -> None:
        """DuckDB keeps the blocks that it has written until it needs the room, and we seldom read them."""
        with suppress(duckdb.OutOfMemoryException):  # what is in use stays
            self._connection.execute("SET memory_limit = '2MB'")
        self._set_memory_limit()

    def _read_last_seq(self) -> int:
        ((last,),) = self._connection.execute("SELECT coalesce(max(seq), 0) FROM stored_events").fetchall()
        return int(last)

    def _holds(self, batch: Batch) -> bool:
        if batch.events:
            return self._read_last_seq() > self.last_seq
        query = f"SELECT seq FROM stored_texts WHERE id = {database.literal(batch.texts[0][1])}"
        return bool(self._connection.execute(query).fetchall())

    def _read_longest(self) -> int:
        """From the columns' statistics, which cost nothing to read."""
        query = "SELECT coalesce(stats({}).max_string_length, 0) FROM {} LIMIT 1".format
        queries = (query("body", "stored_events"), query("text", "stored_texts"))
        return max(
            (row[0] for each in queries for row in self._connection.execute(each).fetchall()), default=0
        )

    def _allow_for(self, length: int) -> None:
        """Keep DuckDB's cache from growing with the log, but leave it room to work on texts this long."""
        if length > self._longest:
            self._longest = length
            self._set_memory_limit()

    def _set_memory_limit(self) -> None:
        self._connection.execute(f"SET memory_limit = '{CACHE_BYTES + WORKING_ROWS * self._longest}B'")

    def _reserve_space(self) -> None:
        """Hold some of the disk, so that replies already paid for can be written when it fills."""
        reserve = self._scratch / "reserve"
        try:
            reserve.write_bytes(bytes(RESERVE_BYTES))
        except OSError:
            reserve.unlink(missing_ok=True)

    def _write(self, batch: Batch) -> None:
        self._allow_for(max(len(str(row[-1])) for row in (*batch.events, *batch.texts)))
        self._connection.begin()
        for appender, rows in zip(self._appenders, batch.tables, strict=True):
            if rows:
                appender.append_rows(rows)
                appender.flush()
        self._connection.commit()

    def _recover(self, batch: Batch, error: Exception) -> None:
        self.trouble = self._cannot_write(error)
        with self._shared_use:
            self._detach()
            (self._scratch / "reserve").unlink(missing_ok=True)
            try:
                self._attach()
                self._longest = sys.maxsize  # the run is winding down, so its memory is left unlimited
                if not self._holds(batch):  # a commit can raise and still be durable
                    self._write(batch)
            except (duckdb.Error, OSError):
                raise RefoldError(f"{self.trouble}\nMake room, then use `refold resume`.") from None

    @contextmanager
    def _blaming_the_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RefoldError(f"{self.path}: cannot write the log here: {error.strerror}.") from None
        except duckdb.Error as error:
            raise RefoldError(self._cannot_write(error)) from None

    def _cannot_write(self, error: Exception) -> str:
        return f"{self.path}: cannot write the log: {database.first_line(error)}"
