"""A new rule over a million candidates, as a whole command, beside a msgspec fold that counts less."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import REFOLD, Row, cpu_seconds, print_rows, read_options
from random_pools import write_pools

CANDIDATES = 1_000_000
REPEATS = 3
PEERS = {
    "any": "a msgspec fold over JSON Lines that keeps each pool's best row",
    "grouped": "the same, knowing that a pool's rows are adjacent",
}


def _timed(command: list[str], folder: str) -> tuple[float, dict[str, object]]:
    before = cpu_seconds()
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return cpu_seconds() - before, json.loads(printed)


def measure(options: argparse.Namespace) -> list[Row]:
    plain = [sys.executable, str(Path(__file__).resolve().parent / "peers/plain_replay.py"), "pools.jsonl"]
    ours, theirs = [], {order: [] for order in PEERS}
    with TemporaryDirectory() as folder:
        write_pools(Path(folder, "pools.jsonl"), CANDIDATES)
        _timed([*REFOLD, "import", "pools.jsonl", "--json"], folder)
        for _ in range(REPEATS):
            seconds, counts = _timed([*REFOLD, "replay", "--rule", "promoted", "--json"], folder)
            ours.append(seconds)
            for order, times in theirs.items():
                seconds, expected = _timed([*plain, order], folder)
                times.append(seconds)
                assert counts | expected == counts, (counts, expected)
    work = "a new rule over a million candidates, as a whole command"
    return [Row(work, peer, median(ours), median(theirs[order]), "CPU-s", 3) for order, peer in PEERS.items()]


if __name__ == "__main__":
    print_rows(measure(read_options()))
