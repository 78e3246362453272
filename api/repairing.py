"""Repairing files and projects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from refold.arguments import LOG, Place, Settings, as_paths
from refold.runtime.repair.repairing import repair_files
from refold.runtime.repair.results import Repair
from refold.runtime.runs.execution import Facilities


async def repair(
    paths: Place | Sequence[Place],
    *,
    write: bool = False,
    log: Place = LOG,
    facilities: Facilities = Facilities(),
    **settings: Unpack[Settings],
) -> Repair:
    """Repair the proofs that fail, with one model, controller and seed. The result holds the diff."""
    return await repair_files(as_paths(paths), Path(log), settings, write=write, facilities=facilities)
