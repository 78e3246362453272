"""Checks on a Dask cluster. Each worker runs the same `Pool` as one machine does, and only checks."""

from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec

from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Checker


def open_cluster(address: str) -> AbstractAsyncContextManager[Checker]:
    if find_spec("distributed") is None:
        raise RefoldError("--cluster needs Dask. In refold's folder, run: pip install '.[cluster]'")
    from refold.runtime.verifiers.cluster.dispatch import open_dispatcher

    return open_dispatcher(address)
