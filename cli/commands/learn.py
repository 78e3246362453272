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
    """Learn from a run which unsolved proofs lead to a solve, for the selective controller to use.

    To try it afterwards: `refold run held-out.jsonl --controller selective --controller creditfree`

    Example: refold learn --authority 0.25 --out held-out.jsonl

    Parameters
    ----------
    authority
        The most that the learned value may overrule, as a share of the rule's choices.
    out
        Write the held-out families' tasks here, to run selective on.
    controller
        Learn only from this controller's episodes; by default all that choose among candidates. Repeatable.
    held_out
        The share of families to hold out. Families that an earlier `learn` has split keep their side.
    seed
        The random seed for the split and the permutation tests.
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
