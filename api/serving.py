"""Offering the checker to other programs: over HTTP, and to coding agents."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from refold.arguments import LOG, Place, Settings
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.service.submissions import Listening
from refold.runtime.tasks.sources import given_project
from refold.runtime.verifiers.opening import open_checker

SERVER_LIMITS = Limits(seconds=300)
MAX_QUEUE = 4096


async def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    key: str | None = None,
    allow_hosts: Sequence[str] = (),
    project: Place | None = None,
    limits: Limits = SERVER_LIMITS,
    max_queue: int = MAX_QUEUE,
    workers: int | None = None,
    cluster: str | None = None,
    log: Place = LOG,
    ready: Callable[[Listening], object] = lambda listening: None,
) -> None:
    """Answer Kimina Lean Server's protocol until interrupted. `ready` is told the address.

    Any `host` but loopback needs a `key`, which is by default the variable LEAN_SERVER_API_KEY.
    """
    from refold.runtime.service import access, server

    guard = access.Access(host, key or os.environ.get(access.KEY_VARIABLE), allow_hosts)
    settings = server.ServerSettings(host, port, given_project(project), limits, max_queue)
    async with open_checker(workers, cluster) as checker:
        await server.serve(settings, guard, checker, Path(log), ready)


async def mcp(
    folder: Place = ".",
    *,
    workers: int | None = None,
    log: Place | None = None,
    **settings: Unpack[Settings],
) -> None:
    """Offer the checker to a coding agent on standard input and output, until the input ends.

    Only files under `folder` can be named. `log` and `settings` are those of the `repair` tool.
    """
    from refold.repairing import repair
    from refold.runtime.experiments.file import stated_experiment
    from refold.runtime.runs.execution import Facilities
    from refold.runtime.service.agents import Tools
    from refold.runtime.service.mcp_server import mcp_server

    root = Path(folder).resolve()
    if not root.is_dir():
        raise RefoldError(f"{folder}: no such folder.")
    limits = stated_experiment([], settings).settings.limits  # and a bad setting is refused at once
    async with open_checker(workers, None) as checker:
        tools = Tools(
            root,
            checker,
            limits,
            lambda file, write: repair(
                file, write=write, log=log or root / LOG, facilities=Facilities(checker=checker), **settings
            ),
            settings.get("dafny_options") or (),
        )
        await mcp_server(tools).run_stdio_async()
