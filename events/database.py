"""The log's file: its format and its views, and the DuckDB calls that every user of it makes."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path

import duckdb
import msgspec

from refold.events.base import Record, digest
from refold.events.errors import RefoldError

FORMAT_VERSION = 2
TABLES = ("stored_events", "stored_texts", "stored_candidates")  # those that the views are over

Connection = duckdb.DuckDBPyConnection

_EMPTY_LOG: list[bytes] = []  # the first that this process made; making one is half the cost of a short run


class LogLocked(RefoldError):
    """Another program has the file open."""


class LogDamaged(RefoldError):
    """The file or its WAL is not as it was written."""


class Format(Record, frozen=True):
    """The one row of the table `refold_format`. `formats/2.sql` explains it."""

    version: int
    needs_wal: bool = False
    views: str = ""


def packaged_sql(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def file_name(path: Path) -> str:
    """A path as DuckDB takes it: in UTF-8, whatever the locale."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise RefoldError(f"{path}: DuckDB cannot open a path that is not UTF-8. Use another.") from None


def literal(value: object) -> str:
    """A string in SQL, for the statements that take no parameters."""
    text = file_name(value) if isinstance(value, Path) else str(value)
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def connect(settings: Mapping[str, str] | None = None) -> Connection:
    """An empty database in memory, which fetches no extension and prints nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **(settings or {})})
    connection.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return connection


def wal_of(path: Path) -> Path:
    """Where DuckDB keeps the commits that it has not yet moved into the file."""
    return Path(os.path.realpath(path) + ".wal")  # `resolve` raises on a loop of links


def require_log(path: Path) -> None:
    """For those who need a log that exists, where opening it to write would make one."""
    if not path.exists():
        raise RefoldError(f"{path}: no such log. Make one with `refold demo` or `refold run`, or use --log.")


def attach(connection: Connection, path: Path, options: str, through: Path | None = None) -> Format:
    """Use the file as the catalog `log`, if this release can read it. `through` is another name of it."""
    foreign = RefoldError(f"{path}: not a refold log. Name another file with --log.")
    if not path.is_file():
        raise foreign
    # Absolute, or DuckDB would read a meaning into a name such as `:memory:` or `~`.
    name = literal((through or path).absolute())
    try:
        with reporting_damage(path):
            connection.execute(f"ATTACH {name} AS log (TYPE duckdb, {options}); USE log")
            ((row,),) = connection.execute("SELECT refold_format FROM refold_format").fetchall()
    except duckdb.CatalogException:
        raise foreign from None
    except duckdb.Error as error:
        cause = first_line(error)
        if isinstance(error, duckdb.ResourceInUseException) or "Could not set lock" in cause:
            raise LogLocked(f"{path}: another program has the log open. Close it. ({cause})") from None
        if "not a valid DuckDB" in cause:
            raise foreign from None
        raise RefoldError(f"{path}: cannot open the log: {cause}") from None
    found = msgspec.convert(row, Format)
    if found.version > FORMAT_VERSION:
        raise RefoldError(
            f"{path}: the log has format {found.version}, and this refold reads up to {FORMAT_VERSION}. "
            "Upgrade refold."
        )
    return found


def is_in_sequence(connection: Connection) -> bool:
    """Whether the events are numbered from 1, with no gap and no repeat."""
    query = "SELECT count(*) = coalesce(max(seq), 0) FROM log.stored_events"
    return connection.execute(query).fetchall() == [(True,)]


def create_file(path: Path) -> None:
    """Write an empty log, which clients since DuckDB 1.2 open."""
    if _EMPTY_LOG:
        with path.open("wb") as file:
            file.write(_EMPTY_LOG[0])
            file.flush()
            os.fsync(file.fileno())
        return
    with connect() as connection:
        connection.execute(f"ATTACH {literal(path.absolute())} AS log (STORAGE_VERSION 'v1.2.0'); USE log")
        migrate(connection, Format(0))
        connection.execute("CHECKPOINT log")
    _EMPTY_LOG.append(path.read_bytes())


def create_views_file(connection: Connection, path: Path, log: Path) -> None:
    """Write a database of the views alone, which open `log` only for as long as a query lasts."""
    name = literal(glob.escape(file_name(log)))
    # A macro is bound when it is made, which would open the log a second time. So it sees empty tables.
    script = "".join(f"CREATE TABLE {table} AS FROM log.{table} LIMIT 0;" for table in TABLES) + _views()
    for table in TABLES:
        script += (
            f"DROP TABLE {table}; CREATE VIEW {table} AS FROM read_duckdb({name}, table_name = '{table}');"
        )
    unbound = re.sub(r"( VIEW \w+) AS\b", r"\1 WITH (defer_binding = true) AS", script)
    connection.execute(f"ATTACH {literal(path)} AS views; USE views; BEGIN; {unbound} COMMIT")
    connection.execute("CHECKPOINT views; USE memory; DETACH views")


def migrate(connection: Connection, found: Format) -> None:
    """Give the attached log this release's format and views, all or nothing."""
    if not has_current_views(found):
        steps = range(found.version + 1, FORMAT_VERSION + 1)
        script = "".join(packaged_sql("refold.events", f"formats/{step}.sql") for step in steps)
        stamp = f"UPDATE refold_format SET views = '{digest(_views())}'"
        connection.execute(f"BEGIN; {script} {_views()}\n{stamp}; COMMIT")


def has_current_views(found: Format) -> bool:
    return found.version == FORMAT_VERSION and found.views == digest(_views())


def use_own_views(connection: Connection) -> None:
    """Use this release's views, defined in memory where they can be changed, and not those in the file."""
    if connection.execute("SELECT current_database()").fetchall() == [("log",)]:
        tables = "".join(f"CREATE VIEW {table} AS FROM log.{table};" for table in TABLES)
        connection.execute(f"USE memory; {tables} {_views()}")
        connection.execute(
            "CREATE VIEW stored_episodes AS SELECT seq, run, episode, controller FROM episode_starts"
        )


@cache
def _views() -> str:
    scripts = sorted(files("refold.events").joinpath("views").iterdir(), key=lambda script: script.name)
    return "\n".join(script.read_text(encoding="utf-8") for script in scripts)


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """DuckDB reads a block only when it needs it, so a damaged file opens and fails later."""
    try:
        yield
    except duckdb.Error as error:
        cause = first_line(error)
        if "replaying WAL" in cause or "Corrupt WAL" in cause:
            raise LogDamaged(
                f"{wal_of(path)} is damaged, or belongs to another copy of the log. Restore the two files "
                f"together, or move it away to go on without its events. ({cause})"
            ) from None
        if "Could not read enough bytes" in cause:
            raise LogDamaged(f"{path}: the log is cut short. Copy it again, whole. ({cause})") from None
        if "Corrupt database file" in cause or isinstance(error, duckdb.SerializationException):
            raise LogDamaged(f"{path}: a block of the log is damaged. Restore a copy. ({cause})") from None
        raise


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
