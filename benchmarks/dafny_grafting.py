"""How many of DafnyBench's real replies solve their tasks as they stand, and how many once grafted.

Give it a checkout of sun-wendy/DafnyBench. Tasks are drawn at random, and kept if the installed Dafny finds
a proof to repair, nothing else wrong and no time-out. Each gets the replies of models drawn at random, as
siblings, and no model is called.

Under 2.3, `function` and `predicate` are respelled in the tasks and the replies alike.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from random import Random

import anyio
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.runtime.episodes.help.base import Round
from refold.runtime.models.base import Attempt
from refold.runtime.provers.dafny.grafting import derive
from refold.runtime.verifiers.dafny import LANGUAGE
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.pool import Pool, open_pool

LIMITS = Limits(seconds=5)


def for_2_3(text: str) -> str:
    def respelled(found: re.Match[str]) -> str:
        return found[2] if found[1] else f"{found[2]} method"

    return re.sub(r"\b(ghost\s+)?(function|predicate)\b(?!\s+method)", respelled, text)


async def measure(pool: Pool, task: Task, texts: list[str]) -> Counter[str]:
    """What first solves each reply when it stands alone, and what first solves the task."""
    checked: dict[str, Attempt] = {}
    methods: list[str] = []

    async def check(text: str, method: str = "reply", sources: object = ()) -> Attempt:
        if text not in checked:
            result = await pool.check(task, text, LIMITS)
            checked[text] = Attempt(str(len(checked)), 0, len(task.text), text, result)
        methods.append(method)
        return checked[text]

    async def solved_by(*replies: Attempt) -> str:
        if any(reply.check.verdict == "solved" for reply in replies):
            return "reply"
        derived = await derive(Round(task, replies, (), check))
        return methods[-1] if any(each.check.verdict == "solved" for each in derived) else "nothing"

    replies = [await check(LANGUAGE.syntax.splice(task, task.text, text) or text) for text in texts]
    alone = [await solved_by(reply) for reply in replies]
    together = await solved_by(*replies)
    return Counter(
        [*(f"replies solved by {each}" for each in alone), f"tasks solved by {together}"]
        + ["replies that time out"] * sum(reply.check.verdict == "timeout" for reply in replies)
    )


async def main(options: argparse.Namespace) -> None:
    spell = for_2_3 if (await find_toolchain()).legacy else str
    replies: dict[str, list[str]] = {}
    for path in sorted((options.checkout / "results" / "reconstructed_files").glob("*.json")):
        for row in json.loads(path.read_text()).values():
            replies.setdefault(row["test_file"], []).append(row["llm_output"])
    random, total = Random(options.seed), Counter[str]()
    names = random.sample(sorted(replies), len(replies))[options.skip :]
    count = 0
    async with open_pool(1) as pool:
        for name in names:
            path = options.checkout / "DafnyBench" / "dataset" / "hints_removed" / name
            if count >= options.replies or not path.exists():
                continue
            task = Task(name, name, "dafny", spell(path.read_text()))
            baseline = await pool.examine(task, LIMITS)
            if baseline.check.verdict == "failed" and not baseline.unrepairable and not baseline.holes:
                drawn = random.sample(
                    replies[name], min(options.siblings, options.replies - count, len(replies[name]))
                )
                counts = await measure(pool, replace(task, required=baseline.required), [*map(spell, drawn)])
                total.update(counts)
                count += len(drawn)
                print(name, dict(counts), flush=True)
    print(*(f"{what}: {number}" for what, number in sorted(total.items())), sep="\n")
    alone, solved = max(total["replies solved by reply"], 1), 0
    for method in ("reply", "graft", "graft with guesses"):
        solved += total[f"replies solved by {method}"]
        print(f"up to {method}: {solved} of {count} replies, {solved / alone:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--replies", type=int, default=200)
    parser.add_argument("--siblings", type=int, default=3)
    parser.add_argument("--seed", type=int, default=17)
    parser.add_argument(
        "--skip", type=int, default=147, help="tasks to pass over; grafting was developed on 147"
    )
    anyio.run(main, parser.parse_args())
