"""Theorems drawn at random from the toolchain's own library."""

import argparse
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random

import anyio

from refold.events.checks import Task
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.text.outline import Command, outline
from refold.runtime.verifiers.lean.toolchain import find_toolchain

REPORTED_SEED = 41  # its first files are kept out of all fitting and tuning
REPORTED_FILES = 100
FEWEST_THEOREMS = 6


def theorems(text: str) -> list[Command]:
    return [each for each in outline(text) if each.kind == "theorem" and each.body < len(each.lexed)]


def drawn(sources: Path, seed: int) -> Iterator[Path]:
    """The files of `Init` and `Std` that hold enough theorems, in a random order."""
    files = sorted(path for package in ("Init", "Std") for path in (sources / package).rglob("*.lean"))
    Random(seed).shuffle(files)
    return (path for path in files if len(theorems(path.read_text("utf-8"))) >= FEWEST_THEOREMS)


def sample_options(description: str, each: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=REPORTED_SEED, help="draws the files and their theorems")
    parser.add_argument("--files", type=int, default=REPORTED_FILES, help="how many files")
    parser.add_argument("--each", type=int, default=each, help="theorems from each file")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--log", type=Path, help="keep the run's log here")
    return parser


def drawn_tasks(
    options: argparse.Namespace, suits: Callable[[str, Command], bool] = lambda *_: True
) -> Iterator[tuple[Task, str, Command]]:
    """Tasks as `refold mine` writes them, each with the file and the theorem that it was made from."""
    sources, rng = anyio.run(find_toolchain).sources, Random(options.seed)
    for path in islice(drawn(sources, options.seed), options.files):
        text = path.read_text("utf-8")
        suitable = [each for each in theorems(text) if suits(text, each)]
        chosen = rng.sample(suitable, min(options.each, len(suitable)))
        for theorem in sorted(chosen, key=lambda each: -each.start):
            declared = Declaration(theorem.name, "theorem", theorem.start, theorem.body_start, theorem.end)
            name = f"{path.relative_to(sources)}:{theorem.name}"
            mutated = language("lean").syntax.mutate(text, declared)
            yield Task(name, name, "lean", mutated, (theorem.name,), path=str(path)), text, theorem


def without_proofs(text: str, kept: tuple[str, ...]) -> str:
    """With every other theorem's proof blanked out. Lines and columns stay as they are."""
    pieces, position = [], 0
    for theorem in theorems(text):
        if theorem.name not in kept:
            blank = re.sub(r"[^\n]", " ", text[theorem.body_start + 2 : theorem.end])
            opener = "|\n" if text[theorem.body_start + 1] == "\n" else ":="
            pieces += [text[position : theorem.body_start], opener, blank]
            position = theorem.end
    return "".join([*pieces, text[position:]])
