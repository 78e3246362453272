"""The writer's hold on the log's file. Everything here blocks, so `log.py` calls it from threads."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

import duckdb

from refold.events import database, mirror
from refold.events.database import Connection, LogLocked
from refold.events.errors import RefoldError
from refold.events.locks import FolderLock, try_lock

READER_PATIENCE_SECONDS = 10.0
RESERVE_BYTES = 16 * 1024**2
SMALL_LOG_BYTES = 8 * 1024**2
CACHE_BYTES = 256 * 1024**2
# DuckDB works on 2,048 rows at a time, and writing Parquet holds several copies of them.
WORKING_ROWS = 8 * 2048

# One thread keeps DuckDB off the verifiers' processors.
# A vacuum would merge the last row groups at a checkpoint, and hold up appends to compress them again.
_SETTINGS = {"threads": "1", "max_vacuum_tasks": "0"}


@dataclass
class Batch:
    """Rows that are committed together, in the order of `database.TABLES`."""

    events: list[tuple[object, ...]] = field(default_factory=list)
    texts: list[tuple[object, ...]] = field(default_factory=list)
    candidates: list[tuple[object, ...]] = field(default_factory=list)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trouble: str | None = None  # a write failed once; the run should wind down
        self._folder = mirror.live_folder(path)
        self._mirror = mirror.Mirror(self._folder)
        self._shared_use = Lock()  # keeps other threads off the connection while it is replaced
        self._exporting: Connection | None = None
        self._longest = 0
        with ExitStack() as stack:
            stack.enter_context(self._become_the_writer())
            stack.callback(mirror.remove, self._folder)
            mirror.clear(self._folder)
            self._connection = self._open()
            with database.reporting_damage(path):
                self.last_seq = self._read_last_seq()
                self._allow_for(self._read_longest())
            self._held = stack.pop_all()
        self._reserve_space()

    def commit(self, batch: Batch) -> None:
        """Make the batch durable, all of it or none."""
        try:
            self._write(batch)
        except duckdb.Error as error:
            self._recover(batch, error)
        self.last_seq += len(batch.events)

    def export(self) -> None:
        with self.cursor() as cursor:
            if self.trouble:
                return
            self._exporting = cursor
            try:
                self._mirror.export(cursor, self.last_seq)
            except duckdb.InterruptException:
                pass
            except (duckdb.Error, OSError) as error:
                self.trouble = f"{self._folder}: cannot write: {database.first_line(error)}"
            finally:
                self._exporting = None

    def abandon_export(self) -> None:
        if cursor := self._exporting:
            with suppress(duckdb.ConnectionException):
                cursor.interrupt()

    @contextmanager
    def cursor(self) -> Iterator[Connection]:
        with self._shared_use, database.reporting_damage(self.path), self._connection.cursor() as cursor:
            yield cursor

    def close(self) -> None:
        # Should closing fail, what was committed is in the WAL.
        with self._shared_use, self._held, suppress(duckdb.Error, OSError), closing(self._connection):
            if self.path.stat().st_size < SMALL_LOG_BYTES:  # or each short run would add half a megabyte
                self._connection.execute("RESET max_vacuum_tasks")

    def _become_the_writer(self) -> FolderLock:
        deadline = time.monotonic() + READER_PATIENCE_SECONDS
        refusals = 0
        # A reader also takes the lock for an instant: to see whether it is held, or to remove a mirror.
        while refusals < 20 and time.monotonic() < deadline:
            try:
                self._folder.mkdir(exist_ok=True)
            except OSError as error:
                raise RefoldError(f"{self.path}: cannot write the log here: {error.strerror}.") from None
            with suppress(FileNotFoundError):
                if lock := try_lock(self._folder):
                    return lock
            refusals += mirror.has_writer(self.path)
            time.sleep(0.025)
        raise RefoldError(
            f"{self.path}: another refold is writing this log. Wait for it, or name another with --log."
        )

    def _open(self) -> Connection:
        if not os.path.lexists(os.path.realpath(self.path)):
            self._create()
        with database.connect() as probe:  # opening a stranger's database to write could change it
            database.attach(probe, self.path, read_only=True)
        deadline = time.monotonic() + READER_PATIENCE_SECONDS
        while True:
            try:
                return self._attach()
            except LogLocked:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _attach(self) -> Connection:
        connection = database.connect(_SETTINGS | {"temp_directory": str(self._folder / "spill")})
        database.attach(connection, self.path, read_only=False)
        database.view_attached_log(connection)
        connection.execute("USE log")  # its cursors stay in memory, where the views are
        self._appenders = [connection.appender(table) for table in database.TABLES]
        return connection

    def _create(self) -> None:
        fresh = self._folder / "new.duckdb"
        schema = database.packaged_sql("refold.events", "schema.sql")
        try:
            with database.connect() as connection:
                version = f"INSERT INTO refold_format VALUES ({database.FORMAT_VERSION})"
                database.create_file(connection, fresh, schema + version)
        except duckdb.Error as error:
            raise RefoldError(f"{self.path}: cannot create the log: {database.first_line(error)}") from None
        target = self.path.resolve()
        target.with_name(target.name + ".wal").unlink(missing_ok=True)  # left by a log that was deleted
        fresh.replace(target)
        parent = os.open(target.parent, os.O_RDONLY)
        os.fsync(parent)
        os.close(parent)

    def _read_last_seq(self) -> int:
        ((last,),) = self._connection.execute("SELECT coalesce(max(seq), 0) FROM stored_events").fetchall()
        return int(last)

    def _read_longest(self) -> int:
        bodies = "SELECT max(strlen(body)) FROM stored_events"
        query = f"SELECT greatest(0, ({bodies}), max(strlen(text))) FROM stored_texts"
        ((longest,),) = self._connection.execute(query).fetchall()
        return int(longest)

    def _allow_for(self, length: int) -> None:
        """Keep DuckDB's cache from growing with the log, but leave it room to work on texts this long."""
        if length > self._longest:
            self._longest = length
            self._connection.execute(f"SET memory_limit = '{CACHE_BYTES + WORKING_ROWS * length}B'")

    def _reserve_space(self) -> None:
        """Hold some of the disk, so that replies already paid for can be written when it fills."""
        reserve = self._folder / "reserve"
        try:
            reserve.write_bytes(bytes(RESERVE_BYTES))
        except OSError:
            reserve.unlink(missing_ok=True)

    def _write(self, batch: Batch) -> None:
        self._allow_for(max(len(str(row[-1])) for row in (*batch.events, *batch.texts)))
        self._connection.begin()
        tables = (batch.events, batch.texts, batch.candidates)
        for appender, rows in zip(self._appenders, tables, strict=True):
            if rows:
                appender.append_rows(rows)
                appender.flush()
        self._connection.commit()

    def _recover(self, batch: Batch, error: duckdb.Error) -> None:
        self.trouble = f"{self.path}: cannot write the log: {database.first_line(error)}"
        with self._shared_use:
            with suppress(duckdb.Error):
                self._connection.execute("PRAGMA disable_checkpoint_on_shutdown")
            with suppress(duckdb.Error):
                self._connection.close()
            (self._folder / "reserve").unlink(missing_ok=True)
            try:
                self._connection = self._attach()
                self._longest = sys.maxsize  # the run is winding down, so its memory is left unlimited
                # A checkpoint needs more room than the events do.
                self._connection.execute("SET checkpoint_threshold = '1TB'")
                self._connection.execute("PRAGMA disable_checkpoint_on_shutdown")
                if self._read_last_seq() == self.last_seq:  # a commit can raise and still be durable
                    self._write(batch)
            except duckdb.Error:
                raise RefoldError(f"{self.trouble}\nMake room, then use `refold resume`.") from None
