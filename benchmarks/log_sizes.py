"""What a small job costs on an empty log, and on logs of 1x, 10x and 100x.

A log of 1x holds 20 earlier repairs of other files and a run of 1,000 calls, whose prompts are 4 KB of
program text. Each figure is the median of five whole commands, each on a fresh copy of the log.
"""

import random
import shutil
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import anyio
from measuring import REFOLD, cpu_of
from msgspec.structs import replace
from runtime_cost import TOY, write_tasks

from refold.events.base import Event, digest
from refold.events.log import open_log
from refold.events.reader import Recorded, open_reader
from refold.events.runs import ModelReplied, RunStarted

ROOT = Path(__file__).parents[1]
SCALES = (0, 1, 10, 100)
REPEATS = 5
TINY_RUN = [*TOY, "run", "tasks.jsonl", "--model", "toy", "--calls", "2"]
JOBS = {
    "`repair` of one Lean proof": [*REFOLD, "repair", "One.lean"],
    "`run` of two calls, with an instant verifier": TINY_RUN,
}


def run_in(folder: Path, command: list[str]) -> float:
    return cpu_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


async def fill(path: Path, repair: list[Recorded[Event]], scale: int) -> None:
    draw, source = (
        random.Random(0),
        "".join(file.read_text() for file in sorted(ROOT.glob("runtime/**/*.py"))),
    )
    (started,) = (at.event for at in repair if isinstance(at.event, RunStarted))
    async with open_log(path) as log:

        def reply(key: str) -> ModelReplied:
            start = draw.randrange(len(source) - 4500)
            prompt, text = (log.store(key + source[start : start + size]) for size in (4000, 500))
            return ModelReplied(digest(key), "any", prompt, prompt, text, "end", 1000, 125, None, 1.0, 1)

        for number in range(20 * scale):
            own = (
                (at.episode, reply(f"{number} {at.seq}") if isinstance(at.event, ModelReplied) else at.event)
                for at in repair[1:]
            )
            await log.start_run(started, own)
        run = await log.start_run(replace(started, name="calls"))
        for thousand in range(scale):
            await run.append("e", *(reply(f"call {thousand} {number}") for number in range(1000)))


def costs(folder: Path, logs: list[Path], command: list[str]) -> list[float]:
    """The sizes take turns, so that a change in the machine's load falls on all of them."""
    seconds: dict[Path, list[float]] = {log: [] for log in logs}
    for _ in range(REPEATS):
        for log in logs:
            shutil.copy(log, folder / "refold.duckdb")
            seconds[log].append(run_in(folder, command))
    return [median(each) for each in seconds.values()]


def growth(folder: Path, log: Path) -> float:
    """Megabytes that ten tiny runs in a row add."""
    copy = Path(shutil.copy(log, folder / "refold.duckdb"))
    for _ in range(10):
        run_in(folder, TINY_RUN)
    return (copy.stat().st_size - log.stat().st_size) / 1e6


def show(work: str, figures: list[float]) -> None:
    print(f"| {work} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


def main(folder: Path) -> None:
    write_tasks(folder, 1)
    (folder / "One.lean").write_text("theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by\n  exact h\n")
    run_in(folder, [*REFOLD, "repair", "One.lean", "--log", "one.duckdb"])
    with open_reader(folder / "one.duckdb") as reader:
        repair = list(reader.events("r1"))
    logs = [folder / f"{scale}x.duckdb" for scale in SCALES]
    for log, scale in zip(logs, SCALES, strict=True):
        anyio.run(fill, log, repair, scale)
    print("| | empty | 1x | 10x | 100x |\n|---|---|---|---|---|")
    show("the log, in MB", [log.stat().st_size / 1e6 for log in logs])
    for work, command in JOBS.items():
        show(f"{work}, in CPU-s", costs(folder, logs, command))
    show("MB that ten such runs add in all", [growth(folder, log) for log in logs])


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
