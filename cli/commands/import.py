from pathlib import Path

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
    """Bring in another system's pools or outcomes as a run.

    Example: refold import pools.csv --name baseline

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet, or - for standard input. Pools have family, episode, round, j, committed,
        v, i and any other numbers. Outcomes have family, task, model, seed, controller and solved.
    name
        A name that --run accepts later.
    decimal
        The decimal mark, for a CSV file that leaves it ambiguous.
    case_sensitive
        Families, tasks and episodes whose names differ only in letter case are distinct.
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
        f"Imported {imported.rows} rows of {imported.kind} as run {imported.run}: "
        f"{imported.episodes} episodes in {imported.families} families."
    )
    say(f"Controllers: {', '.join(imported.controllers)}.")
    if imported.fields:
        say(f"Rules may name {', '.join(imported.fields)} and j.")
    if imported.ignored_columns:
        say(f"Ignored columns: {', '.join(imported.ignored_columns)}.")
    if cheats := imported.verified_without_integrity:
        say(
            f"{cheats} rows have v = 1 and i = 0. They are recorded with v = 0, since a cheat is not a solve."
        )
