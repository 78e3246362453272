"""The folder `LOG.live`, through which one writer and any number of readers share a log.

DuckDB changes the blocks that a reader uses only at a checkpoint. Until then, commits go to the WAL. So
readers and the writer have the file open together, and all that they must agree on is when to checkpoint.

    LOG.live/            readers hold a shared lock on it, and a checkpoint needs the exclusive one
      writer/            the writer holds its lock
        open             the writer has opened the file, and readers may follow
      log.duckdb         views for the stock client, which read the log afresh at each query
      checkpoint-due     the last to leave should make a checkpoint
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from refold.events import database
from refold.events.errors import RefoldError
from refold.events.locks import FolderLock, try_lock

PATIENCE_SECONDS = 300.0
SMALL_WAL_BYTES = 1024**2


def attempts(seconds: float) -> Iterator[None]:
    """One step at once, and more at short intervals until the time is up."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(0.02)
        yield


class LiveFolder:
    def __init__(self, log: Path) -> None:
        self.log = log
        self.path = Path(os.path.realpath(log) + ".live")
        self.writer = self.path / "writer"
        self.open = self.writer / "open"
        self.views = self.path / "log.duckdb"
        self.checkpoint_due = self.path / "checkpoint-due"

    def has_writer(self) -> bool:
        try:
            lock = try_lock(self.writer, shared=True)
        except OSError:
            return False
        if lock is None:
            return True
        with lock:
            return False

    def lock_as_reader(self) -> FolderLock:
        """Hold off checkpoints, once any writer has the file open. Raises OSError in a read-only folder."""
        for _ in attempts(PATIENCE_SECONDS):
            if (self.open.exists() or not self.has_writer()) and (lock := self._try_sharing()):
                return lock
        raise self._busy()

    def lock_as_writer(self) -> FolderLock:
        refusals = 0  # a reader also takes the lock for an instant, to see whether it is held
        for _ in attempts(PATIENCE_SECONDS):
            if sharing := self._try_sharing():
                with sharing:  # keeps the folder from being removed
                    self.writer.mkdir(exist_ok=True)
                    if lock := try_lock(self.writer):
                        self.open.unlink(missing_ok=True)
                        return lock
            if (refusals := refusals + self.has_writer()) > 20:
                raise RefoldError(
                    f"{self.log}: another refold is writing this log. "
                    "Wait for it, or name another with --log."
                )
        raise self._busy()

    @contextmanager
    def without_readers(self) -> Iterator[bool]:
        """Keep readers out for the block, and say whether that could be done."""
        if lock := try_lock(self.path):
            with lock:
                yield True
        else:
            yield False

    def leave(self, patience: float = 0.0) -> None:
        """The last to leave makes the checkpoint that is due, and removes the folder."""
        # Should the checkpoint fail, the events stay in the WAL and it stays due.
        with suppress(OSError, RefoldError, duckdb.Error):
            for _ in attempts(patience):
                if self.has_writer():
                    return
                with self.without_readers() as alone:
                    if alone and not self.has_writer():
                        if self.checkpoint_due.exists():
                            self._make_last_checkpoint()
                        shutil.rmtree(self.path)
                        return

    def _make_last_checkpoint(self) -> None:
        # A checkpoint starts a row group in new blocks of 256 KB. Those of short runs are merged up to the
        # least size that DuckDB allows, since merging compresses all their rows again.
        wal = database.wal_of(self.log)
        small = not wal.exists() or wal.stat().st_size < SMALL_WAL_BYTES
        with database.connect({"threads": "1"} | ({} if small else {"max_vacuum_tasks": "0"})) as connection:
            connection.execute("PRAGMA disable_checkpoint_on_shutdown")
            database.attach(connection, self.log, "ROW_GROUP_SIZE 2048" if small else "READ_ONLY false")
            if database.is_in_sequence(connection):
                connection.execute("UPDATE refold_format SET needs_wal = false; CHECKPOINT log")

    def _try_sharing(self) -> FolderLock | None:
        with suppress(FileExistsError):  # `exist_ok` fails if the folder is removed at that moment
            self.path.mkdir()
        with suppress(FileNotFoundError):
            return try_lock(self.path, shared=True)
        return None

    def _busy(self) -> RefoldError:
        return RefoldError(f"{self.log}: another refold has kept the log to itself for minutes. Try again.")
