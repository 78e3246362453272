"""Some packages' constants as numbered rows, with an inverted index of each field."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from refold.runtime.verifiers.lean.library import terms
from refold.runtime.verifiers.lean.library.constants import Constant
from refold.runtime.verifiers.lean.library.fields import Fields, Mask, Postings, Scores
from refold.runtime.verifiers.lean.library.indexing import INSTANCE, Package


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

    @property
    def fields(self) -> Fields:
        return _indexes(self).fields

    def named(self, name: str) -> list[int]:
        """The rows with this name. Modules that are never imported together may each have one."""
        order, ordered = _indexes(self).by_name
        key = np.uint32(terms.key(name))
        rows = order[np.searchsorted(ordered, key) : np.searchsorted(ordered, key, side="right")]
        return [int(row) for row in rows if self.names[row] == name]

    def citations(self, voters: Scores) -> Scores:
        """For each row, the sum of `voters` over the constants whose proofs or values cite it."""
        citing, cited = _indexes(self).citations
        active = (voters > 0)[citing]
        return np.bincount(cited[active], voters[citing[active]], len(self.names)).astype(float)

    def postings(self, field: str) -> Postings:
        each = [module.postings[field] for module in self._listed]
        return Postings(b"".join(part.keys for part in each), b"".join(part.counts for part in each))


class _Indexes:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    @cached_property
    def fields(self) -> Fields:
        names, flags = self._catalogue.names, self._catalogue.flags
        # A type holds instances, which its text does not show.
        instances = (terms.last(names[row]) for row in np.flatnonzero(flags & INSTANCE))
        return Fields(self._catalogue.postings, hidden=instances)

    @cached_property
    def by_name(self) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        keys = np.fromiter(map(terms.key, self._catalogue.names), np.uint32)
        order = np.argsort(keys, kind="stable")
        return order, keys[order]

    @cached_property
    def citations(self) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """Each row that cites, and the row that it cites."""
        keys, rows = self._catalogue.postings("cited").pairs()
        order, ordered = self.by_name
        at = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
        known = ordered[at] == keys
        return rows[known], order[at[known]]


# They are large, and a project gets a new catalogue at every build, so only the latest are kept.
_indexes = lru_cache(maxsize=4)(_Indexes)
