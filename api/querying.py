"""Status, SQL and events. `reading.Log` has these too; by themselves they load no statistics."""

from collections.abc import Callable, Iterator
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

import msgspec

from refold.analysis.status import Status, status, watch_status
from refold.analysis.tables import Table, export
from refold.arguments import LOG, Place
from refold.events.base import Event
from refold.events.errors import RefoldError
from refold.events.queries import Result, confine, run_query, users_sql, write_parquet
from refold.events.reader import Reader, Recorded, open_reader
from refold.runtime.files.outputs import Output

if TYPE_CHECKING:
    import pandas

P = ParamSpec("P")
T = TypeVar("T")
E = TypeVar("E", bound=Event)

FileForm = Literal["json", "csv", "markdown", "latex", "parquet"]
_BY_SUFFIX: dict[str, FileForm] = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".parquet": "parquet",
}


def _as_json(result: Result) -> str:
    return msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(result.objects()).decode()


def method(ask: Callable[Concatenate[Reader, P], T]) -> Callable[Concatenate["Queries", P], T]:
    """A function of a reader, as a method that opens the log for it."""

    @wraps(ask)
    def opening(log: "Queries", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        with open_reader(log.path) as reader:
            return ask(reader, *arguments, **keywords)

    return opening


class Queries:
    def __init__(self, path: Place = LOG) -> None:
        self.path = Path(path)

    runs = method(Reader.runs)
    run = method(Reader.run)
    texts = method(Reader.texts)
    status = method(status)

    def watch(self, run: str | None = None) -> Iterator[Status]:
        """A run's status now and after each change, until it stops."""
        return watch_status(self.path, run)

    def sql(self, query: str, *, run: str | None = None) -> list[dict[str, Any]]:
        """The rows of one SELECT, over every run or one."""
        return self.table(query, run=run).objects()

    def table(self, query: str, *, run: str | None = None) -> Result:
        """As `sql`, as column names and tuples."""
        with open_reader(self.path) as reader:
            confine(reader, run)
            return run_query(reader, query)

    def frame(self, query: str, *, run: str | None = None) -> "pandas.DataFrame":
        """As `sql`, in a pandas data frame."""
        if not find_spec("pandas"):
            raise RefoldError("data frames need pandas. Install it, or use Log.sql.")
        with open_reader(self.path) as reader:
            confine(reader, run)
            with users_sql(reader, query) as result:
                return result.df()

    def save(self, query: str, out: Place, *, run: str | None = None, form: FileForm | None = None) -> None:
        """As `sql`, into a file: by default in the format that its suffix names."""
        form = form or _BY_SUFFIX.get(Path(out).suffix.lower())
        if form is None:
            raise RefoldError(f"{out}: end its name in {', '.join(_BY_SUFFIX)}, or give --format.")
        with (
            open_reader(self.path) as reader,
            Output(Path(out), "the result of a query").writing() as partial,
        ):
            confine(reader, run, may_write=partial)
            if form == "parquet":
                write_parquet(reader, query, partial)
                return
            result = run_query(reader, query)
            table = Table("", result.columns, result.rows)
            text = _as_json(result) if form == "json" else export([table], form)
            partial.write_text(text, encoding="utf-8", newline="")

    def events(self, *kinds: type[E], run: str | None = None) -> Iterator[Recorded[E]]:
        """A run's typed events in order, for a fold of your own. The log is open until they are used up."""
        with open_reader(self.path) as reader:
            yield from reader.events(reader.run(run).id, *kinds)
