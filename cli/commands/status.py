from pathlib import Path

from refold.analysis.status import status, status_tables
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import print_result
from refold.events.reader import open_reader


def command(*, log: LogPath = DEFAULT_LOG, run: RunId = None, json: Json = False) -> None:
    """Show a run's progress, solves, spend and failures. It works while the run is going.

    Example: refold status --run r1
    """
    print_status(log, run, json=json)


def print_status(log: Path, run: str | None, *, json: bool) -> None:
    with open_reader(log) as reader:
        found = status(reader, run)
    print_result(found, status_tables(found), json=json, form="table")
