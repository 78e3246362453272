"""Some packages' constants as numbered rows, with an inverted index of each field."""

from collections.abc import Sequence
from functools import cached_property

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

    def named(self, name: str) -> list[int]:
        """The rows with this name. Modules that are never imported together may each have one."""
        order, ordered = self._by_name
        key = np.uint32(terms.key(name))
        rows = order[np.searchsorted(ordered, key) : np.searchsorted(ordered, key, side="right")]
        return [int(row) for row in rows if self.names[row] == name]

    @cached_property
    def fields(self) -> Fields:
        # A type holds instances, which its text does not show.
        instances = (terms.last(self.names[row]) for row in np.flatnonzero(self.flags & INSTANCE))
        return Fields(self._postings, hidden=instances)

    def citations(self, voters: Scores) -> Scores:
        """For each row, the sum of `voters` over the constants whose proofs or values cite it."""
        citing, cited = self._citations
        return np.bincount(cited, voters[citing], len(self.names)).astype(float)

    @cached_property
    def _citations(self) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        keys, rows = self._postings("cited").pairs()
        order, ordered = self._by_name
        at = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
        known = ordered[at] == keys
        return rows[known], order[at[known]]

    @cached_property
    def _by_name(self) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        keys = np.fromiter(map(terms.key, self.names), np.uint32, len(self.names))
        order = np.argsort(keys, kind="stable")
        return order, keys[order]

    def _postings(self, field: str) -> Postings:
        each = [module.postings[field] for module in self._listed]
        return Postings(b"".join(part.keys for part in each), b"".join(part.counts for part in each))
