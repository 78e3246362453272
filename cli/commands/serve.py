import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from refold.cli import options
from refold.cli.output import note, print_json
from refold.cli.signals import until_stopped
from refold.runtime.service.submissions import Listening
from refold.runtime.verifiers.pool import checked_limits
from refold.serving import MAX_QUEUE, SERVER_LIMITS, serve


def command(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = (),
    project: Path | None = None,
    max_queue: int = MAX_QUEUE,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    seconds: options.CheckSeconds = SERVER_LIMITS.seconds,
    megabytes: options.CheckMegabytes = SERVER_LIMITS.megabytes,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
) -> None:
    """Check and audit Lean proofs over HTTP, for clients of Kimina Lean Server. Ctrl-C stops it.

    Example: refold serve --project ~/mathlib4 --port 8000

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs a key in LEAN_SERVER_API_KEY.
    port
        0 takes any that is free.
    allow_host
        Another name by which clients reach this machine. Repeatable.
    project
        The Lake project whose imports are used; by default the one that holds the working folder.
    max_queue
        The most proofs that may be waiting or under way. Past it, requests get status 429.
    """

    def ready(listening: Listening) -> None:
        imports = f" with the imports of {listening.project}" if listening.project else ""
        note(f"Serving {listening.toolchain}{imports} at {listening.url} (run {listening.run}).")
        if json:
            print_json(listening)
            sys.stdout.flush()

    limits = checked_limits(seconds, megabytes)
    until_stopped(
        lambda: serve(
            host=host,
            port=port,
            allow_hosts=allow_host,
            project=project,
            limits=limits,
            max_queue=max_queue,
            workers=workers,
            cluster=cluster,
            log=log,
            ready=ready,
        )
    )
