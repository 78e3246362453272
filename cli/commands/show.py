from typing import Annotated

from cyclopts import Parameter

from refold.analysis.lookup import outline
from refold.cli.options import DEFAULT_LOG, Json, LogPath
from refold.cli.outline import print_outline
from refold.cli.output import print_json
from refold.reading import Log

PASSAGE_CHARS = 800


def command(
    episode: str,
    /,
    *,
    full: bool = False,
    rule: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    log: LogPath = DEFAULT_LOG,
    run: Annotated[
        str | None, Parameter(help="A run's id or name; by default the latest that has it.")
    ] = None,
    json: Json = False,
) -> None:
    """Show one episode round by round: each candidate's diff and errors, and why one was chosen.

    Example: refold show r1-7

    Parameters
    ----------
    episode
        An episode's id, or in a judge run a problem's.
    full
        Also print the replies, and cut nothing short.
    rule
        For an imported run: the rule by which its candidates were chosen.
    """
    tree = Log(log).show(episode, run, rule)
    if json:
        print_json(tree)
    else:
        print_outline(outline(tree, None if full else PASSAGE_CHARS), replies=full)
