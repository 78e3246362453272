from pathlib import Path

from refold.analysis.outlines.nodes import counted
from refold.cli.options import DEFAULT_LOG, Json, LogPath
from refold.cli.output import note, print_json, say
from refold.cli.signals import until_stopped
from refold.importing import import_file
from refold.runtime.files.numerals import Mark


def command(
    file: Path,
    /,
    *,
    name: str = "",
    decimal: Mark | None = None,
    case_sensitive: bool = False,
    log: LogPath = DEFAULT_LOG,
    json: Json = False,
) -> None:
    """Record another system's results as a run, for `audit`, `compare` and `report` to read.

    Example: refold import pools.csv --name baseline

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet, or - for standard input. Either a row is a candidate, with the columns
        family, episode, round, j, committed, v, i and any scores, or it is an episode, with family, task,
        model, seed, controller and solved.
    name
        A name that --run accepts later.
    decimal
        The decimal mark, for a CSV file that leaves it ambiguous.
    case_sensitive
        Treat names that differ only in letter case as different families, tasks or episodes.
    """
    imported = until_stopped(
        lambda: import_file(file, log=log, name=name, decimal=decimal, case_sensitive=case_sensitive)
    )
    if imported is None:
        note(f"Stopped. Nothing was recorded in {log}.")
        raise KeyboardInterrupt
    if json:
        print_json(imported)
        return
    say(
        f"Imported {counted(imported.rows, 'row')} of {imported.kind} as run {imported.run}: "
        f"{counted(imported.episodes, 'episode')} in {counted(imported.families, 'family')}."
    )
    say(f"Controllers: {', '.join(imported.controllers)}.")
    if imported.fields:
        say(f"Rules may name {', '.join(imported.fields)} and j.")
    if imported.ignored_columns:
        say(f"Ignored columns: {', '.join(imported.ignored_columns)}.")
    if cheats := imported.verified_without_integrity:
        say(f"Rows with v = 1 and i = 0: {cheats:,}. They get v = 0, since a cheat is not a solve.")
