import json
import logging
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from refold.events import database

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded, which depends on the tests' order.
providers._get_local_constants = lambda: providers._local_constants

# No provider's client may find real credentials or a real endpoint.
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "AWS_", "OPENAI_"))]:
    del os.environ[name]
os.environ.update(
    ANTHROPIC_API_KEY="dummy-anthropic-key",
    ANTHROPIC_BASE_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="dummy-access-key",
    AWS_SECRET_ACCESS_KEY="dummy-secret-key",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_REGION="us-west-2",
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME="http://127.0.0.1:9",
    OPENAI_API_KEY="dummy-openai-key",
    OPENAI_BASE_URL="http://127.0.0.1:9/v1",
    REFOLD_MANTLE_BASE_URL="http://127.0.0.1:9",
)


class Finished(subprocess.CompletedProcess):
    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def refold(tmp_path):
    """Run the real command in the test's folder, and require an exit status."""

    def run(*arguments, status=0, env=None):
        command = [sys.executable, "-P", "-m", "refold.cli", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | (env or {}), timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return Finished(command, done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def empty_log(tmp_path_factory):
    database.create_file(path := tmp_path_factory.mktemp("empty") / "empty.duckdb")
    return path


@pytest.fixture(autouse=True)
def copied_logs(request, empty_log, monkeypatch):
    """Making a log takes a tenth of a second, so a new one is a copy, except in the log's own tests."""
    if request.path.parent.name != "events":
        monkeypatch.setattr(database, "create_file", lambda path: shutil.copyfile(empty_log, path))


@pytest.fixture(autouse=True)
def own_logger():
    """A command that a test runs in this process takes the logger over."""
    yield
    logger = logging.getLogger("refold")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


def pytest_runtest_setup(item):
    """`make test` cannot install system packages, so it skips the tests that need one. CI never does."""
    for mark in item.iter_markers("needs"):
        if not shutil.which(program := mark.args[0]):
            give_up = pytest.fail if os.environ.get("REFOLD_TEST_EVERYTHING") else pytest.skip
            give_up(f"{program} is not installed")
