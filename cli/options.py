"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

DEFAULT_LOG = Path("refold.duckdb")

LogPath = Annotated[Path, Parameter(name="--log", help="The log file, which records every run.")]
RunId = Annotated[str | None, Parameter(name="--run", help="A run's id or name; by default the latest.")]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.")]
Workers = Annotated[int | None, Parameter(help="Checks at a time; by default one per processor.")]
CheckSeconds = Annotated[float, Parameter(name="--timeout", help="Seconds that one check may take.")]
CheckMegabytes = Annotated[int, Parameter(name="--memory", help="Megabytes that one check may use.")]
DafnyOptions = Annotated[
    tuple[str, ...],
    Parameter(
        name="--dafny-option",
        help="An option for Dafny, such as --function-syntax=3. Repeatable.",
        allow_leading_hyphen=True,
        consume_multiple=False,
        negative=(),
    ),
]
MaxCalls = Annotated[int | None, Parameter(help="Stop before paying for more calls than this.")]
MaxTokens = Annotated[int | None, Parameter(help="Stop before paying for more tokens than this, in and out.")]
MaxDollars = Annotated[float | None, Parameter(help="Stop before spending more US dollars than this.")]
Cluster = Annotated[
    str | None, Parameter(help="Do the checks on the Dask cluster with this scheduler address.")
]
InFlight = Annotated[
    int | None,
    Parameter(help="Episodes under way at once; by default enough to keep models and checkers busy."),
]
ModelOptionsFile = Annotated[
    Path | None,
    Parameter(name="--options", help="A TOML file with a model's price, concurrency, address or time limit."),
]
