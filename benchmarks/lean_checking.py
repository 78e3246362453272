"""Checking Lean in long files, in CPU seconds over all processes with set-up and the audit included.

The files are drawn at random from Lean's library. A row whose peer is not given is left out, and a row says
so if its peer does not pass the same candidates.
"""

import argparse
import json
import random
import subprocess
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from lean_candidates import (
    GUESSES,
    SYNTAX,
    cold_errors,
    right_proofs,
    tactic_theorems,
    toolchain,
    with_tactics,
)
from measuring import REFOLD, Row, cpu_seconds, print_rows, read_options

from refold.runtime.verifiers.base import Declaration

LINES = range(1000, 2500)
THEOREMS_A_FILE = 10
FILES = 6
COLD_SHARE = 4  # cold `lean` costs the same for each candidate, so it gets one in this many
INTERACT = Path(__file__).with_name("peers") / "lean_interact_candidates.py"
LIBRARY_COMMAND = """
macro "alias " new:ident " := " old:ident : command => `(theorem $new : type_of% @$old := @$old)
alias lastOfAll := Nat.le_refl
"""

Work = list[tuple[Declaration, list[str]]]  # theorems of one file in order, each with tactics to try
Timed = tuple[list[bool], float]


def timed(work: Callable[[], list[bool]]) -> Timed:
    before = cpu_seconds()
    return work(), cpu_seconds() - before


def row(work: str, peer: str, ours: Timed, theirs: Timed, target: float) -> Row:
    if differences := sum(one != other for one, other in zip(ours[0], theirs[0], strict=True)):
        peer += f" (its verdict differs on {differences})"
    return Row(f"{work} ({sum(ours[0])} of {len(ours[0])} right)", peer, ours[1], theirs[1], "CPU-s", target)


def refold(folder: Path, *arguments: object) -> str:
    done = subprocess.run(
        [*REFOLD, *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return done.stdout


def long_files(rng: random.Random, count: int) -> list[str]:
    files = sorted(file for part in ("Init", "Std") for file in (toolchain().sources / part).rglob("*.lean"))
    texts = (file.read_text(encoding="utf-8") for file in rng.sample(files, len(files)))
    return list(islice((t for t in texts if t.count("\n") in LINES and len(tactic_theorems(t)) >= 50), count))


def tactics_for(text: str, theorem: Declaration, rng: random.Random, count: int, right: int) -> list[str]:
    """Guesses, which now and then are right too, and the file's own proof."""
    return [*rng.sample(GUESSES, count - right), *islice(right_proofs(text, theorem), right)]


def in_the_middle(text: str) -> Declaration:
    return min(tactic_theorems(text), key=lambda each: abs(each.start - len(text) // 2))


def check_files(folder: Path, text: str, theorem: Declaration, proofs: Sequence[str]) -> Timed:
    (folder / "Task.lean").write_text(SYNTAX.mutate(text, theorem) or "", encoding="utf-8")
    files = [folder / f"candidate{number}.lean" for number in range(len(proofs))]
    for file, proof in zip(files, proofs, strict=True):
        file.write_text(with_tactics(text, theorem, proof), encoding="utf-8")
    return timed(lambda: solved(folder, "Task.lean", *files, "--require", theorem.name))


def check_rows(folder: Path, files: dict[str, Work]) -> Timed:
    rows = [
        {
            "task": SYNTAX.mutate(text, theorem),
            "required": [theorem.name],
            "code": with_tactics(text, theorem, proof),
        }
        for text, work in files.items()
        for theorem, proofs in work
        for proof in proofs
    ]
    (folder / "rows.jsonl").write_text(
        "".join(json.dumps({"id": n, **row}) + "\n" for n, row in enumerate(rows))
    )
    return timed(lambda: solved(folder, "rows.jsonl"))


def solved(folder: Path, *arguments: object) -> list[bool]:
    return [each["verdict"] == "solved" for each in json.loads(refold(folder, "check", *arguments, "--json"))]


def lean_interact(folder: Path, options: argparse.Namespace, files: dict[str, Work]) -> Timed:
    plan = []
    for text, work in files.items():
        starts = [0, *(theorem.start for theorem, _ in work)]
        stretches = [
            (
                text[start : theorem.start],
                [f"{text[theorem.start : theorem.body]}:= by\n  {p}" for p in proofs],
            )
            for start, (theorem, proofs) in zip(starts, work, strict=False)
        ]
        plan.append(stretches)
    (folder / "plan.json").write_text(json.dumps(plan))
    command = [
        options.peers,
        INTERACT,
        options.interact_repl,
        toolchain().program("lake"),
        folder / "plan.json",
    ]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
    return printed["passed"], printed["seconds"]


def beside_cold_lean(folder: Path, rng: random.Random) -> Row:
    (text,) = long_files(rng, 1)
    text, theorem = text + LIBRARY_COMMAND, in_the_middle(text)
    proofs = tactics_for(text, theorem, rng, 40, 4)
    candidates = [with_tactics(text, theorem, each) for each in proofs[::COLD_SHARE]]
    passed, seconds = timed(lambda: [not cold_errors(toolchain(), each) for each in candidates])
    ours = check_files(folder, text, theorem, proofs)
    work = f"`check`: one theorem of a {text.count(chr(10)):,}-line file that ends in a library's command"
    verdicts = ours[0].copy()
    verdicts[::COLD_SHARE] = passed
    return row(work, "cold `lean`", ours, (verdicts, seconds * COLD_SHARE), 40)


def beside_a_saved_prefix(folder: Path, options: argparse.Namespace, rng: random.Random) -> Row:
    ours, theirs = [], []
    for text in long_files(rng, FILES):
        theorem = in_the_middle(text)
        proofs = tactics_for(text, theorem, rng, 20, 2)
        ours.append(check_files(folder, text, theorem, proofs))
        theirs.append(lean_interact(folder, options, {text: [(theorem, proofs)]}))
    work = f"`check`, on each of {FILES} long files: 20 candidates in its middle"
    return row(work, "LeanInteract on a saved prefix", summed(ours), summed(theirs), 2)


def beside_branching(folder: Path, options: argparse.Namespace, rng: random.Random) -> Row:
    files = {}
    for text in long_files(rng, FILES):
        theorems = sorted(rng.sample(tactic_theorems(text), THEOREMS_A_FILE), key=lambda each: each.start)
        files[text] = [(theorem, tactics_for(text, theorem, rng, 6, 1)) for theorem in theorems]
    work = f"`check ROWS`: {THEOREMS_A_FILE} theorems of each of {FILES} long files"
    return row(
        work,
        "LeanInteract, each file fed once",
        check_rows(folder, files),
        lean_interact(folder, options, files),
        2,
    )


def summed(parts: Sequence[Timed]) -> Timed:
    return [each for passed, _ in parts for each in passed], sum(seconds for _, seconds in parts)


def measure(options: argparse.Namespace) -> list[Row]:
    with TemporaryDirectory() as name:
        folder, rng = Path(name), random.Random(options.seed)
        rows = [beside_cold_lean(folder, rng)]
        if options.peers and options.interact_repl:
            rows += [beside_a_saved_prefix(folder, options, rng), beside_branching(folder, options, rng)]
    return rows


if __name__ == "__main__":
    print_rows(measure(read_options()))
