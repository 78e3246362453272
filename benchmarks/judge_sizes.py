"""How `judge` and `certify` grow: CPU seconds at a small size, and at ten and a hundred times that."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from measuring import REFOLD, cpu_of

from refold.runtime.judge.demo import generate_problems

SIZES = (20, 200, 2_000)
COMMANDS = (["judge", "problems.jsonl"], ["certify", "--tables", "--reshuffles", "20"])


def main() -> None:
    print("| problems | judge | certify |\n|---|---|---|")
    for size in SIZES:
        with TemporaryDirectory() as folder:
            lines = msgspec.json.Encoder().encode_lines(generate_problems(size))
            Path(folder, "problems.jsonl").write_bytes(lines)
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            seconds = [cpu_of(partial(run, [*REFOLD, *command])) for command in COMMANDS]
        print(f"| {size:,} |", " | ".join(f"{each:.2f}" for each in seconds), "|", flush=True)


if __name__ == "__main__":
    main()
