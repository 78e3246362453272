"""The log's file: its format, its views, and opening it without harming anything else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb

from refold.events.errors import RefoldError

FORMAT_VERSION = 1
TABLES = ("stored_events", "stored_texts", "stored_candidates")

Connection = duckdb.DuckDBPyConnection


class LogLocked(RefoldError):
    """Another process has the file open."""


def packaged_sql(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def literal(value: object) -> str:
    """A string in SQL, for the statements that take no parameters."""
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def connect(settings: Mapping[str, str] | None = None) -> Connection:
    """An empty database in memory, which fetches no extension and prints nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **(settings or {})})
    connection.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return connection


def create_views(connection: Connection) -> None:
    """Define the documented views over whatever `TABLES` name."""
    scripts = sorted(files("refold.events").joinpath("views").iterdir(), key=lambda script: script.name)
    connection.execute("\n".join(script.read_text(encoding="utf-8") for script in scripts))


def view_attached_log(connection: Connection) -> None:
    """Define this release's views over the attached log. Those in the file are as old as the file."""
    connection.execute(";".join(f"CREATE VIEW {table} AS FROM log.{table}" for table in TABLES))
    create_views(connection)


def create_file(connection: Connection, path: Path, script: str) -> None:
    """Write a database that clients since DuckDB 1.2 open: the tables of `script`, and the views."""
    connection.execute(f"ATTACH {literal(path)} AS fresh (STORAGE_VERSION 'v1.2.0'); USE fresh; BEGIN")
    connection.execute(script)
    create_views(connection)
    connection.execute("COMMIT; USE memory; DETACH fresh")


def require_log(path: Path) -> None:
    """For those who need a log that exists, where opening it to write would make one."""
    if not path.exists():
        raise RefoldError(f"{path}: no such log. Make one with `refold demo` or `refold run`, or use --log.")


def attach(connection: Connection, path: Path, *, read_only: bool) -> None:
    """Attach the file as `log`, if it is a log that this release can read."""
    foreign = RefoldError(f"{path}: not a refold log. Name another file with --log.")
    if not path.is_file():
        raise foreign
    try:
        # Absolute, or DuckDB would read a meaning into a name such as `:memory:` or `~`.
        connection.execute(f"ATTACH {literal(path.absolute())} AS log (TYPE duckdb, READ_ONLY {read_only})")
        ((version,),) = connection.execute("SELECT max(version) FROM log.refold_format").fetchall()
    except duckdb.CatalogException:
        raise foreign from None
    except duckdb.Error as error:
        cause = first_line(error)
        if "lock" in cause.replace(str(path), "").lower():
            raise LogLocked(f"{path}: another program has the log open. Close it. ({cause})") from None
        if "not a valid DuckDB" in cause:
            raise foreign from None
        raise RefoldError(f"{path}: cannot open the log: {cause}") from None
    if version != FORMAT_VERSION:
        raise RefoldError(
            f"{path}: the log has format {version}, and this refold reads format {FORMAT_VERSION}. "
            "Upgrade refold."
        )


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """DuckDB reads a block only when it needs it, so a file that was cut short opens and fails later."""
    try:
        yield
    except duckdb.IOException as error:
        raise RefoldError(f"{path}: the log is damaged or cut short: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
