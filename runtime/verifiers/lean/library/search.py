"""Questions about the constants that one file can see. The rankings and their weights are ours."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean.library import terms
from refold.runtime.verifiers.lean.library.catalogue import Catalogue
from refold.runtime.verifiers.lean.library.constants import Constant
from refold.runtime.verifiers.lean.library.fields import Mask, Scores
from refold.runtime.verifiers.lean.library.imports import direct, reached
from refold.runtime.verifiers.lean.library.indexing import DEFINITION, DEPRECATED, THEOREM
from refold.runtime.verifiers.lean.library.relevance import Query, Signs, signs
from refold.runtime.verifiers.lean.library.signatures import print_signatures, turns
from refold.runtime.verifiers.lean.library.spelling import likeness
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.header import Header

RERANKED = 200  # names that are compared letter by letter with an unknown one
VOTERS = 40  # theorems most like a goal, whose proofs suggest premises for it
MAX_NAME_CHARS = 300
# Lean's own library declares these tactics before the lemmas that they cannot work without.
_NEEDS = {"omega": "Init.Omega.Constraint", "grind": "Init.Grind.Norm"}


class Library:
    def __init__(self, setting: Setting, catalogue: Catalogue, header: Header, everything: bool) -> None:
        self._setting = setting
        self._catalogue = catalogue
        self._is_module = header.is_module
        self._imports = direct(header)
        self._signatures: dict[str, str] = {}
        self._wanted: dict[str, Constant] = {}
        self._distances = dict(reached(header, catalogue.modules))
        seen = frozenset(self._distances)
        self.modules = frozenset(catalogue.modules) if everything else seen.intersection(catalogue.modules)
        self.missing = tuple(sorted(seen - self.modules))  # imported, and not built
        self._visible = catalogue.within(self.modules)
        self._current: Mask = self._visible & (catalogue.flags & DEPRECATED == 0)

    @property
    def release(self) -> tuple[int, ...]:
        """Of the toolchain."""
        return self._setting.toolchain.release

    @cached_property
    def tactics(self) -> frozenset[str]:
        """The words that begin a tactic that can work here."""
        declared = (self._catalogue.modules[name].tactics for name in self.modules)
        unready = {
            word for word, module in _NEEDS.items() if module in self._catalogue.modules.keys() - self.modules
        }
        return frozenset(self._catalogue.builtin_tactics.union(*declared) - unready)

    def get(self, name: str) -> Constant | None:
        """By its full name. Private constants, and those that Lean generates, are not listed."""
        row = self._row(name)
        return None if row is None else self._catalogue.constant(row)

    def has_ending(self, word: str) -> bool:
        """Whether some constant's name has this as its last part."""
        return bool(self._current[self._catalogue.fields.own.holding(word)].any())

    def resolve(self, written: str, namespaces: Sequence[str] = ()) -> Constant | None:
        """What a name means inside some namespaces, or with them open. The first that has it wins."""
        if written.startswith("_root_."):
            return self.get(written.removeprefix("_root_."))
        inner = (self.get(f"{space}.{written}") for space in _enclosing(namespaces))
        usable = (found for found in inner if found and ("." in written or not found.protected))
        return next(usable, None) or self.get(written)

    def replacement(self, name: str) -> str | None:
        """The name that a deprecated one stands for, through any further deprecations."""
        chain = [name]
        while (found := self.get(chain[-1])) and found.deprecated:
            if found.deprecated.new_name in (None, *chain):
                break
            chain.append(found.deprecated.new_name or "")
        return chain[-1] if len(chain) > 1 else None

    def distance(self, module: str) -> int:
        """How many imports away a module is. A direct import is 1."""
        return self._distances.get(module, len(self._distances))

    def unfolds(self, constant: Constant) -> bool:
        """Whether this file can see its value."""
        is_open = self._imports.get(constant.module, not self._is_module)
        return constant.kind == "def" and (constant.exposed or is_open)

    def same_type(self, name: str, limit: int = 10) -> list[Constant]:
        """Others of this one's type, going by its hash: binders may differ in name and in brackets."""
        if (row := self._row(name)) is None:
            return []
        alike = self._current & (self._catalogue.types == self._catalogue.types[row])
        alike[row] = False
        return self._best(1 + self._catalogue.fields.words.cosine(terms.name_terms(name)), alike, limit)

    def inside(self, namespace: str) -> list[Constant]:
        """The constants directly in a namespace."""
        names = self._catalogue.names
        rows = (row for row, name in enumerate(names) if name.rpartition(".")[0] == namespace)
        return [self._catalogue.constant(row) for row in rows if self._current[row]]

    def similar(
        self, name: str, context: str = "", namespaces: Sequence[str] = (), limit: int = 10
    ) -> list[Constant]:
        """What an unknown name may have meant. `context` is the goal or statement where it stands."""
        catalogue, name = self._catalogue, name[:MAX_NAME_CHARS]
        scores = catalogue.fields.words.cosine(terms.name_terms(name))
        fit = self._fit(terms.mentioned(context)) if context else np.zeros_like(scores)
        readings = [name, *(f"{space}.{name}" for space in _enclosing(namespaces))]

        def rank(row: int) -> float:
            spelling = max(likeness(reading, catalogue.names[row]) for reading in readings)
            same_sort = ("_" in terms.last(name)) == bool(catalogue.flags[row] & THEOREM)
            return float(spelling + 0.1 * scores[row] + 0.08 * fit[row] + 0.1 * same_sort)

        rows = _top(scores * (1 + fit), self._current, max(RERANKED, limit))
        return [catalogue.constant(row) for row in sorted(rows, key=rank, reverse=True)[:limit]]

    def search(self, query: str, limit: int = 10) -> list[Constant]:
        """By the words of a name, by a type written as Lean text, or by both."""
        catalogue, query = self._catalogue, query[-terms.MAX_QUERY_CHARS :]
        mentioned = terms.mentioned(query)
        words = [term for word in query.split() if len(word) > 1 for term in terms.name_terms(word)]
        scores = catalogue.fields.mentions.cosine(mentioned) + catalogue.fields.words.cosine(words)
        if (exact := self._row(query.strip())) is not None:
            scores[exact] += 2
        return self._best(scores * (1 + 0.03 * self._popularity), self._current, limit)

    def premises(self, goal: str, limit: int = 10, *, name: str = "") -> list[Constant]:
        """Theorems that may help to prove a goal or a statement. The theorem's own `name` is a hint."""
        return self._best(self._promise(Query.of(goal, name))[0], self._having(THEOREM), limit)

    def definitions(self, goal: str, namespaces: Sequence[str] = (), limit: int = 10) -> list[Constant]:
        """Those that a goal may mention. `xs.map` is `List.map` if the goal has a `List`."""
        mentions, fields = terms.mentioned(goal), self._catalogue.fields
        owners = {"", *mentions, *map(terms.last, _enclosing(namespaces))}
        rarity = fields.own.overlap(word for word in mentions if word in goal)[0]  # not by notation
        named = self._best(
            rarity * (0.1 + fields.mentions.coverage(mentions)), self._having(DEFINITION), RERANKED
        )
        return [each for each in named if terms.last(each.name.rpartition(".")[0]) in owners][:limit]

    def candidates(self, query: Query, also: Iterable[str] = ()) -> tuple[list[Constant], Signs]:
        """A few hundred theorems and definitions, with the signs by which a prover may rank them."""
        catalogue = self._catalogue
        promise, votes = self._promise(query)
        named = catalogue.fields.own.overlap([*query.mentions, terms.last(query.name)])[0] > 0
        direct = named * (0.1 + catalogue.fields.mentions.coverage(query.mentions)) ** 4
        used = catalogue.citations(direct * self._having(DEFINITION))
        found = [
            *_top(promise, self._having(THEOREM), RERANKED),
            *_top(direct + used + votes, self._having(DEFINITION), RERANKED // 4),
            *_top(direct, self._having(THEOREM), RERANKED // 20),
            *(row for row in map(self._row, also) if row is not None and self._current[row]),
        ]
        rows = np.array(list(dict.fromkeys(found)), np.intp)
        return list(map(catalogue.constant, rows)), signs(catalogue.fields, query, rows) | {
            "popularity": self._popularity[rows],
            "votes": np.sqrt(votes[rows]),
            "used": np.sqrt(used[rows].clip(max=1)),
        }

    async def signatures(self, names: Iterable[str]) -> dict[str, str]:
        """As `#check` prints them, by one run of Lean for all that are new. Unknown names are left out."""
        known = {each.name: each for each in map(self.get, names) if each}
        if new := {name: known[name] for name in known if name not in self._signatures}:
            self._wanted |= new
            async with turns():  # one run prints what all who waited want
                if not self._signatures.keys() >= new.keys():
                    wanted, self._wanted = self._wanted | new, {}
                    await self._print(list(wanted.values()))
        return {name: self._signatures[name] for name in known if self._signatures.get(name)}

    async def _print(self, constants: Sequence[Constant]) -> None:
        homes = sorted({each.module for each in constants})
        imports = [each for each in self._imports if each in self.modules]
        try:
            names = [each.name for each in constants]
            printed = await print_signatures(self._setting, [*imports, *homes], names)
            self._signatures |= dict.fromkeys(names, "") | printed
        except RefoldError:
            if len(homes) == 1:
                raise
            for home in homes:  # modules that the file does not import may clash with one another
                await self._print([each for each in constants if each.module == home])

    @cached_property
    def _popularity(self) -> Scores:
        return np.log1p(self._catalogue.citations(self._having(THEOREM).astype(float)))

    def _fit(self, mentioned: Sequence[str]) -> Scores:
        """From 0 to 1: how much of what each constant applies to is there."""
        return self._catalogue.fields.left.coverage(mentioned) ** 2

    def _promise(self, query: Query) -> tuple[Scores, Scores]:
        """A rough rank as a premise, and the share of the proofs of similar theorems that cite each row."""
        fields, theorems = self._catalogue.fields, self._having(THEOREM)
        alike = fields.mentions.cosine(query.mentions) + 0.7 * fields.words.cosine(
            terms.name_terms(query.name)
        )
        voters = np.zeros_like(alike)
        nearest = _top(alike, theorems, VOTERS)
        voters[nearest] = alike[nearest] ** 4
        # What nearly every proof cites, such as `congrArg`, is no suggestion.
        rarity = np.clip(1 - self._popularity / np.log(2 + theorems.sum() / 20), 0, 1)
        votes = rarity * self._catalogue.citations(voters) / (voters.sum() or 1)
        return alike * (0.2 + self._fit(query.mentions)) * (1 + 0.15 * self._popularity) + votes, votes

    def _having(self, flag: int) -> Mask:
        having: Mask = self._catalogue.flags & flag != 0
        return self._current & having

    def _row(self, name: str) -> int | None:
        return next((row for row in self._catalogue.named(name) if self._visible[row]), None)

    def _best(self, scores: Scores, allowed: Mask, limit: int) -> list[Constant]:
        return [self._catalogue.constant(row) for row in _top(scores, allowed, limit)]


def _top(scores: Scores, allowed: Mask, limit: int) -> list[int]:
    """The allowed rows that score most, and more than nothing. Ties go to the earlier row."""
    rows = np.flatnonzero(allowed & (scores > 0))
    if 0 < limit < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
    return [int(row) for row in rows[np.argsort(-scores[rows], kind="stable")[: max(limit, 0)]]]


def _enclosing(namespaces: Sequence[str]) -> list[str]:
    """`A.B` stands for `A.B` and then `A`."""
    parted = (space.strip(".").split(".") for space in namespaces if space)
    return [".".join(parts[:depth]) for parts in parted for depth in range(len(parts), 0, -1)]
