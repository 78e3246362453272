"""Durable appends from 64 tasks, each waiting for its event's commit, beside `eventsourcing` on SQLite.

Wall time, since much of it is the disk's, from the first append until the file is closed.
"""

import argparse
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from measuring import Row, print_rows, read_options
from peers.payloads import payloads

from refold.events.log import open_log
from refold.events.repair import EpisodeInterrupted
from refold.events.runs import RunStarted

PEER = Path(__file__).with_name("peers") / "eventsourcing_appends.py"
TASKS, EACH, BATCH = 64, 768, 64


async def refold(folder: Path, size: int) -> float:
    texts = iter(payloads(TASKS * EACH, size))
    async with open_log(folder / "log.duckdb") as log, anyio.create_task_group() as group:
        run = await log.start_run(RunStarted("repair", "benchmark"))

        async def append(episode: str) -> None:
            for _ in range(EACH):
                await run.append(episode, EpisodeInterrupted(next(texts)))

        began = time.perf_counter()
        for task in range(TASKS):
            group.start_soon(append, f"e{task}")
    return time.perf_counter() - began


def eventsourcing(python: Path, size: int, batch: int) -> float:
    with TemporaryDirectory() as folder:
        command = [python.absolute(), PEER.absolute(), *map(str, (TASKS, EACH, size, batch))]
        return float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def once(python: Path, size: int) -> tuple[float, float, float]:
    with TemporaryDirectory() as folder:
        ours = anyio.run(refold, Path(folder), size)
    return ours, eventsourcing(python, size, 1), eventsourcing(python, size, BATCH)


def measure(options: argparse.Namespace) -> list[Row]:
    rows = []
    for size in (500, 5500) if options.peers else ():
        runs = zip(*(once(options.peers, size) for _ in range(3)), strict=True)
        ours, single, batched = (statistics.median(seconds) / (TASKS * EACH) * 1e6 for seconds in runs)
        work = f"a durable append of {size:,} bytes, from 64 tasks"
        rows.append(Row(work, "eventsourcing on SQLite, per event", ours, single, "µs", target=5))
        rows.append(Row(work, f"the same, {BATCH} events a save", ours, batched, "µs"))
    return rows


if __name__ == "__main__":
    print_rows(measure(read_options()))
