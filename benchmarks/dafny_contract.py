"""What the contract says of published solutions, on the text as written. Dafny does not run.

Give it a checkout of Beneficial-AI-Foundation/vericoding-benchmark, or one of sun-wendy/DafnyBench.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.assumptions import gaps
from refold.runtime.verifiers.dafny.guards.refusals import unsound_additions
from refold.runtime.verifiers.dafny.holes import given_stubs, holes, marked
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.reliance import borrowed


def pairs(checkout: Path) -> Iterator[tuple[Path, Path]]:
    for solution in sorted(checkout.glob("vericoded/D*.dfy")):
        yield checkout / "specs" / f"{solution.name[:6]}_specs.dfy", solution
    for task in sorted(checkout.glob("DafnyBench/dataset/hints_removed/*.dfy")):
        yield task, task.parent.with_name("ground_truth") / task.name.replace("_no_hints", "")


def refusal(task: Program, solution: Program, release: str) -> str:
    """The first reason; empty if there is none."""
    required = marked(task)
    edits = review(task, solution, {member.name for member in holes(task, required)})
    if reasons := edits.reasons or edits.unreadable:
        return reasons[0]
    given = {member.name for member in given_stubs(task)}
    stubs = (each.name for each in borrowed(task, solution, edits) if gaps(each) and each.name not in given)
    own = [solution.callables[member.name] for member in required]
    reasons = unsound_additions(release, solution, edits.edited, own)
    return next(iter([*reasons, *(f"{name} is a stub that the proof uses" for name in sorted(stubs))]), "")


def main(options: argparse.Namespace) -> None:
    kinds = defaultdict(list)
    for task, solution in pairs(options.checkout):
        reason = refusal(Program(read_text(task)), Program(read_text(solution)), options.release)
        kind = re.sub(r"`(?!assume`|decreases \*`).*", "...", re.sub(r"^(line \d+: )?\S+ ", "", reason))
        kinds[kind or "accepted"].append(solution.stem)
    for kind, names in sorted(kinds.items(), key=lambda item: -len(item[1])):
        print(len(names), kind, *(names if options.names and kind != "accepted" else ()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--release", default="4.11.0", help="whose guards apply")
    parser.add_argument("--names", action="store_true", help="list the refused solutions")
    main(parser.parse_args())
