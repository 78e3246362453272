"""Writing a run's training rows as JSON Lines."""

from pathlib import Path
from typing import Literal

import msgspec

from refold.analysis.training import preference_pairs, verified_repairs
from refold.events.reader import open_reader
from refold.runtime.files.outputs import Output

Kind = Literal["repairs", "pairs"]

_ROWS = {"repairs": verified_repairs, "pairs": preference_pairs}


def export_rows(log: Path, kind: Kind, out: Path, *, run: str | None = None) -> int:
    """Of the latest repair run by default. Returns how many rows it wrote."""
    output, written = Output(out, f"an export of {kind}"), 0
    with open_reader(log) as reader, output.writing() as partial, partial.open("wb") as file:
        for row in _ROWS[kind](reader, run):
            file.write(msgspec.json.encode(row) + b"\n")
            written += 1
    return written
