"""What the benchmarks share: their options, their rows, and CPU time over all processes."""

import argparse
import resource
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

REFOLD = [sys.executable, "-P", "-m", "refold.cli"]


@dataclass(frozen=True)
class Row:
    """One cost beside a peer's, both measured in the same run. Less is better."""

    work: str
    peer: str
    ours: float
    theirs: float
    unit: str
    target: float | None = None


def cpu_seconds() -> float:
    """CPU time of this process and of every descendant that has been waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cpu_of(work: Callable[[], object]) -> float:
    before = cpu_seconds()
    work()
    return cpu_seconds() - before


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure refold beside its peers.")
    parser.add_argument("--repl", type=Path, help="the community Lean REPL's executable")
    parser.add_argument("--interact-repl", type=Path, help="a built checkout of LeanInteract's own REPL")
    parser.add_argument(
        "--peers",
        type=Path,
        help="a Python that has inspect-ai, eventsourcing and lean-interact installed",
    )
    parser.add_argument("--kimina", type=Path, help="a checkout of Kimina Lean Server, which --peers can run")
    parser.add_argument("--comparator", type=Path, help="a checkout of comparator, built with lean4export")
    parser.add_argument("--seed", type=int, default=0, help="for the inputs that are drawn at random")
    parser.add_argument("--problems", type=Path, help="a problems file with samples, such as MATH-500")
    return parser.parse_args()


def print_rows(rows: Iterable[Row]) -> None:
    print("| work | against | refold | peer | ratio | target |\n|---|---|---|---|---|---|")
    for row in rows:
        target = f"{row.target:g}x" if row.target else ""
        costs = f"{row.ours:.3g} {row.unit} | {row.theirs:.3g} {row.unit}"
        print(f"| {row.work} | {row.peer} | {costs} | {row.theirs / row.ours:.1f}x | {target} |", flush=True)
