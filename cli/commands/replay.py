from typing import Annotated

from cyclopts import Parameter

from refold.analysis.authority import replay_tables
from refold.cli.assignments import Define, assignments, numbers
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.output import note
from refold.cli.tables import Format, print_result
from refold.replaying import Replays


def command(
    *,
    rule: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    controller: tuple[str, ...] = (),
    weight: tuple[str, ...] = (),
    define: Define = (),
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
    form: Format = "table",
) -> None:
    """Say what another rule would have chosen in a recorded run. It calls no model and no verifier.

    Example: refold replay --rule v,i,c,p,-e --controller branchcredit --weight novelty=0

    Parameters
    ----------
    rule
        Fields to compare in order, with - where less is better, or a built-in controller's name. By default,
        the recorded rule.
    controller
        Replay only this controller's episodes; by default all.
    weight
        Another weight for a term of credit, as TERM=NUMBER.
    """
    weights, columns = numbers("--weight", weight), assignments("--define", define)
    result = Replays(log).replay(rule, run=run, controllers=controller, weights=weights, define=columns)
    if json and not result.gated:
        note(f"The rule {result.rule} is ungated: it does not start with v,i.")
    print_result(result, replay_tables(result), json=json, form=form)
