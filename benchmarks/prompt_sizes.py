"""How long the built-in prompts are on tasks from long files, and how much of the first a later one repeats.

The files and theorems are drawn at random from Lean's own library. The stand-in model answers with the proof
of another theorem of the file, so attempts and errors have real sizes. Sizes are in characters.
"""

import argparse
import random
from collections import defaultdict
from os.path import commonprefix
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import anyio

import refold
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.toolchain import find_toolchain

FILES, TASKS_EACH = 10, 6
LONG = range(20_000, 120_000)  # bytes
SYNTAX = language("lean").syntax


def theorems(text: str) -> list:
    return [each for each in SYNTAX.declarations(text) if each.kind == "theorem" and each.body < each.end]


def draw_tasks(rng: random.Random) -> list[refold.Task]:
    sources = anyio.run(find_toolchain).sources
    long = [path for path in sorted((sources / "Init/Data").rglob("*.lean")) if path.stat().st_size in LONG]
    texts = {path: text for path in long if len(theorems(text := path.read_text())) >= 5 * TASKS_EACH}
    return [
        refold.Task(
            f"{path.stem}:{each.name}", each.name, "lean", SYNTAX.mutate(texts[path], each), (each.name,)
        )
        for path in rng.sample(list(texts), FILES)
        for each in rng.sample(theorems(texts[path]), TASKS_EACH)
    ]


def ask_all(tasks: list[refold.Task]) -> dict[str, list[refold.Request]]:
    """Each task's six requests, in order."""
    asked = defaultdict(list)

    def borrow_a_proof(request: refold.Request) -> str:
        task = request.brief.task
        asked[task.id].append(request)
        other = random.Random(request.key).choice(theorems(task.text))
        (own,) = (each for each in theorems(task.text) if each.name in task.required)
        return f"```lean\n{task.text[own.start : own.body]}{task.text[other.body : other.end]}\n```"

    refold.register_model("borrower", borrow_a_proof)
    with TemporaryDirectory() as folder:
        refold.run(tasks, models="borrower", log=Path(folder) / "log.duckdb")
    return {task: sorted(requests, key=lambda each: each.brief.j) for task, requests in asked.items()}


def report(prompts: list[list[str]]) -> None:
    shared = [
        (len(commonprefix([first, later])), len(first), len(later))  # noqa: RUF071
        for first, *rest in prompts
        for later in rest
    ]
    size = fmean(len(text) for each in prompts for text in each)
    of_first, of_later = [n / first for n, first, _ in shared], [n / later for n, _, later in shared]
    print(f"{len(prompts)} tasks; a prompt has {size:,.0f} characters")
    print(f"a later call repeats {fmean(of_first):.0%} of the first (at least {min(of_first):.0%})")
    print(f"which is {fmean(of_later):.0%} of its own length (at least {min(of_later):.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the built-in prompts.")
    parser.add_argument("--seed", type=int, default=0)
    requests = ask_all(draw_tasks(random.Random(parser.parse_args().seed)))
    report([[each.system + each.prompt for each in task] for task in requests.values()])
