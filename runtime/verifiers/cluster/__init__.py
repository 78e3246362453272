"""Checks on a Dask cluster. Each worker runs the same `Pool` as one machine does, and only checks."""

from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec
from typing import Protocol, runtime_checkable

from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Checker


@runtime_checkable
class Remote(Protocol):
    """A checker that can lose all its workers. No reply should be paid for while it has none."""

    async def wait_for_worker(self) -> None:
        """Return when a check could be done. Raises Interrupted if none can for long."""


def open_cluster(address: str, *, trusted: bool = False) -> AbstractAsyncContextManager[Checker]:
    if find_spec("distributed") is None:
        raise RefoldError("--cluster needs Dask. In refold's folder, run: pip install '.[cluster]'")
    from refold.runtime.verifiers.cluster.dispatch import open_dispatcher

    return open_dispatcher(address, trusted)
