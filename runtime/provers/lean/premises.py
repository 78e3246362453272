"""Which theorems and definitions to try on a goal, from the file and from its imports.

Each candidate has signs of relevance. Logistic models over them, fitted by `benchmarks/fit_premises.py`, give
the odds that a person's proof would apply it, rewrite with it, or rewrite with it from right to left.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.resources import files

import msgspec
import numpy as np

from refold.events.base import Record
from refold.runtime.provers.lean.citations import tallies, votes
from refold.runtime.provers.lean.context import DEFINITIONS, Context
from refold.runtime.provers.lean.goals import Goal, is_local_name, spelt
from refold.runtime.verifiers.lean.library import Library, terms
from refold.runtime.verifiers.lean.library.fields import Fields, Postings
from refold.runtime.verifiers.lean.library.relevance import Query, Signs, signs
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import with_depth, words

Weights = dict[str, dict[str, list[float]]]
"""By kind of premise, such as `file theorem`, each sign's weight for each use."""

WEIGHTS_FILE = files(__package__).joinpath("weights.toml")
WEIGHTS = msgspec.toml.decode(WEIGHTS_FILE.read_bytes(), type=Weights)

_STEPS = 3  # the file's equations that are taken to have rewritten the goal, to see what would fit next
_CONVENTIONS = ("of", "eq", "iff", "comm", "inj")  # words of a name that tell what kind of lemma it is


class Premise(Record, frozen=True):
    name: str  # as the proof should write it
    full_name: str
    is_theorem: bool
    is_simp: bool
    is_imported: bool

    @property
    def kind(self) -> str:
        return f"{'import' if self.is_imported else 'file'} {'theorem' if self.is_theorem else 'definition'}"


class Ranked(Record, frozen=True):
    premise: Premise
    applied: float  # this and the next two are logarithms of odds
    forwards: float
    backwards: float
    is_equation: bool

    @property
    def odds(self) -> float:
        """Of any use."""
        return max(self.applied, self.forwards, self.backwards)


def ranked(context: Context, goal: Goal) -> Sequence[Ranked]:
    """The likeliest first."""
    return _ranked(context, goal.text)


@lru_cache(maxsize=64)
def _ranked(context: Context, goal: str) -> Sequence[Ranked]:
    found = []
    for premises, measured in candidates(context, goal):
        odds = {kind: _odds(WEIGHTS[kind], measured) for kind in {each.kind for each in premises}}
        for at, (premise, is_equation) in enumerate(zip(premises, measured["equation"], strict=True)):
            applied, forwards, backwards = odds[premise.kind][at]
            found.append(Ranked(premise, applied, forwards, backwards, bool(is_equation)))
    return sorted(found, key=lambda each: (-each.odds, each.premise.name))


def candidates(context: Context, goal: str) -> list[tuple[list[Premise], Signs]]:
    """The file's and the imports', each with its signs."""
    query = Query.of(goal, context.target.name)
    groups = [_of_file(context, query)]
    if context.library:
        groups.append(_of_imports(context, context.library, query))
    return [(premises, measured | _of_names(premises, context, query)) for premises, measured in groups]


def _of_names(premises: Sequence[Premise], context: Context, query: Query) -> Signs:
    mentions, target, own = set(query.mentions), query.name, terms.last(query.name)
    around = {"", *mentions, *".".join(context.namespaces).split(".")}
    spoken = {word.lower() for word in (*query.target, *own.split("_"))}
    parted = [each.full_name.rpartition(".") for each in premises]
    owners = [owner for owner, _, _ in parted]
    said = [name.lower().split("_") for _, _, name in parted]
    homes = {each: 0.5 ** sum(part not in around for part in each.split(".")) for each in owners}
    columns: dict[str, Sequence[float]] = {
        "bias": [1] * len(premises),
        "simp": [each.is_simp for each in premises],
        "inside": [target.startswith(f"{each}.") for each in owners],
        "auxiliary": [f"{target}." in f"{each}." or f"{own}_" in name for each, _, name in parted],
        "owner": [not each or terms.last(each) in mentions for each in owners],
        "home": [homes[each] for each in owners],
        "name_length": [math.log(len(each)) for each in said],
        "first_word": [each[0] in spoken for each in said],
        "second_word": [len(each) > 1 and each[1] in spoken for each in said],
        "last_word": [each[-1] in spoken for each in said],
        "same_first_word": [each[0] == own.lower().partition("_")[0] for each in said],
        "same_last_word": [each[-1] == own.lower().rpartition("_")[2] for each in said],
        **{f"says_{word}": [word in each for each in said] for word in _CONVENTIONS},
        **{
            sign: [*map(math.log1p, votes(tally, (each.full_name for each in premises)))]
            for sign, tally in tallies(context).items()
        },
    }
    return {sign: np.array(column, float) for sign, column in columns.items()}


def _odds(weights: Mapping[str, Sequence[float]], measured: Signs) -> list[list[float]]:
    """Rounded, so that the order is the same on every machine."""
    summed = np.column_stack([measured[sign] for sign in weights]) @ np.array(list(weights.values()))
    rounded: list[list[float]] = summed.round(6).tolist()
    return rounded


def _of_imports(context: Context, library: Library, query: Query) -> tuple[list[Premise], Signs]:
    hinted = {**tallies(context)["reworded"], **tallies(context)["neighbours"]}
    cited = (library.resolve(name, context.namespaces) for name in hinted)
    constants, measured = library.candidates(query, (each.name for each in cited if each))
    usable = np.array([each.kind == "theorem" or library.unfolds(each) for each in constants], bool)
    measured["distance"] = np.log([library.distance(each.module) for each in constants])
    premises = [
        Premise(context.unshadowed(each.name), each.name, each.kind == "theorem", each.simp, True)
        for each, is_usable in zip(constants, usable, strict=True)
        if is_usable
    ]
    return premises, {sign: values[usable] for sign, values in measured.items()}


def _of_file(context: Context, query: Query) -> tuple[list[Premise], Signs]:
    declared = context.declared
    described = [_described(each.name, *_parts(each)) for each in declared]
    fields = Fields(lambda field: Postings.of(each[field] for each in described))
    measured = signs(fields, query, np.arange(len(declared)))
    unfolded = (
        each for each in declared if each.kind in DEFINITIONS and terms.last(each.name) in query.mentions
    )
    used = {part for each in unfolded for word in words(each.lexed[each.body :]) for part in word.split(".")}
    measured["used"] = np.array([terms.last(each.name) in used for each in declared], float)
    # What the goal may hold after a step: the right sides of the equations that fit it best.
    fit = measured["left_size"] - 2 * measured["left_missing"] - 100 * (1 - measured["equation"])
    ahead = [term for at in np.argsort(-fit)[:_STEPS] if fit[at] > 0 for term in described[at]["right"]]
    measured["left_ahead"] = fields.left.coverage([*query.mentions, *ahead, *used])
    measured["distance"] = np.log(np.arange(len(declared), 0, -1, dtype=float))
    premises = [
        Premise(
            context.spelling(each),
            each.name,
            each.kind not in DEFINITIONS,
            "simp" in words(each.lexed[: each.keyword]),
            False,
        )
        for each in declared
    ]
    return premises, measured


@lru_cache(maxsize=8192)
def _parts(command: Command) -> tuple[str, str, str]:
    """A statement's binders, and the two sides of its conclusion. The right is empty if it has no sides."""
    tokens = command.lexed[command.keyword + 2 : command.body]
    outer = [(at, token.text) for at, token, depth in with_depth(tokens) if not depth]
    colon = next((at for at, word in outer if word == ":"), -1)
    iff = next((at for at, word in outer if word == "↔" and at > colon), None)
    start = max([colon, *(at for at, word in outer if word in ("→", ",") and at < (iff or len(tokens)))])
    alone = (at for at, word in outer if word == "=" and at > start and tokens[at - 1].end < tokens[at].start)
    middle = iff or next(alone, len(tokens))
    binders = spelt(tokens[: start + 1]) + " " + spelt(tokens[middle : middle + 1])
    return (
        binders,
        spelt(tokens[start + 1 : middle]),
        spelt(tokens[middle + 1 :]) + " ⊢" * (middle < len(tokens)),
    )


@lru_cache(maxsize=8192)
def _described(name: str, binders: str, left: str, right: str) -> Mapping[str, Sequence[str]]:
    def constants(text: str) -> list[str]:
        return [each for each in terms.mentioned(text) if not is_local_name(each)]

    return {
        "words": terms.name_terms(name),
        "own": [terms.last(name)],
        "mentions": constants(f"{binders} {left} {right}"),
        "left": constants(left),
        "right": constants(right) or ["variable"] * bool(right),
    }
