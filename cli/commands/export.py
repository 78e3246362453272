from pathlib import Path

from refold.analysis.outlines.nodes import counted
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.output import note, print_json
from refold.reading import Log
from refold.runtime.exports.training import Kind


def command(
    kind: Kind, /, *, out: Path, log: LogPath = DEFAULT_LOG, run: RunId = None, json: Json = False
) -> None:
    """Write a run's replies as training data, in JSON Lines.

    Example: refold export pairs --out pairs.jsonl

    Parameters
    ----------
    kind
        `repairs` has a row for each verified proof. `pairs` has a better and a worse reply in each row.
    out
        The file to write.
    """
    rows = Log(log).export(kind, out, run=run)
    if json:
        print_json({"kind": kind, "rows": rows, "out": out})
    else:
        note(f"Wrote {counted(rows, kind.removesuffix('s'))} to {out}.")
