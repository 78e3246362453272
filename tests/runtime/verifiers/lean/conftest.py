from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from refold.events.checks import Limits
from refold.runtime.verifiers.pool import open_pool


class BlockingPool:
    """One warm pool for many tests, behind ordinary calls."""

    def __init__(self, portal, pool):
        self._portal, self._pool = portal, pool

    def examine(self, task, **limits):
        return self._portal.call(self._pool.examine, task, Limits(**limits))

    def check(self, task, candidate, **limits):
        return self._portal.call(self._pool.check, task, candidate, Limits(**limits))

    def confirm(self, task, candidate, **limits):
        return self._portal.call(self._pool.confirm, task, candidate, Limits(**limits))


@pytest.fixture(scope="module")
def lean():
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        yield BlockingPool(portal, stack.enter_context(portal.wrap_async_context_manager(open_pool(2))))
