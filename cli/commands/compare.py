from typing import Annotated

from cyclopts import Parameter

from refold.analysis.comparison import comparison_tables
from refold.analysis.power import USUAL_DIFFERENCES
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.reading import Log


def command(
    a: str,
    b: str,
    /,
    *,
    power: Annotated[list[float] | None, Parameter(consume_multiple=True, negative=())] = None,
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
    form: Format = "table",
) -> None:
    """Say whether one controller solves more than another.

    Episodes are paired by task, model and seed. The tasks of one family count as one observation.

    Example: refold compare branchcredit creditfree

    Parameters
    ----------
    a
        A controller, RUN:CONTROLLER, or a run that has one controller.
    b
        The same, for the baseline.
    power
        Say how many families it takes to detect these differences, in percentage points. With no number,
        2, 5, 10 and 20.
    """
    result = Log(log).compare(a, b, run=run, power=() if power is None else power or USUAL_DIFFERENCES)
    print_result(result, comparison_tables(result), json=json, form=form)
