import pytest_asyncio

from refold.runtime.runs.execution import Facilities
from refold.runtime.verifiers.pool import open_pool


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def warm():
    """One Lean worker for a module whose tests share an event loop."""
    async with open_pool(1) as pool:
        yield Facilities(checker=pool)
