"""A copy of the log that other processes can read while DuckDB's lock shuts them out of the file.

The writer holds a lock on the folder `LOG.live`, and adds immutable Parquet segments to the generation that
`current` links to. When segments pile up, they are merged into a new generation. A reader locks the
generation that it reads, which keeps it from being removed and never makes the writer wait.
"""

import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from refold.events.database import Connection, create_file, literal, packaged_sql
from refold.events.locks import try_lock

MERGE_AT = 256


def live_folder(log: Path) -> Path:
    log = Path(os.path.realpath(log))  # `resolve` raises on a loop of links
    return log.with_name(log.name + ".live")


def tables_over(patterns: Sequence[str]) -> str:
    """SQL that defines the stored tables as views over segments."""
    segments = f"read_parquet([{', '.join(map(literal, patterns))}], hive_partitioning = false)"
    return packaged_sql("refold.events", "mirror_tables.sql").format(segments=segments)


class Mirror:
    """The writer's side."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._generation: Path | None = None
        self._merged: list[Path] = []
        self._loose = 0
        self._merged_seq = self._exported_seq = 0

    def export(self, connection: Connection, last_seq: int) -> None:
        """Bring the mirror up to the event `last_seq`, which must be committed."""
        if self._generation is None or self._loose >= MERGE_AT:
            self._begin_generation(connection, last_seq)
        elif last_seq > self._exported_seq:
            self._write_segment(connection, self._generation, self._exported_seq, last_seq)
            self._loose += 1
        self._exported_seq = last_seq

    def _begin_generation(self, connection: Connection, last_seq: int) -> None:
        generation = self._folder / f"generation-{uuid4().hex[:12]}"
        generation.mkdir()
        merged = [generation / segment.name for segment in self._merged]
        for old, new in zip(self._merged, merged, strict=True):
            new.hardlink_to(old)
        merged.append(self._write_segment(connection, generation, self._merged_seq, last_seq))
        link = generation / "link"
        link.symlink_to(generation.name)
        link.replace(self._folder / "current")
        if self._generation is None:
            pattern = f"{glob.escape(str(self._folder))}/current/*.parquet"
            create_file(connection, generation / "log.duckdb", tables_over([pattern]))
            (generation / "log.duckdb").replace(self._folder / "log.duckdb")
        # The generation before this one stays, for a stock client in the middle of a query.
        _remove_generations(self._folder, keep=(generation, self._generation))
        self._generation, self._merged, self._merged_seq, self._loose = generation, merged, last_seq, 0

    def _write_segment(self, connection: Connection, generation: Path, after: int, last: int) -> Path:
        partial = generation / "partial"
        script = packaged_sql("refold.events", "mirror_segment.sql")
        connection.execute(script.format(after=after, last=last, path=literal(partial)))
        return partial.replace(generation / f"{after:012}-{last:012}.parquet")


def clear(folder: Path) -> None:
    """Remove all of a mirror that nobody is reading. The caller holds the folder's lock."""
    for entry in folder.iterdir():
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
    _remove_generations(folder, keep=())


def remove(folder: Path) -> None:
    clear(folder)
    with suppress(OSError):  # the last reader removes what is left
        folder.rmdir()


def _remove_generations(folder: Path, keep: Sequence[Path | None]) -> None:
    for generation in folder.glob("generation-*"):
        if generation not in keep and (lock := try_lock(generation)):
            with lock:
                shutil.rmtree(generation)


def has_writer(log: Path) -> bool:
    try:
        lock = try_lock(live_folder(log), shared=True)
    except FileNotFoundError:
        return False
    if lock is None:
        return True
    with lock:
        return False


@contextmanager
def pinned_segments(log: Path) -> Iterator[list[str]]:
    """The mirror's segments as they are now, kept until the block ends. Empty if there is no mirror yet."""
    folder = live_folder(log)
    try:
        generation = folder / (folder / "current").readlink()
        pin = try_lock(generation, shared=True)
    except FileNotFoundError:
        pin = None
    if pin is None:
        yield []
        return
    try:
        with pin:
            yield [glob.escape(str(segment)) for segment in _without_gaps(generation)]
    finally:
        with suppress(OSError):
            if lock := try_lock(folder):
                with lock:
                    remove(folder)


def _without_gaps(generation: Path) -> Iterator[Path]:
    """A listing can miss a file that appears while it is made, and still hold a later one."""
    reached = 0
    for segment in sorted(generation.glob("*.parquet")):
        after, last = map(int, segment.stem.split("-"))
        if after != reached:
            return
        reached = last
        yield segment
