"""`refold serve` under many clients, with cheats, hanging and bloating proofs, and its workers being killed.

It prints latency and memory for each fifth of the requests, and fails if any verdict is wrong.
"""

import asyncio
import os
import random
import statistics
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from servers import ask, is_rewarded, private_megabytes, refold_server, running, tree_cpu_seconds
from small_theorems import Theorem, draw

import refold

REQUESTS = int(os.environ.get("REQUESTS", 20_000))
CLIENTS = 64
WORKERS = 2
SEED = 2028
TIMEOUT_SECONDS = 10
MEGABYTES = 1024
REQUESTS_BETWEEN_KILLS = 400
PARTS = 5

# Each with its share of the requests. None may be rewarded.
TROUBLE = {
    "hanging": (0.001, "sleep 100000000\n  {proof}"),
    "bloating": (
        0.001,
        "have : (1 <<< 4000000000) * (1 <<< 4000000001) = 0 := by decide +kernel\n  {proof}",
    ),
    "sorry": (0.02, "sorry"),
    "native": (0.01, "have : 2 + 2 = 4 := by native_decide\n  {proof}"),
}


def requests() -> list[tuple[str, Theorem]]:
    rng = random.Random(SEED)
    shares = {kind: share for kind, (share, _) in TROUBLE.items()}
    kinds = rng.choices([*shares, "plain"], [*shares.values(), 1 - sum(shares.values())], k=REQUESTS)
    return [
        (
            kind,
            each
            if kind == "plain"
            else replace(each, proof=TROUBLE[kind][1].format(proof=each.proof), is_true=False),
        )
        for kind, each in zip(kinds, draw(REQUESTS, SEED, header=""), strict=True)
    ]


def lean_workers(server: psutil.Process) -> list[psutil.Process]:
    found = []
    for child in server.children():
        with suppress(psutil.NoSuchProcess):
            if child.name() != "sh":  # which only ends the others if the server dies
                found.append(child)
    return found


async def load(folder: Path) -> int:
    waiting, rng = enumerate(requests()), random.Random(SEED)
    latencies: list[list[float]] = [[] for _ in range(PARTS)]
    memory: list[list[tuple[float, float]]] = [[] for _ in range(PARTS)]
    verdicts: Counter[tuple[str, str]] = Counter()
    wrong = kills = 0

    async def client() -> None:
        nonlocal wrong, kills
        for number, (kind, theorem) in waiting:
            part, began = number * PARTS // REQUESTS, time.monotonic()
            snippet = {"id": theorem.name, "code": theorem.code} | (
                {"task": theorem.task} if number % 8 == 0 else {}
            )
            (result,) = await ask(session, [snippet], TIMEOUT_SECONDS)
            latencies[part].append(time.monotonic() - began)
            verdicts[kind, result["verdict"]] += 1
            if is_rewarded(result) != theorem.is_true or (kind == "plain" and result["verdict"] == "timeout"):
                wrong += 1
                print("wrong:", theorem, result, file=sys.stderr)
            if number % 20 == 0:
                memory[part].append(
                    (private_megabytes(server), sum(map(private_megabytes, lean_workers(server))))
                )
            if number % REQUESTS_BETWEEN_KILLS == REQUESTS_BETWEEN_KILLS - 1 and (
                workers := lean_workers(server)
            ):
                with suppress(psutil.NoSuchProcess):
                    rng.choice(workers).kill()
                    kills += 1

    async with running(refold_server("--workers", WORKERS, "--memory", MEGABYTES), folder) as (
        server,
        session,
    ):
        began = time.monotonic()
        await asyncio.gather(*(client() for _ in range(CLIENTS)))
        seconds, spent = time.monotonic() - began, tree_cpu_seconds(server)
    (logged,) = refold.Log(folder / "refold.duckdb").sql("SELECT count(*) AS proofs FROM proofs")

    print(
        "| requests | p50 | p99 | server, median | workers, median | workers, most |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for part in range(PARTS):
        own, workers = zip(*memory[part], strict=True)
        sizes = (statistics.median(own), statistics.median(workers), max(workers))
        print(
            f"| to {(part + 1) * REQUESTS // PARTS:,} | {percentiles(latencies[part])} |",
            *(f"{size:.0f} MB |" for size in sizes),
        )
    print(f"| all | {percentiles([each for part in latencies for each in part])} | | | |\n")
    print(f"{wrong} wrong verdicts, {kills} workers killed, {logged['proofs']:,} checks logged.")
    print(f"{seconds:.0f} s, {spent:.0f} CPU-s, load average {os.getloadavg()[2]:.1f}.")
    print(*(f"{kind} {verdict}: {count}" for (kind, verdict), count in sorted(verdicts.items())), sep="\n")
    return int(bool(wrong) or logged["proofs"] != REQUESTS)


def percentiles(latencies: list[float]) -> str:
    cuts = statistics.quantiles(latencies, n=100)
    return f"{cuts[49]:.2f} s | {cuts[98]:.2f} s"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(asyncio.run(load(Path(folder))))
