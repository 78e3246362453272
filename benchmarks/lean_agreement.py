"""Do the workers' shortcuts change any verdict, and does a worker's memory stay flat?

Mixed candidates for theorems of real files are checked in two orders, and each is then given to a fresh
`lean`. Whatever keeps its integrity must be solved exactly when that reports no error that the task lacks,
and a proof that fails must have the same errors, going by their first lines.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import anyio
import psutil
from lean_candidates import (
    GUESSES,
    SYNTAX,
    cold_errors,
    own_tactics,
    right_proofs,
    source,
    tactic_theorems,
    toolchain,
    with_tactics,
)

from refold.events.checks import Check, Limits, Stage, Task
from refold.runtime.verifiers.pool import open_pool

FILES = ("Prod", "Char/Lemmas", "Sum/Lemmas", "List/Nat/Pairwise", "Nat/MinMax", "Option/List")

Attempt = tuple[Task, str]


def attempts_at(name: str, rng: random.Random) -> Iterator[Attempt]:
    text = source(name).read_text(encoding="utf-8")
    theorems = [each for each in SYNTAX.declarations(text) if each.kind == "theorem"]
    by_tactics = tactic_theorems(text)
    for theorem in theorems:
        task = Task(
            f"{name}:{theorem.name}", name, "lean", SYNTAX.mutate(text, theorem) or "", (theorem.name,)
        )
        proofs = ["simp", "intros; rfl", *rng.sample(GUESSES, 4)]
        if theorem in by_tactics:
            lines = own_tactics(text, theorem).split("\n")
            proofs += [next(right_proofs(text, theorem)), "\n".join(lines[:-1]) or "skip"]
        bodies = [text, *(with_tactics(text, theorem, proof) for proof in proofs)]
        bodies.append(f"{text[: theorem.body]}:= rfl{text[theorem.end :]}")
        bodies.append(f"{text[: theorem.start]}theorem spare : True := trivial\n{text[theorem.start :]}")
        yield from ((task, candidate) for candidate in dict.fromkeys(bodies))


async def check_all(attempts: Sequence[Attempt], workers: int) -> dict[Attempt, Check]:
    checks = {}
    waiting = iter(attempts)

    async def work() -> None:
        for attempt in waiting:
            checks[attempt] = await pool.check(*attempt, Limits())

    async with open_pool(workers) as pool, anyio.create_task_group() as group:
        for _ in range(workers):
            group.start_soon(work)
    return checks


@cache
def failing_when_cold(text: str) -> dict[str, list[str]]:
    """The first line of each error, by declaration."""
    starts = [(text.count("\n", 0, each.start) + 1, each.name) for each in SYNTAX.declarations(text)]
    failing: dict[str, list[str]] = {}
    for line, _, message in cold_errors(toolchain(), text):
        name = [name for start, name in starts if start <= line][-1]
        failing.setdefault(name, []).append(message.splitlines()[0])
    return failing


def agrees(task: Task, candidate: str, check: Check) -> bool:
    failing, target = failing_when_cold(candidate), task.required[0]
    if target in failing:
        errors = sorted(
            each.message.splitlines()[0] for each in check.diagnostics if each.severity == "error"
        )
        if check.stage == Stage.SYNTAX:  # refold reports nothing after a syntax error
            return check.verdict == "failed" and errors[0] in failing[target]
        return check.verdict == "failed" and errors == sorted(failing[target])
    if failing and failing.keys() - failing_when_cold(task.text).keys():
        return (check.verdict, check.stage) == ("failed", Stage.CONTEXT)
    return check.verdict == "solved"


async def memory_over(count: int) -> list[int]:
    """A worker's megabytes after each fifth of the candidates for one theorem, a tenth of them right."""
    text = source("List/Count").read_text(encoding="utf-8")
    theorems = tactic_theorems(text)
    theorem = theorems[len(theorems) // 2]
    task = Task("memory", "", "lean", SYNTAX.mutate(text, theorem) or "", (theorem.name,))
    right, sizes = right_proofs(text, theorem), []
    async with open_pool(1) as pool:
        for number in range(1, count + 1):
            proof = f"have := {number}; {GUESSES[number % len(GUESSES)]}" if number % 10 else next(right)
            await pool.check(task, with_tactics(text, theorem, proof), Limits())
            if number % (count // 5) == 0:
                usages = [child.memory_info() for child in psutil.Process().children()]
                sizes.append(max(usage.rss - usage.shared for usage in usages) >> 20)
    return sizes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=1000)
    parser.add_argument("files", nargs="*", default=FILES, help="under the toolchain's Init/Data")
    options, rng = parser.parse_args(), random.Random(0)
    toolchain()
    every = [attempt for name in options.files for attempt in attempts_at(name, rng)]
    chosen = set(rng.sample(every, min(options.candidates, len(every))))
    attempts = [attempt for attempt in every if attempt in chosen]

    checks = anyio.run(check_all, attempts, 1)
    shuffled = anyio.run(check_all, rng.sample(attempts, len(attempts)), 2)
    unstable = [attempt for attempt in attempts if checks[attempt] != shuffled[attempt]]
    print(
        len(attempts),
        "candidates:",
        dict(Counter(f"{each.verdict}/{each.stage.name}" for each in checks.values())),
    )
    print(len(unstable), "checks differ in any field when shuffled over two workers", flush=True)
    print(
        "a worker's megabytes over",
        options.candidates,
        "candidates:",
        anyio.run(memory_over, options.candidates),
        flush=True,
    )
    intact = [attempt for attempt in attempts if checks[attempt].verdict != "rejected"]
    wrong = [attempt for attempt in intact if not agrees(*attempt, checks[attempt])]
    print(len(wrong), "of the", len(intact), "that keep their integrity disagree with cold lean")
    for attempt in islice([*wrong, *unstable], 10):
        print(attempt[0].id, checks[attempt], shuffled[attempt], failing_when_cold(attempt[1]), sep="\n  ")
    return int(bool(wrong or unstable))


if __name__ == "__main__":
    raise SystemExit(main())
