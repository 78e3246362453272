"""Fit the weights by which `tactics` ranks premises, to what the toolchain's own proofs cite.

python benchmarks/fit_premises.py            # print how well the present weights rank
python benchmarks/fit_premises.py --write    # fit them again
"""

import argparse
from collections import defaultdict
from itertools import islice, pairwise
from pathlib import Path
from random import Random

import anyio
import numpy as np
from library_files import REPORTED_FILES, REPORTED_SEED, drawn, theorems, without_proofs
from scipy.optimize import minimize
from scipy.special import expit

from refold.events.checks import Task
from refold.runtime.provers.lean import premises
from refold.runtime.provers.lean.context import Context
from refold.runtime.verifiers.lean.library import library_of
from refold.runtime.verifiers.lean.text.tokens import words
from refold.runtime.verifiers.lean.toolchain import find_toolchain

LONGEST_PROOF = 80  # tokens; the prover finds short proofs, so it learns from short ones
LONGEST_FILE = 120_000
EACH_FILE = 5


async def contexts(files):
    """Each theorem's context, with its neighbours' proofs or without, and the names that its proof cites."""
    rng = Random(0)
    for path in files:
        text = path.read_text("utf-8")
        library = await library_of(Task("", "", "lean", text))
        short = [each for each in theorems(text) if len(each.lexed) - each.body <= LONGEST_PROOF]
        shown = without_proofs(text, ()) if rng.random() < 0.5 else text
        for theorem in rng.sample(short, min(len(short), EACH_FILE)):
            said = words(theorem.lexed[theorem.body :])
            yield Context(shown, theorem.name, library), said, [b for a, b in pairwise(said) if a == "←"]


def cited(context, candidates, written):
    """Which of the candidates the written names stand for."""
    meant = set()
    for name in written:
        name = name.removesuffix(".symm").removesuffix(".mp").removesuffix(".mpr")
        homes = [space.split(".") for space in context.namespaces]
        meant |= {".".join([*home[:depth], name]) for home in homes for depth in range(len(home) + 1)}
    return np.array([each.full_name in meant for each in candidates], bool)


def fitted(signs, labels):
    def loss(weights):
        odds = signs @ weights
        value = np.logaddexp(0, odds).sum() - odds[labels].sum() + 0.25 * weights[1:] @ weights[1:]
        return value, signs.T @ (expit(odds) - labels) + 0.5 * np.r_[0, weights[1:]]

    return minimize(loss, np.zeros(signs.shape[1]), jac=True, method="L-BFGS-B").x


async def fit(files):
    rows, labels, names = defaultdict(list), defaultdict(list), {}
    async for context, said, backwards in contexts(files):
        for candidates, signs in premises.candidates(context, context.goal.text):
            order = ["bias", *sorted(signs.keys() - {"bias"})]
            matrix = np.column_stack([signs[name] for name in order])
            models = np.array([each.model for each in candidates])
            for model in set(models):
                targets = {model: said} | ({f"{model} backwards": backwards} if "theorem" in model else {})
                for target, written in targets.items():
                    names[target] = order
                    rows[target].append(matrix[models == model])
                    labels[target].append(cited(context, candidates, written)[models == model])
    lines = ["# Written by benchmarks/fit_premises.py."]
    for model in sorted(rows):
        weights = fitted(np.concatenate(rows[model]), np.concatenate(labels[model]))
        lines += ["", f'["{model}"]']
        lines += [f"{name} = {weight:.2f}" for name, weight in zip(names[model], weights, strict=True)]
    Path(str(premises.WEIGHTS_FILE)).resolve().write_text("\n".join(lines) + "\n")


async def measure(files):
    places = []
    async for context, said, _ in contexts(files):
        ranked = [each.premise for each in premises.ranked(context, context.goal)]
        places += np.flatnonzero(cited(context, ranked, said)).tolist()
    for first in (4, 16, 32):
        share = np.mean(np.array(places) < first)
        print(f"{share:.0%} of {len(places)} cited candidates are in the first {first}")


async def main(options):
    sources = (await find_toolchain()).sources
    order = drawn(sources, REPORTED_SEED)
    held_out = list(islice(order, REPORTED_FILES))
    if options.write:
        await fit(path for path in order if path.stat().st_size <= LONGEST_FILE)
    else:
        await measure(held_out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fit or measure the ranking of premises.")
    parser.add_argument(
        "--write", action="store_true", help="fit the weights, and write them into the source"
    )
    anyio.run(main, parser.parse_args())
