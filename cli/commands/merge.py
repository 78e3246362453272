from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.cli.options import DEFAULT_LOG, Json
from refold.cli.output import note, print_json, say
from refold.cli.signals import until_stopped
from refold.merging import merge


def command(
    logs: list[Path],
    /,
    *,
    log: Annotated[Path, Parameter(help="The new log to write.")] = DEFAULT_LOG,
    json: Json = False,
) -> None:
    """Make one log of several. Runs that are shards of one experiment become one run.

    Example: refold merge part00.duckdb part01.duckdb --log all.duckdb

    Parameters
    ----------
    logs
        The logs to merge, which are only read.
    """
    merged = until_stopped(lambda: merge(logs, log=log))
    if merged is None:
        note(f"Stopped. {log} was not written.")
        raise KeyboardInterrupt
    for line in merged.notes:
        note(line)
    if json:
        print_json(merged)
        return
    for run in merged.runs:
        say(f"{run.run} ({run.job}): {' + '.join(f'{each.run} of {each.log}' for each in run.sources)}")
    say(f"Wrote {merged.events:,} events to {merged.log}.")
