"""Making one log of several."""

from collections.abc import Sequence
from pathlib import Path

from refold.arguments import LOG, Place, as_paths
from refold.events.merging import copying


async def merge(logs: Place | Sequence[Place], *, log: Place = LOG) -> copying.Merged:
    """Write `logs` as the new log `log`. Runs that are shards of one experiment become one run."""
    return await copying.merge(as_paths(logs), Path(log))
