"""Which theorems and definitions to try on a goal, from the file and from its imports.

Each candidate has signs of relevance. A logistic model over them, fitted by `benchmarks/fit_premises.py`,
gives the odds that a person's proof would cite it, and that it would rewrite with it from right to left.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files

import msgspec
import numpy as np

from refold.events.base import Record
from refold.runtime.provers.lean.context import DEFINITIONS, Context
from refold.runtime.provers.lean.goals import Goal, is_local_name, spelt
from refold.runtime.verifiers.lean.library import Library, terms
from refold.runtime.verifiers.lean.library.fields import Fields, Postings
from refold.runtime.verifiers.lean.library.relevance import Query, Signs, signs
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import with_depth, words

Weights = Mapping[str, Mapping[str, float]]
"""By model, such as `file theorem` or `import theorem backwards`, each sign's weight."""

WEIGHTS_FILE = files(__package__).joinpath("weights.toml")
WEIGHTS = msgspec.toml.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, dict[str, float]])


class Premise(Record, frozen=True):
    name: str  # as the proof should write it
    full_name: str
    is_theorem: bool
    is_simp: bool
    is_imported: bool

    @property
    def model(self) -> str:
        return f"{'import' if self.is_imported else 'file'} {'theorem' if self.is_theorem else 'definition'}"


class Ranked(Record, frozen=True):
    premise: Premise
    odds: float  # this and the next are logarithms
    backwards: float
    is_equation: bool


def ranked(context: Context, goal: Goal) -> Sequence[Ranked]:
    """The likeliest first."""
    return _ranked(context, goal.text)


@lru_cache(maxsize=64)
def _ranked(context: Context, goal: str) -> Sequence[Ranked]:
    found = []
    for premises, measured in candidates(context, goal):
        models = {premise.model for premise in premises}
        odds = {name: _odds(name, measured) for each in models for name in (each, f"{each} backwards")}
        found += [
            Ranked(
                each,
                odds[each.model][at],
                odds[f"{each.model} backwards"][at],
                bool(measured["equation"][at]),
            )
            for at, each in enumerate(premises)
        ]
    return sorted(found, key=lambda each: (-round(each.odds, 6), each.premise.name))


def candidates(context: Context, goal: str) -> list[tuple[list[Premise], Signs]]:
    """The file's and the imports', each with its signs."""
    query = Query.of(goal, context.target.name)
    groups = [_of_file(context, query)]
    if context.library:
        groups.append(_of_imports(context, context.library, query))
    around = {"", *query.mentions, *".".join(context.namespaces).split(".")}
    for premises, measured in groups:
        owners = [each.full_name.rpartition(".")[0] for each in premises]
        votes = [context.votes(each.full_name) for each in premises]
        measured |= {
            "bias": np.ones(len(premises)),
            "simp": np.array([each.is_simp for each in premises], float),
            "inside": np.array([context.target.name.startswith(f"{each}.") for each in owners], float),
            "owner": np.array([not each or terms.last(each) in query.mentions for each in owners], float),
            "home": np.array([_share(each.split("."), around) for each in owners]),
            "neighbours": np.sqrt(votes),
            "ever_cited": np.array(votes).astype(bool).astype(float),
        }
    return groups


def _share(parts: Sequence[str], among: Collection[str]) -> float:
    return 0.5 ** sum(part not in among for part in parts)


def _odds(model: str, measured: Signs) -> list[float]:
    weights = WEIGHTS.get(model, {"bias": 0.0})  # no definition is used backwards
    return list(map(float, sum((weight * measured[sign] for sign, weight in weights.items()), np.zeros(1))))


def _of_imports(context: Context, library: Library, query: Query) -> tuple[list[Premise], Signs]:
    cited = (library.resolve(name, context.namespaces) for name in context.cited)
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
