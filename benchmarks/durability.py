"""Kill a run at 50 random moments, and fill its disk, then compare it with a run that was never broken.

    python benchmarks/durability.py [FOLDER]

FOLDER is an empty file system of about 100 MB that the script may fill, such as a tmpfs.
"""

import random
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from runs import ALL_FOUR, ask, commitments, count, finish, start_toy, wait_for, write_toy_tasks

KILLS, TASKS = 50, 1500
RUN = ["run", "tasks.jsonl", "--model", "toy", *(word for arm in ALL_FOUR for word in ("--controller", arm))]


def compare(folder: Path, unbroken: Path) -> str:
    log = folder / "refold.duckdb"
    finish(start_toy(folder, "resume"))
    assert commitments(log) == commitments(unbroken)
    assert ask(log, "SELECT count(*) = count(DISTINCT request) FROM calls") == [(True,)]
    assert ask(log, "SELECT count(*) = max(seq) FROM events") == [(True,)]
    return f"the same {count(log, 'commitments')} commitments, and no reply recorded twice"


def kill_often(folder: Path) -> None:
    log, rng = folder / "refold.duckdb", random.Random(0)
    for execution in range(KILLS):
        with start_toy(folder, *(["resume"] if execution else RUN), env={"TOY_SECONDS": "0.15"}) as process:
            wait_for(log, "runs")
            time.sleep(rng.uniform(0, 1.5))  # start-up and recovery are among the moments
            seen = count(log, "events")
            assert process.poll() is None, "the run ended before it was killed"
            process.kill()
        assert count(log, "events") >= seen


def fill_disk(folder: Path) -> None:
    with start_toy(folder, *RUN, env={"TOY_SECONDS": "0.05"}) as process:
        wait_for(folder / "refold.duckdb", "calls")
        (folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - 3_000_000))
        print(finish(process, 1)[1].splitlines()[-2])
    (folder / "filler").unlink()


if __name__ == "__main__":
    with TemporaryDirectory() as whole, TemporaryDirectory() as killed:
        for folder in (whole, killed, *sys.argv[1:]):
            write_toy_tasks(Path(folder), TASKS)
        finish(start_toy(whole, *RUN))
        unbroken = Path(whole) / "refold.duckdb"
        for small in map(Path, sys.argv[1:]):
            fill_disk(small)
            print("After a full disk:", compare(small, unbroken))
        kill_often(Path(killed))
        print(f"After {KILLS} kills:", compare(Path(killed), unbroken))
