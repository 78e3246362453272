from refold.analysis.prediction import prediction_tables
from refold.analysis.splits import HELD_OUT_SHARE
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.reading import Log


def command(
    *,
    controller: tuple[str, ...] = (),
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
    form: Format = "table",
) -> None:
    """Ask whether an episode's first call predicts a solve, on families that are held out.

    Example: refold predict --controller branchcredit

    Parameters
    ----------
    controller
        Use only this controller's episodes; by default all. Repeatable.
    held_out
        The share of families to hold out. Families that `refold learn` has already split keep their side.
    seed
        The random seed for the split and the permutation tests.
    """
    result = Log(log).predict(run=run, controllers=controller, held_out=held_out, seed=seed)
    print_result(result, prediction_tables(result), json=json, form=form)
