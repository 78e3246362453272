"""Fit the weights by which `tactics` ranks premises, to what the toolchain's own proofs cite.

python benchmarks/fit_premises.py            # print how well the present weights rank
python benchmarks/fit_premises.py --write    # fit them again
"""

import argparse
from collections import defaultdict
from itertools import islice
from pathlib import Path
from random import Random

import anyio
import numpy as np
from library_files import REPORTED_FILES, REPORTED_SEED, drawn, theorems, without_proofs
from scipy.optimize import minimize
from scipy.special import expit

from refold.events.checks import Task
from refold.runtime.provers.lean import premises
from refold.runtime.provers.lean.citations import USES, uses
from refold.runtime.provers.lean.context import Context
from refold.runtime.verifiers.lean.library import library_of
from refold.runtime.verifiers.lean.toolchain import find_toolchain

LONGEST_PROOF = 120  # tokens; the prover finds short proofs, so it learns from short ones
LONGEST_FILE = 120_000
EACH_FILE = 8
HIDDEN = 0.35  # the share of theorems that are ranked for without their neighbours' proofs
KEPT = 0.1  # the share of uncited candidates that the fit sees


async def contexts(files):
    """Each theorem's context, with its neighbours' proofs or without, and the uses that its proof makes."""
    rng = Random(0)
    for path in files:
        text = path.read_text("utf-8")
        library, hidden = await library_of(Task("", "", "lean", text)), without_proofs(text, ())
        short = [each for each in theorems(text) if len(each.lexed) - each.body <= LONGEST_PROOF]
        citing = [each for each in short if list(uses(each))]
        for theorem in rng.sample(citing, min(len(citing), EACH_FILE)):
            yield (
                Context(hidden if rng.random() < HIDDEN else text, theorem.name, library),
                list(uses(theorem)),
            )


def labelled(context, candidates, used):
    """For each candidate and each use, whether the proof makes that use of it."""
    homes = [space.split(".") for space in context.namespaces]
    spaces = {tuple(home[:depth]) for home in homes for depth in range(len(home) + 1)}
    meant = {(".".join([*space, name]), use) for name, use in used for space in spaces}
    return np.array([[(each.full_name, use) in meant for use in USES] for each in candidates], bool)


def fitted(signs, labels):
    def loss(weights):
        odds = signs @ weights + np.log(1 / KEPT)
        value = np.logaddexp(0, odds).sum() - odds[labels].sum() + 0.5 * weights[1:] @ weights[1:]
        return value, signs.T @ (expit(odds) - labels) + np.r_[0, weights[1:]]

    bounds = [(-20, 20)] * signs.shape[1]  # a use that is never seen has no finite best weight
    return minimize(loss, np.zeros(signs.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x


async def fit(files):
    rows, labels, names, rng = defaultdict(list), defaultdict(list), {}, np.random.default_rng(0)
    async for context, used in contexts(files):
        for candidates, signs in premises.candidates(context, context.goal.text):
            order = ["bias", *sorted(signs.keys() - {"bias"})]
            matrix = np.column_stack([signs[name] for name in order])
            kinds, made = np.array([each.kind for each in candidates]), labelled(context, candidates, used)
            for kind in sorted(set(kinds)):
                kept = (kinds == kind) & (made.any(axis=1) | (rng.random(len(kinds)) < KEPT))
                names[kind] = order
                rows[kind].append(matrix[kept])
                labels[kind].append(made[kept])
    lines = [f"# Written by benchmarks/fit_premises.py. The columns are: {', '.join(USES)}."]
    for kind in sorted(rows):
        signs = np.concatenate(rows[kind])
        weights = np.column_stack([fitted(signs, each) for each in np.concatenate(labels[kind]).T])
        lines += ["", f'["{kind}"]']
        lines += [f"{name} = {row.round(2).tolist()}" for name, row in zip(names[kind], weights, strict=True)]
    Path(str(premises.WEIGHTS_FILE)).resolve().write_text("\n".join(lines) + "\n")


async def measure(files):
    places = []
    async for context, used in contexts(files):
        if ranked := [each.premise for each in premises.ranked(context, context.goal)]:
            places += np.flatnonzero(labelled(context, ranked, used).any(axis=1)).tolist()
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
