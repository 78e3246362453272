"""Opening a log read-only, and making sure that its file and its WAL belong together."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from refold.events import database
from refold.events.base import Record
from refold.events.database import Connection, Format, LogDamaged, LogLocked
from refold.events.live import LiveFolder, attempts
from refold.events.locks import drop_process_lock

WRITER_PATIENCE_SECONDS = 2.0


class Snapshot(Record, frozen=True):
    connection: Connection
    format: Format
    stale_wal: bool = False  # the WAL was left out, since the file has all its events


@contextmanager
def open_snapshot(path: Path, *, allow_doubled: bool = False) -> Iterator[Snapshot]:
    """The log as it is now, whatever a writer adds. It never makes a writer wait."""
    live = LiveFolder(path)
    for _ in attempts(WRITER_PATIENCE_SECONDS):
        if not live.has_writer():
            database.require_log(path)
        with database.reporting_damage(path), ExitStack() as stack:
            stack.callback(live.leave)
            with suppress(OSError):  # in a read-only folder, DuckDB's own lock protects us
                stack.enter_context(live.lock_as_reader())
            try:
                snapshot = whole_snapshot(live, stack, allow_doubled=allow_doubled)
            except LogLocked as error:  # perhaps by a writer that started a moment ago
                locked = error
            else:
                if _lost_its_only_run(snapshot, path):
                    raise _missing_wal(path)
                yield snapshot
                return
    raise locked


def whole_snapshot(live: LiveFolder, stack: ExitStack, *, allow_doubled: bool = False) -> Snapshot:
    """For one who holds off checkpoints until `stack` closes."""
    log, wal = live.log, database.wal_of(live.log)
    both = _attach(live, stack, with_wal=True)
    if both.format.needs_wal and not wal.exists() and not live.checkpoint_due.exists():
        raise _missing_wal(log)
    if database.is_in_sequence(both.connection):
        return both
    alone = _attach(live, stack, with_wal=False) if wal.exists() else both
    if not database.is_in_sequence(alone.connection):
        if allow_doubled:
            return both
        raise LogDamaged(
            f"{log}: the log holds some events twice, since it was written beside the .wal of an earlier "
            f"copy. `refold merge {log} --log NEW` writes it again without the repeats."
        )
    if alone.format.needs_wal or _distinct_events(both) != _distinct_events(alone):
        raise LogDamaged(
            f"{wal} belongs to another copy of the log: its events do not follow from those of {log}. "
            "Put it beside the copy that it came from, or move it away."
        )
    return Snapshot(alone.connection, alone.format, stale_wal=True)


def _missing_wal(log: Path) -> LogDamaged:
    return LogDamaged(
        f"{log}: its last events are in {database.wal_of(log).name}, which is missing. The log was copied "
        "or moved during a run, or after a crash. Put that file beside it. If it is lost, an empty file of "
        "that name lets you go on without those events."
    )


def _lost_its_only_run(snapshot: Snapshot, log: Path) -> bool:
    """Format 1 does not record that it needs a WAL. This is the one case in which it shows."""
    if snapshot.format.version > 1 or database.wal_of(log).exists():
        return False
    return not snapshot.connection.execute("SELECT seq FROM stored_events LIMIT 1").fetchall()


def _distinct_events(snapshot: Snapshot) -> object:
    return snapshot.connection.execute(
        "SELECT count(DISTINCT (seq, recorded_us)) FROM stored_events"
    ).fetchall()


def _attach(live: LiveFolder, stack: ExitStack, *, with_wal: bool) -> Snapshot:
    connection = stack.enter_context(database.connect())
    with ExitStack() as naming:
        name = _second_name(live, naming, with_wal=with_wal)
        found = database.attach(connection, live.log, "READ_ONLY", through=name)
        if name:
            drop_process_lock(name)
    return Snapshot(connection, found)


def _second_name(live: LiveFolder, stack: ExitStack, *, with_wal: bool) -> Path | None:
    """Within one process, DuckDB opens a path for readers or for a writer. Under a hard link it does both."""
    wal = database.wal_of(live.log)
    try:
        folder = Path(stack.enter_context(TemporaryDirectory(dir=live.path)))
        (folder / "log").hardlink_to(os.path.realpath(live.log))
        if with_wal and wal.exists():
            (folder / "log.wal").hardlink_to(wal)
    except OSError:
        return None
    return folder / "log"
