"""What it costs to send one check to a Dask worker, beside the barest Dask task that carries the same text.

The verifier is instant, so all that is measured is transport. The scheduler and two workers are on loopback.
The last row is a whole run through the `openai/` route, per call, which says where a coordinator saturates.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import psutil
from distributed import Client
from measuring import Row, print_rows, read_options
from runtime_cost import TOY, per_call, write_tasks

from refold.events.checks import Limits, Task
from refold.events.concurrency import side_by_side
from refold.runtime.verifiers.cluster import open_cluster

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from clusters import Cluster
from loopback import Loopback

LANES = 16
CHECKS_EACH = 10
SIZES = (1_000, 200_000)


async def costs(cluster: Cluster, check: Callable[[Task, str], Awaitable[object]], size: int) -> list[float]:
    """Milliseconds of CPU for each check: in this process, and in all processes."""
    others = [psutil.Process(process.pid) for process in cluster.processes]

    def clocks() -> tuple[float, float]:
        own = time.process_time()
        return own, own + sum(sum(process.cpu_times()[:2]) for process in others)

    async def lane(number: int) -> None:
        task = Task(str(number), "f", "toy", f"theorem t{number}\nsorry\n" + "-- ∀ filler\n" * (size // 12))
        for attempt in range(CHECKS_EACH):
            await check(task, task.text.replace("sorry", f"errors {attempt} goals 1", 1))

    await lane(LANES)
    before = clocks()
    await side_by_side(lane, range(LANES))
    return [(end - start) / (LANES * CHECKS_EACH) * 1000 for start, end in zip(before, clocks(), strict=True)]


async def compare(cluster: Cluster, size: int) -> list[Row]:
    async with open_cluster(cluster.address) as checker:
        ours = await costs(cluster, lambda task, text: checker.check(task, text, Limits()), size)
    async with Client(cluster.address, asynchronous=True, set_as_default=False) as client:
        workers = sorted(await client.nthreads())

        async def pinned(task: Task, text: str) -> object:
            return await client.submit(len, text, workers=[workers[int(task.id) % len(workers)]], pure=False)

        theirs = await costs(cluster, pinned, size)
    return [
        Row(
            f"a remote check of a {size // 1000} KB file, {whose} CPU", "a pinned Dask task", mine, peer, "ms"
        )
        for whose, mine, peer in zip(("the coordinator's", "all"), ours, theirs, strict=True)
    ]


def whole_run(episodes: int, *options: str) -> float:
    """The CPU seconds of the `refold run` process. Every reply is new, so every call is checked."""
    with (
        TemporaryDirectory() as folder,
        Loopback(lambda asked: f"```toy\nerrors 1 goals 1 {asked.number}\n```") as server,
    ):
        write_tasks(Path(folder), episodes)
        command = [*TOY, "run", "tasks.jsonl", "--model", "openai/any", *options]
        env = os.environ | server.env | {"OPENAI_API_KEY": "dummy"}
        before = os.times()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measure(options: argparse.Namespace) -> list[Row]:
    with TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        cluster.add_workers(2, preload=["toy"])
        rows = [row for size in SIZES for row in anyio.run(compare, cluster, size)]
        remote = per_call(lambda episodes: whole_run(episodes, "--cluster", cluster.address), 10, 200)
    local = per_call(whole_run, 10, 200)
    return [
        *rows,
        Row("a whole hosted call, the coordinator's CPU", "the same with no cluster", remote, local, "ms"),
    ]


if __name__ == "__main__":
    print_rows(measure(read_options()))
