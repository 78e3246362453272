"""Checking Lean, in CPU seconds over all processes with set-up included, beside cold `lean` and the REPLs.

A row whose peer is not given is left out. A row says so if its peer does not pass the same candidates.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from lean_candidates import (
    GUESSES,
    SYNTAX,
    cold_errors,
    right_proofs,
    source,
    tactic_theorems,
    toolchain,
    with_tactics,
)
from measuring import REFOLD, Row, cpu_seconds, print_rows, read_options
from peers.lean_repl import Attempt, fed_by_hand, with_header_reuse

from refold.events.checks import Task
from refold.runtime.service.candidates import check_candidates
from refold.runtime.tasks.reading import read_tasks
from refold.runtime.verifiers.pool import open_pool

LONG_FILES = ("List/Sublist", "Int/Order")
MINED_TASKS = 20
SMALL_TASKS = 150
INTERACT = Path(__file__).with_name("peers") / "lean_interact_candidates.py"
CHECKED = (
    "SELECT task, text, verdict FROM checks JOIN candidate_files USING (run, task, candidate) ORDER BY seq"
)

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


def one_task(folder: Path) -> Row:
    lean, text = toolchain(), source(LONG_FILES[0]).read_text(encoding="utf-8")
    theorem = min(tactic_theorems(text), key=lambda each: abs(each.start - len(text) // 2))
    wrong = [f"{guess}; fail" for guess in GUESSES[:36]]
    candidates = [
        with_tactics(text, theorem, proof) for proof in (*wrong, *islice(right_proofs(text, theorem), 4))
    ]
    (folder / "Task.lean").write_text(SYNTAX.mutate(text, theorem) or "", encoding="utf-8")
    files = [folder / f"candidate{number}.lean" for number in range(len(candidates))]
    for file, candidate in zip(files, candidates, strict=True):
        file.write_text(candidate, encoding="utf-8")

    def check() -> list[bool]:
        return [
            each["verdict"] == "solved"
            for each in json.loads(refold(folder, "check", "Task.lean", *files, "--json"))
        ]

    cold = timed(lambda: [not cold_errors(lean, candidate) for candidate in candidates])
    return row("`refold check` in the middle of a long file", "cold `lean`", timed(check), cold, 40)


def episodes(folder: Path, options: argparse.Namespace) -> list[Row]:
    refold(folder, "mine", *map(source, LONG_FILES), "--out", "tasks.jsonl", "--limit", MINED_TASKS)
    before = cpu_seconds()
    refold(folder, "run", "tasks.jsonl", "--model", "tactics", "--controller", "branchcredit")
    seconds = cpu_seconds() - before
    checks = json.loads(refold(folder, "sql", CHECKED, "--json"))
    tasks = read_tasks([folder / "tasks.jsonl"])
    in_order = [(task, check) for task in tasks for check in checks if check["task"] == task.id]
    attempts = [(task, check["text"]) for task, check in in_order]
    ours = [check["verdict"] == "solved" for _, check in in_order], seconds

    lean, work = toolchain(), f"`refold run` on {len(tasks)} tasks from {len(LONG_FILES)} long files"
    rows = [
        row(
            work,
            "REPL, header reused",
            ours,
            timed(lambda: with_header_reuse(options.repl, lean, attempts)),
            20,
        ),
        row(work, "REPL, fed each prefix", ours, timed(lambda: fed_by_hand(options.repl, lean, attempts)), 2),
    ]
    if options.peers and options.interact_repl:
        rows.append(row(work, "LeanInteract", ours, lean_interact(folder, options, attempts), 20))
    return rows


def lean_interact(folder: Path, options: argparse.Namespace, attempts: Sequence[Attempt]) -> Timed:
    (folder / "texts.json").write_text(json.dumps([candidate for _, candidate in attempts]))
    command = [
        options.peers,
        INTERACT,
        options.interact_repl,
        toolchain().program("lake"),
        folder / "texts.json",
    ]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
    return printed["passed"], printed["seconds"]


def small_tasks(repl: Path) -> Row:
    claims = (
        "(a b : Nat) (h : a + {n} ≤ b) : a < b + 1",
        "(xs : List Nat) : (xs ++ [{n}]).length = xs.length + 1",
        "(p q : Prop) (h : p ∧ q) : q ∧ p ∧ {n} < {n} + 1",
    )
    proofs = ("omega", "simp", "simp_all", "rfl", "decide", "constructor <;> simp [*]")
    heads = [
        f"import Lean\n\ntheorem small {claims[n % 3].format(n=n)} := by\n  " for n in range(SMALL_TASKS)
    ]
    tasks = {Task(str(n), "", "lean", f"{head}sorry\n", ("small",)): head for n, head in enumerate(heads)}
    candidates = {task: [f"{head}{proof}\n" for proof in proofs] for task, head in tasks.items()}

    async def check() -> list[bool]:
        async with open_pool() as pool:
            checks = [await check_candidates(task, texts, pool) for task, texts in candidates.items()]
        return [check.verdict == "solved" for group in checks for check in group]

    lean, attempts = toolchain(), [(task, text) for task, texts in candidates.items() for text in texts]
    theirs = timed(lambda: with_header_reuse(repl, lean, attempts))
    work = f"{SMALL_TASKS} one-theorem tasks under `import Lean`"
    return row(work, "REPL, header reused", timed(lambda: anyio.run(check)), theirs, 2)


def measure(options: argparse.Namespace) -> list[Row]:
    with TemporaryDirectory() as folder:
        rows = [one_task(Path(folder))]
        if options.repl:
            rows += [*episodes(Path(folder), options), small_tasks(options.repl)]
    return rows


if __name__ == "__main__":
    print_rows(measure(read_options()))
