from functools import partial
from pathlib import Path

import anyio

from refold.analysis.judging.tables import faithfulness_table
from refold.cli import options
from refold.cli.tables import Format, print_result
from refold.judging import label
from refold.runtime.judge.labelling import SAMPLE_SIZE


def command(
    labels: Path | None = None,
    /,
    *,
    out: Path | None = None,
    size: int = SAMPLE_SIZE,
    seed: int = 0,
    log: options.LogPath = options.DEFAULT_LOG,
    run: options.RunId = None,
    json: options.Json = False,
    form: Format = "table",
) -> None:
    """Check by hand whether the statements that Lean proved say what their problems ask.

    Write a sample with --out, fill in its `faithful` column, and give the file back to this command.

    Example: refold label --out sample.csv

    Parameters
    ----------
    labels
        The sample, filled in.
    out
        Write a sample of proofs to this CSV file.
    size
        How many proofs to sample.
    seed
        The random seed for the sample.
    """
    found = anyio.run(partial(label, labels, log=log, out=out, size=size, seed=seed, run=run))
    print_result(found, [faithfulness_table(found)], json=json, form=form)
