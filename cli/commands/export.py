from pathlib import Path

from refold.analysis.outlines.nodes import counted
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.output import note, print_json
from refold.runtime.exports.training import Kind, export_rows


def command(
    kind: Kind, /, *, out: Path, log: LogPath = DEFAULT_LOG, run: RunId = None, json: Json = False
) -> None:
    """Write verified repairs, or preferred and rejected siblings, as JSON Lines for training.

    Example: refold export pairs --out pairs.jsonl

    Parameters
    ----------
    kind
        What a row is.
    out
        The file to write.
    """
    rows = export_rows(log, kind, out, run=run)
    if json:
        print_json({"kind": kind, "rows": rows, "out": out})
    else:
        note(f"Wrote {counted(rows, kind.removesuffix('s'))} to {out}.")
