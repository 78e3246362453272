from typing import Annotated

from cyclopts import Parameter

from refold.analysis.comparison import compare, comparison_tables
from refold.analysis.power import USUAL_DIFFERENCES
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.events.reader import open_reader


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
    """Compare two controllers, paired by task, model and seed, with the family as the unit.

    Example: refold compare branchcredit creditfree

    Parameters
    ----------
    a
        A controller, RUN:CONTROLLER, or a run that has one controller.
    b
        The same, for the baseline.
    power
        Say how many families would detect these differences, in points; by default 2, 5, 10 and 20.
    """
    with open_reader(log) as reader:
        result = compare(reader, a, b, run=run, power=() if power is None else power or USUAL_DIFFERENCES)
    print_result(result, comparison_tables(result), json=json, form=form)
