"""Repairing and upgrading files and projects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from refold.arguments import LOG, Place, Settings, as_paths
from refold.events.reader import open_reader
from refold.runtime.repair import job
from refold.runtime.repair.results import Repair, recorded_result
from refold.runtime.repair.selection import Scope
from refold.runtime.runs.execution import Facilities


async def repair(
    paths: Place | Sequence[Place],
    *,
    write: bool = False,
    only: str | Sequence[str] = (),
    changed_since: str | None = None,
    log: Place = LOG,
    facilities: Facilities = Facilities(),
    **settings: Unpack[Settings],
) -> Repair:
    """Repair the proofs that fail, with one model, controller and seed. The result holds the diff."""
    scope = Scope(as_paths(paths), only, changed_since)
    return await job.start("files", scope, Path(log), settings, write=write, facilities=facilities)


async def upgrade(
    paths: Place | Sequence[Place],
    *,
    write: bool = False,
    only: str | Sequence[str] = (),
    changed_since: str | None = None,
    log: Place = LOG,
    facilities: Facilities = Facilities(),
    **settings: Unpack[Settings],
) -> Repair:
    """Mend Lean files after a toolchain or dependency bump: imports, names and arguments, then proofs."""
    scope = Scope(as_paths(paths), only, changed_since)
    return await job.start("upgrade", scope, Path(log), settings, write=write, facilities=facilities)


def repair_result(*, log: Place = LOG, run: str | None = None) -> Repair:
    """What a repair or an upgrade has done so far, from the log alone. By default, the latest."""
    with open_reader(Path(log)) as reader:
        return recorded_result(reader, run)
