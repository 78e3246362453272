"""The runtime's own CPU per model call, with an instant model and verifier, beside Inspect AI's mock model.

Both sides log every call. Each is run as a whole process at two sizes, and the difference is divided by the
extra calls, so that start-up counts for neither. refold's arms are not coupled here: every call is paid.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Row, cpu_of, print_rows, read_options

TOY = [sys.executable, str(Path(__file__).parents[1] / "tests/support/toy.py")]
INSPECT = Path(__file__).with_name("peers") / "inspect_episodes.py"
CALLS = 6


def write_tasks(folder: Path, count: int) -> None:
    rows = (
        {"id": f"t{n}", "language": "toy", "text": f"theorem t{n}\nerrors 2 goals 0\n"} for n in range(count)
    )
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))


def refold(episodes: int) -> float:
    with TemporaryDirectory() as folder:
        write_tasks(Path(folder), episodes)
        command = [*TOY, "run", "tasks.jsonl", "--model", "toy", "--in-flight", "500"]
        return cpu_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def inspect(python: Path, episodes: int) -> float:
    with TemporaryDirectory() as folder:
        command = [python.absolute(), INSPECT.absolute(), str(episodes), str(CALLS)]
        return cpu_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def per_call(cost: Callable[[int], float], small: int, large: int) -> float:
    return (cost(large) - cost(small)) / ((large - small) * CALLS) * 1000


def peak_megabytes(episodes: int) -> float:
    """With a model that takes time, so that 500 episodes really are in flight."""
    with TemporaryDirectory() as folder:
        write_tasks(Path(folder), episodes)
        experiment = 'tasks = "tasks.jsonl"\nmodels = "toy"\n[options.toy]\nconcurrency = 1000\n'
        (Path(folder) / "experiment.toml").write_text(experiment)
        command = [*TOY, "run", "experiment.toml", "--in-flight", "500"]
        env = os.environ | {"TOY_SECONDS": "0.2", "TOY_PADDING": "4000"}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError("the run failed")
        return usage.ru_maxrss / 1024


def measure(options: argparse.Namespace) -> list[Row]:
    if not options.peers:
        return []
    pairs = [
        (per_call(refold, 100, 3000), per_call(lambda n: inspect(options.peers, n), 50, 400))
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return [Row("runtime CPU per model call", "Inspect AI, mock model", ours, theirs, "ms", target=10)]


if __name__ == "__main__":
    print_rows(measure(read_options()))
    print(f"\nPeak memory of 10,000 episodes, 500 in flight, 4 KB replies: {peak_megabytes(10_000):.0f} MB")
