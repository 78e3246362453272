from typing import Annotated

from cyclopts import Parameter

from refold.analysis.lookup import find_tree, outline
from refold.cli.options import DEFAULT_LOG, Json, LogPath
from refold.cli.outline import print_outline
from refold.cli.output import print_json
from refold.events.reader import open_reader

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
    """Show one episode as a tree: siblings, diffs, diagnostics, keys, and the field that decided.

    Example: refold show r1-7

    Parameters
    ----------
    episode
        An episode's id, or in a judge run a problem's.
    full
        Also print the replies, and cut nothing short.
    rule
        The rule that made the commitments, for an imported run.
    """
    with open_reader(log) as reader:
        tree = find_tree(reader, episode, run, rule)
    if json:
        print_json(tree)
    else:
        print_outline(outline(tree, None if full else PASSAGE_CHARS), replies=full)
