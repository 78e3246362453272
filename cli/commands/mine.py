from pathlib import Path

import anyio

from refold.analysis.outlines.nodes import counted
from refold.cli.options import CheckMegabytes, CheckSeconds, DafnyOptions, Json, Workers
from refold.cli.output import print_json, say
from refold.events.checks import Limits
from refold.importing import mine
from refold.runtime.verifiers.pool import checked_limits

_DEFAULT = Limits()


def command(
    *paths: Path,
    out: Path,
    limit: int | None = None,
    workers: Workers = None,
    seconds: CheckSeconds = _DEFAULT.seconds,
    megabytes: CheckMegabytes = _DEFAULT.megabytes,
    dafny_options: DafnyOptions = (),
    json: Json = False,
) -> None:
    """Make tasks from files that verify, each by taking out one proof.

    Example: `refold mine MyProject/ --out tasks.jsonl --limit 100`

    Parameters
    ----------
    paths
        Files, folders or Lake projects.
    out
        The tasks file to write, as JSON Lines.
    limit
        At most this many tasks, spread over the files and inside each.
    """
    limits = checked_limits(seconds, megabytes)
    tasks = anyio.run(
        lambda: mine(paths, out=out, limit=limit, limits=limits, workers=workers, dafny_options=dafny_options)
    )
    files = len({task.path for task in tasks})
    if json:
        print_json({"out": out, "tasks": len(tasks), "files": files})
    else:
        say(f"Wrote {counted(len(tasks), 'task')} from {counted(files, 'file')} to {out}.")
