from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from refold.analysis.tables import Table
from refold.cli.options import DEFAULT_LOG, Json, LogPath
from refold.cli.output import print_json
from refold.cli.tables import print_tables
from refold.events.errors import RefoldError
from refold.querying import Queries

Form = Literal["table", "json", "csv", "markdown", "latex", "parquet"]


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
    if out is not None:
        Queries(log).save(query, out, run=run, form=None if form == "table" else form)
    elif form == "parquet":
        raise RefoldError("Parquet needs a file. Name one with --out.")
    elif form == "json":
        print_json(Queries(log).sql(query, run=run))
    else:
        result = Queries(log).table(query, run=run)
        print_tables([Table("", result.columns, result.rows)], form or "table")
