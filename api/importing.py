"""Making tasks and runs from other people's files."""

from collections.abc import Sequence
from pathlib import Path

from refold.arguments import LOG, Place, as_paths
from refold.events.checks import Limits, Task
from refold.runtime.files.numerals import Mark
from refold.runtime.importing import run as importing
from refold.runtime.tasks import mining
from refold.runtime.verifiers.pool import open_pool


async def mine(
    paths: Place | Sequence[Place],
    *,
    out: Place | None = None,
    limit: int | None = None,
    limits: Limits = Limits(),
    workers: int | None = None,
    dafny_options: Sequence[str] = (),
) -> list[Task]:
    """Make tasks from files that verify. `out` names a tasks file to write."""
    if out is not None:
        return await mining.mine_to_file(as_paths(paths), Path(out), limit, limits, workers, dafny_options)
    async with open_pool(workers, trusted=True) as pool:
        return await mining.mine(as_paths(paths), pool, limit, limits, dafny_options)


async def import_file(
    source: Place,
    *,
    log: Place = LOG,
    name: str = "",
    decimal: Mark | None = None,
    case_sensitive: bool = False,
) -> importing.Imported:
    """Record another system's pools or outcomes as a run."""
    return await importing.import_file(
        Path(source), Path(log), name=name, decimal=decimal, case_sensitive=case_sensitive
    )
