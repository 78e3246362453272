from refold.analysis.comparison import compare, comparison_tables
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.events.reader import open_reader


def command(
    a: str,
    b: str,
    /,
    *,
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
    """
    with open_reader(log) as reader:
        result = compare(reader, a, b, run=run)
    print_result(result, comparison_tables(result), json=json, form=form)
