import subprocess
import sys

import psutil
import pytest
from runs import until

from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.process import run

PARENT = """
import anyio
from refold.runtime.verifiers.process import start

async def main():
    child = await start(["sh", "-c", "sleep 600 & echo $$ $!; wait"])
    print((await child.output.receive_until(b"\\n", 99)).decode(), flush=True)
    await anyio.sleep(600)

anyio.run(main)
"""


def has_ended(number):
    try:
        return psutil.Process(int(number)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_checker_gets_no_credentials():
    finished = await run(["env"], Limits(), env={"GIVEN": "yes"})
    assert "GIVEN=yes" in finished.output
    assert "dummy" not in finished.output


async def test_the_time_limit_ends_the_whole_tree():
    finished = await run(["sh", "-c", "sleep 600 & echo $$ $!; wait"], Limits(seconds=1))
    assert finished.exceeded == "time"
    await until(lambda: all(map(has_ended, finished.output.split())))


async def test_the_memory_limit_counts_grandchildren():
    hog = f"{sys.executable} -c 'import time; held = b\"x\" * 200_000_000; time.sleep(600)'; true"
    assert (await run(["sh", "-c", hog], Limits(megabytes=100))).exceeded == "memory"


async def test_a_missing_program_is_a_short_error():
    with pytest.raises(RefoldError, match="cannot start no-such-checker"):
        await run(["no-such-checker"], Limits())


async def test_nothing_outlives_a_parent_that_is_killed_outright():
    with subprocess.Popen([sys.executable, "-P", "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        numbers = parent.stdout.readline().split()
        parent.kill()
    assert len(numbers) == 2
    await until(lambda: all(map(has_ended, numbers)))
