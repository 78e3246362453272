"""`refold check` against the cold command of whichever Dafny is installed, on the same candidates.

Both must give the same verdicts. refold's side is one command, start-up included. On Dafny 4 the goals are
a failing candidate at a fifth of the cold command's CPU time, and a passing one at no more than twice.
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


def compare(toolchain: Toolchain, text: str, right: Sequence[bool]) -> tuple[float, float]:
    """The CPU time of each side for candidates that differ in one invariant."""
    plain = ["/compile:0", f"/z3exe:{toolchain.z3}"]
    if not toolchain.legacy:
        plain = ["verify", "--allow-warnings", "--cores=1", f"--solver-path={toolchain.z3}"]
    guesses = [f"invariant 2 * total + {n} == i * (i + 1) + {n * holds}" for n, holds in enumerate(right, 1)]
    ours: list[bool] = []
    theirs: list[bool] = []
    with tempfile.TemporaryDirectory() as folder:
        task, *candidates = paths = [Path(folder, f"{n}.dfy") for n in range(len(right) + 1)]
        for path, guess in zip(paths, ["", *guesses], strict=True):
            path.write_text(text.replace(INVARIANT, guess))

        def check() -> None:
            command = [*REFOLD, "check", task, *candidates, "--require", METHOD, "--workers", "1", "--json"]
            verdicts = json.loads(subprocess.run(command, capture_output=True).stdout)
            ours.extend(verdict["verdict"] == "solved" for verdict in verdicts)

        def cold() -> None:
            runs = (
                subprocess.run([toolchain.dafny, *plain, path], capture_output=True) for path in candidates
            )
            theirs.extend(run.returncode == 0 for run in runs)

        costs = cpu_of(check), cpu_of(cold)
    assert ours == theirs == list(right), (ours, theirs)
    return costs


def measure(options: argparse.Namespace) -> list[Row]:
    toolchain = anyio.run(find_toolchain)
    texts = [path.read_text() for path in EXAMPLES]
    small = next(text for text in texts if INVARIANT in text)
    failing, passing = (None, None) if toolchain.legacy else (5, 0.5)
    works = [
        ("100 failing Dafny candidates in a small file", small, [False] * 100, failing),
        ("20 passing Dafny candidates in a small file", small, [True] * 20, passing),
        (
            "12 Dafny candidates, 3 right, in a file of 24 programs",
            "\n".join(texts),
            [True, *[False] * 3] * 3,
            2,
        ),
    ]
    peer = f"cold Dafny {toolchain.version} on the whole file"
    return [
        Row(work, peer, *compare(toolchain, text, right), unit="CPU-s", target=target)
        for work, text, right, target in works
    ]


if __name__ == "__main__":
    print_rows(measure(read_options()))
