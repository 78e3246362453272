"""Where a run's checks are done: here, or on a cluster."""

from contextlib import AbstractAsyncContextManager

from refold.runtime.verifiers.base import Checker
from refold.runtime.verifiers.pool import open_pool


def open_checker(
    workers: int | None, cluster: str | None, *, trusted: bool = False
) -> AbstractAsyncContextManager[Checker]:
    if cluster is None:
        return open_pool(workers, trusted=trusted)
    from refold.runtime.verifiers.cluster import open_cluster

    return open_cluster(cluster, trusted=trusted)
