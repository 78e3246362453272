"""Users' SQL. It can read the log's views and nothing else, and it can write nothing."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from refold.events.base import Record
from refold.events.database import (
    TABLES,
    Connection,
    file_name,
    identifier,
    literal,
    reporting_damage,
    use_own_views,
)
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.repair import FIELDS
from refold.events.waiting import result_of

T = TypeVar("T")

_HARMLESS = {
    *("range", "generate_series", "unnest", "json_each", "json_tree"),
    *("duckdb_views", "duckdb_tables", "duckdb_columns", "duckdb_functions", "pragma_table_info"),
    *("answer_classes_with", "coverage_with"),
}


class Result(Record, frozen=True):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def objects(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def confine(reader: Reader, run: str | None = None, *, may_write: Path | None = None) -> None:
    """Make a reader ready for users' SQL, for good: over one run if given, and shut off from other files."""
    connection = reader.connection
    if connection.execute("SELECT current_setting('lock_configuration')").fetchall() == [(True,)]:
        return
    use_own_views(connection)
    runs = [reader.run(run)] if run else reader.runs()
    if run:
        for table in set(TABLES) - {"stored_texts"}:
            _redefine(connection, table, f"SELECT * FROM whole_{table} WHERE run = {literal(runs[0].id)}")
    taken = {column[0].lower() for column in connection.execute("FROM candidates LIMIT 0").description}
    own = {field.lower(): field for each in runs for field in each.started.fields if field not in FIELDS}
    if columns := [
        f"extra[{literal(own[key])}] AS {identifier(own[key])}" for key in own if key not in taken
    ]:
        _redefine(connection, "candidates", f"SELECT *, {', '.join(columns)} FROM whole_candidates")
    connection.execute(
        f"SET allowed_paths = [{literal(may_write) if may_write else ''}];"
        "SET enable_external_access = false; SET lock_configuration = true"
    )


def _redefine(connection: Connection, view: str, query: str) -> None:
    connection.execute(f"ALTER VIEW {view} RENAME TO whole_{view}; CREATE VIEW {view} AS {query}")


@contextmanager
def users_sql(reader: Reader, query: str) -> Iterator[Connection]:
    """Run one SELECT that holds a user's text. An error in it, also while fetching, is the user's."""
    confine(reader)
    with _blaming_the_query(reader):
        _require_select(reader.connection, query)
        yield _interruptibly(reader.connection, lambda: reader.connection.execute(query))


def _interruptibly(connection: Connection, work: Callable[[], T]) -> T:
    """In a thread, since DuckDB can miss Ctrl-C for as long as one step of a query lasts."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(int).result()  # starts the thread, so that Ctrl-C cannot fall between that and `try`
        running = thread.submit(work)
        try:
            return result_of(running)
        finally:
            while not running.done():
                connection.interrupt()
                wait([running], timeout=0.05)


@contextmanager
def _blaming_the_query(reader: Reader) -> Iterator[None]:
    try:
        with reporting_damage(reader.path):
            yield
    except duckdb.Error as error:
        raise RefoldError(f"SQL: {' '.join(str(error).splitlines()[:2]).strip()}") from None


def _require_select(connection: Connection, query: str) -> None:
    """A statement's type is not enough: DuckDB takes COPY inside a WITH clause for a SELECT."""
    statements = connection.extract_statements(query)
    refusal = RefoldError("SQL: give one SELECT statement. The log is read-only.")
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        raise refusal
    ((tree,),) = connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    nodes = [json.loads(tree)]
    if nodes[0]["error"]:
        raise refusal
    while nodes:
        node = nodes.pop()
        children = node.values() if isinstance(node, dict) else node
        nodes += (child for child in children if isinstance(child, dict | list))
        kind = node.get("type") if isinstance(node, dict) else None
        if isinstance(kind, str) and kind.endswith("_QUERY_NODE"):
            raise refusal
        if kind == "TABLE_FUNCTION" and (name := node["function"]["function_name"].lower()) not in _HARMLESS:
            raise RefoldError(f"SQL: {name}() is not allowed here. A query reads the log's views alone.")


def run_query(reader: Reader, query: str) -> Result:
    """A user's query, with JSON columns decoded."""
    with users_sql(reader, query) as result:
        described, rows = result.description, _interruptibly(result, result.fetchall)
    if nested := {index for index, column in enumerate(described) if str(column[1]) == "JSON"}:
        rows = [
            tuple(json.loads(cell) if index in nested and cell else cell for index, cell in enumerate(row))
            for row in rows
        ]
    return Result(_distinct([column[0] for column in described]), rows)


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and a row object would then lose one."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct


def write_parquet(reader: Reader, query: str, out: Path) -> None:
    confine(reader, may_write=out)
    with _blaming_the_query(reader):
        _require_select(reader.connection, query)
        rows = reader.connection.sql(query)
        _interruptibly(reader.connection, lambda: rows.write_parquet(file_name(out), use_tmp_file=False))
