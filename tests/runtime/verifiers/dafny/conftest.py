import pytest_asyncio

from refold.runtime.verifiers.pool import open_pool


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool():
    """One warm server for a file's tests, which must be marked to run in the module's loop."""
    async with open_pool(1) as shared:
        yield shared
