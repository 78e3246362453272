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
    """Audit by hand whether a judge run's proved statements are faithful to their problems.

    Example: refold label --out sample.csv

    Parameters
    ----------
    labels
        Record the labels of this sample, once its `faithful` column is filled in.
    out
        Write a stratified sample of proofs as CSV.
    size
        Proofs in that sample.
    seed
        Of that sample.
    """
    found = anyio.run(partial(label, labels, log=log, out=out, size=size, seed=seed, run=run))
    print_result(found, [faithfulness_table(found)], json=json, form=form)
