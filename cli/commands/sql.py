from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from refold.analysis.tables import Table, export
from refold.cli.options import DEFAULT_LOG, Json, LogPath
from refold.cli.output import print_json, to_json
from refold.cli.tables import print_tables
from refold.events.errors import RefoldError
from refold.events.queries import confine, run_query, write_parquet
from refold.events.reader import open_reader
from refold.runtime.files.outputs import Output

Form = Literal["table", "json", "csv", "markdown", "latex", "parquet"]
_BY_SUFFIX: dict[str, Form] = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".parquet": "parquet",
}


def command(
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],  # it may start with a comment
    /,
    *,
    log: LogPath = DEFAULT_LOG,
    run: str | None = None,
    json: Json = False,
    csv: bool = False,
    form: Annotated[Form | None, Parameter(name="--format")] = None,
    out: Path | None = None,
) -> None:
    """Query the log. It works during a run, and cannot change anything.

    Example: refold sql "SELECT controller, avg(solved::INT) FROM episodes GROUP BY ALL"

    Parameters
    ----------
    query
        One SELECT statement. `SHOW TABLES` lists the views.
    run
        See one run alone; by default the views hold every run.
    csv
        Short for --format csv.
    form
        How to write the rows.
    out
        Write to this file, in the format that its suffix names.
    """
    form = "json" if json else "csv" if csv else form
    if out is None:
        _print(log, query, run, form or "table")
    else:
        _write(log, query, run, form or _BY_SUFFIX.get(out.suffix.lower()), out)


def _print(log: Path, query: str, run: str | None, form: Form) -> None:
    if form == "parquet":
        raise RefoldError("Parquet needs a file. Name one with --out.")
    with open_reader(
        log
    ) as reader:  # closed before a pager can hold it, which would keep a run from starting
        confine(reader, run)
        result = run_query(reader, query)
    if form == "json":
        print_json(result.objects())
    else:
        print_tables([Table("", result.columns, result.rows)], form)


def _write(log: Path, query: str, run: str | None, form: Form | None, out: Path) -> None:
    if form is None or form == "table":
        raise RefoldError(f"{out}: end its name in {', '.join(_BY_SUFFIX)}, or give --format.")
    with open_reader(log) as reader, Output(out, "the result of a query").writing() as partial:
        confine(reader, run, may_write=partial)
        if form == "parquet":
            write_parquet(reader, query, partial)
            return
        result = run_query(reader, query)
        table = Table("", result.columns, result.rows)
        text = to_json(result.objects()) if form == "json" else export([table], form)
        partial.write_text(text, encoding="utf-8", newline="")
