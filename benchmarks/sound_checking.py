"""CPU time for an audited verdict on a small theorem with its task, beside comparator.

Comparator gets the first few of the theorems that refold gets, as its cost is the same for each. Its
challenge is built beforehand, and it runs with its own stand-in for its sandbox. Both only save it time.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bulk_checking import by_command
from lean_candidates import toolchain
from measuring import Row, cpu_seconds, print_rows, read_options
from small_theorems import HEADER, Theorem, draw

THEOREMS, SINGLY, SEED = 500, 10, 2029
LAKEFILE = 'name = "judged"\n[[lean_lib]]\nname = "Challenge"\n[[lean_lib]]\nname = "Solution"\n'
AXIOMS = ["propext", "Quot.sound", "Classical.choice"]


def comparator(checkout: Path, header: str, theorems: Sequence[Theorem]) -> float:
    """The cost of one run, which passes only if all of these theorems hold."""
    lean, checkout = toolchain(), checkout.absolute()
    environment = {
        **os.environ,
        **lean.environment,
        "COMPARATOR_LANDRUN": checkout / "scripts/fake-landrun.sh",
        "COMPARATOR_LEAN4EXPORT": checkout / ".lake/packages/lean4export/.lake/build/bin/lean4export",
    }
    config = {
        "challenge_module": "Challenge",
        "solution_module": "Solution",
        "theorem_names": [each.name for each in theorems],
        "permitted_axioms": AXIOMS,
        "enable_nanoda": False,
    }
    files = {
        "lakefile.toml": LAKEFILE,
        "config.json": json.dumps(config),
        "Challenge.lean": header + "".join(each.task.removeprefix(header) for each in theorems),
        "Solution.lean": header + "".join(each.code.removeprefix(header) for each in theorems),
    }
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")

        def lake(*arguments: object) -> subprocess.CompletedProcess[bytes]:
            command = [lean.program("lake"), *arguments]
            return subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)

        lake("build", "Challenge").check_returncode()
        before = cpu_seconds()
        done = lake("env", checkout / ".lake/build/bin/comparator", "config.json")
        if (done.returncode == 0) != all(each.is_true for each in theorems):
            raise RuntimeError(
                f"comparator gave a wrong verdict: {done.stdout.decode()}{done.stderr.decode()}"
            )
        return cpu_seconds() - before


def refold(theorems: Sequence[Theorem]) -> float:
    with TemporaryDirectory() as folder:
        passed, seconds = by_command(Path(folder), theorems, tasks=True)
    if passed != [each.is_true for each in theorems]:
        raise RuntimeError("refold gave a wrong verdict")
    return seconds


def measure(options: argparse.Namespace) -> list[Row]:
    rows = []
    for header, imports in ((HEADER, "`import Lean`"), ("", "no imports")) if options.comparator else ():
        theorems = draw(THEOREMS, SEED, header)
        theirs = sum(comparator(options.comparator, header, [each]) for each in theorems[:SINGLY]) / SINGLY
        work = f"`check ROWS`: a proof of a small theorem with its task, {imports}"
        rows.append(Row(work, "comparator, a run for each", refold(theorems) / THEOREMS, theirs, "CPU-s", 50))
    if options.comparator:
        true = [each for each in draw(THEOREMS, SEED) if each.is_true]
        work, peer = f"`check ROWS`: {len(true)} right proofs", "comparator, one verdict for all in one file"
        rows.append(Row(work, peer, refold(true), comparator(options.comparator, HEADER, true), "CPU-s"))
    return rows


if __name__ == "__main__":
    print_rows(measure(read_options()))
