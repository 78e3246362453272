from pathlib import Path

import anyio

from refold.analysis.splits import HELD_OUT_SHARE
from refold.analysis.value_fitting import learned_tables
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.experiments import learn
from refold.projections.selective import AUTHORITY_TARGET


def command(
    *,
    authority: float = AUTHORITY_TARGET,
    out: Path | None = None,
    controller: tuple[str, ...] = (),
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
    form: Format = "table",
) -> None:
    """Fit the value that the selective controller uses, and record it in the log.

    Then `refold run held-out.jsonl --controller selective --controller creditfree` tries it.

    Example: refold learn --authority 0.25 --out held-out.jsonl

    Parameters
    ----------
    authority
        The share of decisions between equally sound candidates that the value may override.
    out
        Write the held-out families' tasks here, to run selective on.
    controller
        Learn only from this controller's episodes; by default all that have siblings. Repeatable.
    held_out
        The share of families to hold out, of those that no earlier `learn` has placed.
    seed
        Of the split and of the permutation tests.
    """
    result = anyio.run(
        lambda: learn(
            log=log,
            run=run,
            controllers=controller,
            authority=authority,
            held_out=held_out,
            seed=seed,
            out=out,
        )
    )
    print_result(result, learned_tables(result), json=json, form=form)
