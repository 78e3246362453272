"""How the analysis commands grow: CPU seconds at a small size, and at ten and a hundred times that."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import REFOLD, cpu_of
from random_pools import ARMS, write_pools

SIZES = (6_000, 60_000, 600_000)
COMMANDS = (
    ["import", "pools.jsonl"],
    ["replay", "--rule", "promoted"],
    ["audit"],
    ["compare", *ARMS],
    ["predict"],
)


def main() -> None:
    print("| candidates |", " | ".join(command[0] for command in COMMANDS), "|")
    print("|---" * (len(COMMANDS) + 1) + "|")
    for size in SIZES:
        with TemporaryDirectory() as folder:
            write_pools(Path(folder, "pools.jsonl"), size)
            run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            seconds = [cpu_of(partial(run, [*REFOLD, *command])) for command in COMMANDS]
        print(f"| {size:,} |", " | ".join(f"{each:.2f}" for each in seconds), "|", flush=True)


if __name__ == "__main__":
    main()
