import signal
from pathlib import Path

import anyio

from refold.cli import options
from refold.cli.settings import NONE_GIVEN, EpisodeOptions
from refold.serving import mcp


def command(
    folder: Path = Path(),
    /,
    *,
    model: str = "tactics",
    episodes: EpisodeOptions = NONE_GIVEN,
    workers: options.Workers = None,
    log: Path | None = None,
) -> None:
    """Offer tools that check, show goals, search lemmas and repair, in MCP on standard input and output.

    Example: refold mcp MyProject/

    Parameters
    ----------
    folder
        The project. Only files under it can be named.
    model
        The model of the repair tool. Caps apply to each repair.
    log
        Where repairs are recorded; by default refold.duckdb in the folder.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the SDK's read of standard input cannot be cancelled
    anyio.run(lambda: mcp(folder, workers=workers, log=log, models=model, **episodes.settings()))
