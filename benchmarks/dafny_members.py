"""`refold check` against the cold command of whichever Dafny is installed, on the same candidates.

refold checks them all in one command, start-up included. The cold command costs the same for each candidate
of a row, so it is timed on the first few. On Dafny 4 the goals are a failing candidate at a fifth of the cold
command's CPU time, and a passing one at no more than twice.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import anyio
from measuring import REFOLD, Row, cpu_of, print_rows, read_options

from refold.runtime.verifiers.dafny.toolchain import Toolchain, find_toolchain

EXAMPLES = sorted((Path(__file__).parent.parent / "examples" / "dafny").glob("*/*.dfy"))
METHOD = "Triangle"
INVARIANT = "invariant 2 * total == i * (i + 1)"
COLD_RUNS = 4


def compare(toolchain: Toolchain, text: str, right: Sequence[bool]) -> tuple[float, float]:
    """The CPU time of each side for one candidate. The candidates differ in one invariant."""
    plain = ["/compile:0", f"/z3exe:{toolchain.z3}"]
    if not toolchain.legacy:
        plain = ["verify", "--allow-warnings", "--cores=1", f"--solver-path={toolchain.z3}"]
    guesses = [f"invariant 2 * total + {n} == i * (i + 1) + {n * holds}" for n, holds in enumerate(right, 1)]
    with tempfile.TemporaryDirectory() as folder:
        task, *candidates = paths = [Path(folder, f"{n}.dfy") for n in range(len(right) + 1)]
        for path, guess in zip(paths, ["", *guesses], strict=True):
            path.write_text(text.replace(INVARIANT, guess))

        def check() -> None:
            command = [*REFOLD, "check", task, *candidates, "--require", METHOD, "--workers", "1", "--json"]
            verdicts = json.loads(subprocess.run(command, capture_output=True, cwd=folder).stdout)
            assert [verdict["verdict"] == "solved" for verdict in verdicts] == list(right), verdicts

        def cold() -> None:
            for path, holds in zip(candidates[:COLD_RUNS], right, strict=False):
                run = subprocess.run([toolchain.dafny, *plain, path], capture_output=True)
                assert (run.returncode == 0) == holds, run.stdout

        return cpu_of(check) / len(candidates), cpu_of(cold) / COLD_RUNS


def measure(options: argparse.Namespace) -> list[Row]:
    toolchain = anyio.run(find_toolchain)
    texts = [path.read_text() for path in EXAMPLES]
    small, large = next(text for text in texts if INVARIANT in text), "\n".join(texts)
    failing, passing = (None, None) if toolchain.legacy else (5, 0.5)
    works = [
        ("100 failing Dafny candidates in a small file", small, [False] * 100, failing),
        ("12 passing Dafny candidates in a small file", small, [True] * 12, passing),
        ("12 Dafny candidates, 3 right, in a file of 24 programs", large, [True, *[False] * 3] * 3, 2),
    ]
    peer = f"cold Dafny {toolchain.version} on the whole file"
    return [
        Row(work, peer, *compare(toolchain, text, right), unit="CPU-s each", target=target)
        for work, text, right, target in works
    ]


if __name__ == "__main__":
    print_rows(measure(read_options()))
