"""Dafny candidates for one method in a file of many, against cold `dafny` on the whole file.

The file is the 24 example programs together. Each side gets the same candidates, a quarter of them right,
and both must give the same verdicts. refold's side is one `refold check` command, start-up included.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import anyio
from measuring import REFOLD, Row, cpu_of, print_rows, read_options

from refold.runtime.verifiers.dafny.toolchain import find_toolchain

EXAMPLES = Path(__file__).parent.parent / "examples" / "dafny"
METHOD = "Triangle"
INVARIANT = "invariant 2 * total == i * (i + 1)"
CANDIDATES = 12


def write_files(folder: Path) -> list[Path]:
    """The task, and then the candidates."""
    whole = "\n".join(path.read_text() for path in sorted(EXAMPLES.glob("*/*.dfy")))
    guesses = [
        f"invariant 2 * total + {n} == i * (i + 1) + {n if n % 4 == 0 else 0}" for n in range(CANDIDATES)
    ]
    paths = [folder / f"{n}.dfy" for n in range(CANDIDATES + 1)]
    for path, guess in zip(paths, ["", *guesses], strict=True):
        path.write_text(whole.replace(INVARIANT, guess))
    return paths


def measure(options: argparse.Namespace) -> list[Row]:
    toolchain = anyio.run(find_toolchain)
    plain = ["/compile:0", f"/z3exe:{toolchain.z3}"] if toolchain.legacy else ["verify", "--allow-warnings"]
    ours: list[bool] = []
    theirs: list[bool] = []
    with tempfile.TemporaryDirectory() as folder:
        task, *candidates = write_files(Path(folder))

        def check() -> None:
            command = [*REFOLD, "check", task, *candidates, "--require", METHOD, "--json"]
            verdicts = json.loads(subprocess.run(command, capture_output=True).stdout)
            ours.extend(verdict["verdict"] == "solved" for verdict in verdicts)

        def cold() -> None:
            runs = (
                subprocess.run([toolchain.dafny, *plain, path], capture_output=True) for path in candidates
            )
            theirs.extend(run.returncode == 0 for run in runs)

        costs = cpu_of(check), cpu_of(cold)
    assert ours == theirs and 0 < sum(ours) < CANDIDATES, (ours, theirs)
    work = f"{CANDIDATES} Dafny candidates in a file of 24 programs"
    return [Row(work, "cold `dafny` on the whole file", *costs, unit="CPU-s", target=2)]


if __name__ == "__main__":
    print_rows(measure(read_options()))
