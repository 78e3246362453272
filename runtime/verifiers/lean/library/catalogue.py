"""Some packages' constants as numbered rows, with an inverted index of each field."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from refold.runtime.verifiers.lean.library import terms
from refold.runtime.verifiers.lean.library.constants import Constant
from refold.runtime.verifiers.lean.library.indexing import INSTANCE, Package

Scores = NDArray[np.float64]
"""A number for each row."""
Mask = NDArray[np.bool_]


class Field:
    """Which rows hold which terms. A term weighs more the rarer it is."""

    def __init__(self, keys: NDArray[np.uint32], rows: NDArray[np.int32], size: int) -> None:
        # One sort of both halves is several times as fast as sorting one by the other.
        pairs = np.sort(keys.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64))
        ordered = (pairs >> np.uint64(32)).astype(np.uint32)
        self._rows = pairs.astype(np.int32)
        self._starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True][: 2 * len(pairs) + 1])
        self._keys = ordered[self._starts[:-1]]
        self._size = size
        counts = np.diff(self._starts)
        self._weights = np.log1p(size / counts)
        self.totals: Scores = np.bincount(self._rows, np.repeat(self._weights, counts), size).astype(float)

    def overlap(self, wanted: Iterable[str]) -> tuple[Scores, float]:
        """The weight that each row shares with some terms, and the weight of those that any row has."""
        shared, total = np.zeros(self._size), 0.0
        for key in terms.keys(wanted):
            at = np.searchsorted(self._keys, np.uint32(key))
            if at < len(self._keys) and self._keys[at] == key:
                shared[self._rows[self._starts[at] : self._starts[at + 1]]] += self._weights[at]
                total += self._weights[at]
        return shared, total

    def cosine(self, wanted: Iterable[str]) -> Scores:
        shared, total = self.overlap(wanted)
        return shared / np.sqrt((1 + total) * (1 + self.totals))


class Catalogue:
    def __init__(self, packages: Sequence[Package]) -> None:
        self.modules = {
            name: module
            for package in packages
            for name, module in package.modules.items()
            if module.readable
        }
        self.builtin_tactics = {word for package in packages for word in package.builtin_tactics}
        self._listed = list(self.modules.values())
        self._sizes = [len(module.names) for module in self._listed]
        self._firsts = np.cumsum([0, *self._sizes])
        self._decoded: dict[int, list[Constant]] = {}
        self.names = [name for module in self._listed for name in module.names]
        self.flags = np.frombuffer(b"".join(module.flags for module in self._listed), np.uint8)
        self.types = np.frombuffer(b"".join(module.types for module in self._listed), np.uint32)

    def constant(self, row: int) -> Constant:
        at = int(np.searchsorted(self._firsts, row, side="right")) - 1
        if at not in self._decoded:
            self._decoded[at] = msgspec.msgpack.decode(self._listed[at].constants, type=list[Constant])
        return self._decoded[at][row - int(self._firsts[at])]

    def within(self, modules: frozenset[str]) -> Mask:
        return np.repeat(np.array([name in modules for name in self.modules], bool), self._sizes)

    def named(self, name: str) -> list[int]:
        """The rows with this name. Modules that are never imported together may each have one."""
        order, ordered = self._by_name
        key = np.uint32(terms.key(name))
        rows = order[np.searchsorted(ordered, key) : np.searchsorted(ordered, key, side="right")]
        return [int(row) for row in rows if self.names[row] == name]

    @cached_property
    def words(self) -> Field:
        return Field(*self._postings("words"), len(self.names))

    @cached_property
    def mentions(self) -> Field:
        return self._visible("mentions")

    @cached_property
    def pattern(self) -> Field:
        return self._visible("pattern")

    def citations(self, voters: Scores) -> Scores:
        """For each row, the sum of `voters` over the theorems whose proofs cite it."""
        citing, cited = self._citations
        return np.bincount(cited, voters[citing], len(self.names)).astype(float)

    @cached_property
    def _citations(self) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        keys, rows = self._postings("cited")
        order, ordered = self._by_name
        at = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
        known = ordered[at] == keys
        return rows[known], order[at[known]]

    @cached_property
    def _by_name(self) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        keys = np.fromiter(map(terms.key, self.names), np.uint32, len(self.names))
        order = np.argsort(keys, kind="stable")
        return order, keys[order]

    def _visible(self, field: str) -> Field:
        """Without instances, which a type holds and its text does not show."""
        keys, rows = self._postings(field)
        instances = terms.keys(terms.last(self.names[row]) for row in np.flatnonzero(self.flags & INSTANCE))
        shown = ~np.isin(keys, np.array(instances, np.uint32))
        return Field(keys[shown], rows[shown], len(self.names))

    def _postings(self, field: str) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
        postings = [module.postings[field] for module in self._listed]
        counts = np.frombuffer(b"".join(each.counts for each in postings), np.uint32)
        rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        return np.frombuffer(b"".join(each.keys for each in postings), np.uint32), rows
