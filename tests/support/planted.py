"""A toy world with a known truth: credit prefers the sibling that leads to a solve, progress the other."""

import random

import toy
from runs import run_toy

PROMISING = "errors 1 goals 0"  # no progress, and the better credit under WEIGHTS
FLASHY = "errors 3 goals 1"
WEIGHTS = {"progress": 0.0, "errors_removed": 1.0}


def model(chance_if_promising, chance_otherwise):
    def answer(brief):
        rng = random.Random(f"{brief.task.id} {brief.seed} {brief.replicate} {brief.j} {brief.parent.id}")
        if brief.j <= 2:
            return random.Random(brief.task.id).sample([PROMISING, FLASHY], 2)[brief.j - 1]
        promising = PROMISING in brief.parent.text(brief.task)
        solves = rng.random() < (chance_if_promising if promising else chance_otherwise)
        return "qed" if solves else f"errors 2 goals 0 {brief.j}"

    return toy.ToyModel(answer=answer)


async def run_planted(log, tasks, controllers, chances=(0.7, 0.05), **design):
    return await run_toy(
        log, tasks, model(*chances), controllers=controllers, calls=4, weights=WEIGHTS, **design
    )
