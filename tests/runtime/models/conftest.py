from functools import cache

import pytest
from botocore.loaders import JSONFileLoader

_load_once = cache(JSONFileLoader().load_file)


@pytest.fixture(autouse=True)
def service_descriptions(monkeypatch):
    """Each botocore session would parse the same megabytes of JSON again."""
    monkeypatch.setattr(JSONFileLoader, "load_file", lambda _, path: _load_once(path))
