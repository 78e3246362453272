from typing import Annotated

from cyclopts import Parameter

from refold.analysis.authority import audit_tables
from refold.cli.assignments import Define, assignments
from refold.cli.options import DEFAULT_LOG, Json, LogPath, RunId
from refold.cli.tables import Format, print_result
from refold.replaying import Replays


def command(
    *,
    score: Annotated[str, Parameter(allow_leading_hyphen=True)] = "c",
    controller: str | None = None,
    rule: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    define: Define = (),
    log: LogPath = DEFAULT_LOG,
    run: RunId = None,
    json: Json = False,
    form: Format = "table",
) -> None:
    """Say whether a score changed any choice in a run, and whether it would at another place in the rule.

    Example: refold audit --score reward --rule v,i,-errors,reward

    Parameters
    ----------
    score
        The field to examine; c is credit. Put - in front if less is better.
    controller
        The controller whose episodes to examine; by default the first whose rule has the score.
    rule
        For an imported run: the rule by which its candidates were chosen.
    """
    columns = assignments("--define", define)
    result = Replays(log).audit(score, run=run, controller=controller, rule=rule, define=columns)
    print_result(result, audit_tables(result), json=json, form=form)
