"""Reference proofs with one step broken, sent as a model's reply: how many end solved with no further call.

python benchmarks/broken_steps.py
"""

import re
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import anyio
from library_files import drawn_tasks, sample_options
from measuring import cpu_seconds
from solve_rate import share_by_file

import refold.aio
from refold.runtime.provers.lean.blocks import read_blocks, steps_of
from refold.runtime.verifiers.pool import open_pool

LEMMA = re.compile(r"(?<![\w'])[a-z][A-Za-z?!]+(?:_[A-Za-z?!]+)+(?![\w'])")
TACTIC = re.compile(r"\w+")


def simple_steps(text, theorem):
    """The tactic steps that hold no others."""
    blocks = [each for each in read_blocks(text, theorem.tokens[theorem.body :]) if not each.is_term]
    return [step for step in steps_of(blocks) if not step.blocks]


def breakages(step, rng):
    """The slips that models make, by kind, as far as this step allows them."""
    tactic = TACTIC.match(step)
    ways = {
        "a tactic that is not imported": rng.choice(["linarith", "norm_num", "ring", "aesop"]),
        "the wrong tactic": rng.choice(
            [each for each in ("rfl", "omega", "simp", "assumption") if each != step]
        ),
        "a step left out": "skip",
    }
    if lemmas := list(LEMMA.finditer(step, tactic.end() if tactic else 0)):
        lemma = rng.choice(lemmas)
        words = lemma[0].split("_")
        invented = rng.choice([words[::-1], [*words, "eq"], [*words[:-1], "of", words[-1]]])
        ways["a lemma that does not exist"] = step[: lemma.start()] + "_".join(invented) + step[lemma.end() :]
    return ways


def broken(text, theorem, rng):
    step = rng.choice(simple_steps(text, theorem))
    kind, instead = rng.choice(list(breakages(text[step.start : step.end], rng).items()))
    return kind, text[theorem.start : step.start] + instead + text[step.end : theorem.end]


async def measure(options, tasks, replies, log):
    refold.register_model("broken", lambda request: f"```lean\n{replies[request.brief.task.id][1]}\n```")
    async with open_pool(options.workers) as pool:
        for help in (False, True):
            facilities = refold.Facilities(checker=pool)
            outcome = await refold.aio.run(
                tasks, log=log, models="broken", calls=1, help=help, facilities=facilities
            )
            rows = refold.Log(log).sql("SELECT task, solved FROM episodes", run=outcome.run)
            solved = Counter(replies[row["task"]][0] for row in rows if row["solved"])
            share = share_by_file(replies, [row["task"] for row in rows if row["solved"]])
            print(f"{'with' if help else 'without'} help, solved {share}")
            for kind, count in sorted(Counter(replies[row["task"]][0] for row in rows).items()):
                print(f"  {kind}: {solved[kind]} of {count}")


def main() -> None:
    options = sample_options("Measure what help makes of replies with one step broken.", each=2).parse_args()
    rng = Random(options.seed)
    drawn = list(drawn_tasks(options, lambda text, theorem: len(simple_steps(text, theorem)) > 1))
    replies = {task.id: broken(text, theorem, rng) for task, text, theorem in drawn}
    with TemporaryDirectory() as folder:
        log, before = options.log or Path(folder, "log.duckdb"), cpu_seconds()
        anyio.run(measure, options, [task for task, _, _ in drawn], replies, log)
    print(f"{cpu_seconds() - before:.0f} CPU-s for both")


if __name__ == "__main__":
    main()
