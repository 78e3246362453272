import pytest
import pytest_asyncio

from refold.runtime.runs.execution import Facilities
from refold.runtime.verifiers.pool import open_pool


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def warm():
    """One pool for a file's tests, which must be marked to run in the module's loop."""
    async with open_pool(1) as pool:
        yield Facilities(1, checker=pool)


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
