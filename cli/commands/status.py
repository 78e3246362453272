import sys
from pathlib import Path

from refold.analysis.status import status_tables
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import print_result
from refold.querying import Queries

_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def command(
    *, watch: bool = False, log: LogPath = DEFAULT_LOG, run: RunId = None, json: Json = False
) -> None:
    """Show a run's progress, solves, spend and failures. It works while the run is going.

    Example: refold status --run r1

    Parameters
    ----------
    watch
        Show it again whenever it changes, until the run stops. With --json, one document a line.
    """
    if not watch:
        print_status(log, run, json=json)
        return
    for found in Queries(log).watch(run):
        if sys.stdout.isatty() and not json:
            print(_CLEAR_SCREEN, end="")
        print_result(found, status_tables(found), json=json, form="table")
        sys.stdout.flush()


def print_status(log: Path, run: str | None, *, json: bool) -> None:
    found = Queries(log).status(run)
    print_result(found, status_tables(found), json=json, form="table")
