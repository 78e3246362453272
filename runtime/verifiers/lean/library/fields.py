"""Inverted indexes over numbered rows, each of which is a constant."""

from array import array
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from refold.events.base import Record
from refold.runtime.verifiers.lean.library import terms

Scores = NDArray[np.float64]
"""A number for each row."""
Mask = NDArray[np.bool_]


class Postings(Record, frozen=True, array_like=True):
    """Each row's keys, one list after another, as arrays of 32-bit numbers."""

    keys: bytes
    counts: bytes

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]]) -> "Postings":
        keys, counts = array("I"), array("I")
        for each in map(terms.keys, rows):
            keys.extend(each)
            counts.append(len(each))
        return cls(keys.tobytes(), counts.tobytes())

    def pairs(self) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
        """Every key, and the row that holds it."""
        counts = np.frombuffer(self.counts, np.uint32)
        return np.frombuffer(self.keys, np.uint32), np.repeat(np.arange(len(counts), dtype=np.int32), counts)


class Field:
    """Which rows hold which terms. A term weighs more the rarer it is."""

    def __init__(self, postings: Postings, hidden: Iterable[int] = ()) -> None:
        keys, rows = postings.pairs()
        # One sort of both halves is several times as fast as sorting one by the other.
        pairs = np.sort(keys.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64))
        ordered = (pairs >> np.uint64(32)).astype(np.uint32)
        self._rows = pairs.astype(np.int32)
        self._starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True][: 2 * len(pairs) + 1])
        self._keys = ordered[self._starts[:-1]]
        size, counts = len(postings.counts) // 4, np.diff(self._starts)
        self._weights = np.log1p(size / counts) * ~np.isin(self._keys, np.fromiter(hidden, np.uint32))
        self.totals: Scores = np.bincount(self._rows, np.repeat(self._weights, counts), size).astype(float)

    def overlap(self, wanted: Iterable[str]) -> tuple[Scores, float]:
        """The weight that each row shares with some terms, and the weight of those that any row has."""
        shared, total = np.zeros_like(self.totals), 0.0
        for at in self._places(wanted):
            shared[self._rows[self._starts[at] : self._starts[at + 1]]] += self._weights[at]
            total += self._weights[at]
        return shared, total

    def holding(self, term: str) -> NDArray[np.int32]:
        rows = (self._rows[self._starts[at] : self._starts[at + 1]] for at in self._places([term]))
        return next(rows, self._rows[:0])

    def cosine(self, wanted: Iterable[str]) -> Scores:
        shared, total = self.overlap(wanted)
        return shared / np.sqrt((1 + total) * (1 + self.totals))

    def coverage(self, wanted: Iterable[str]) -> Scores:
        """From 0 to 1: how much of each row's weight is among some terms."""
        return self.overlap(wanted)[0] / (1 + self.totals)

    def _places(self, wanted: Iterable[str]) -> list[int]:
        keys = np.array(terms.keys(wanted), np.uint32)
        places = zip(np.searchsorted(self._keys, keys).tolist(), keys.tolist(), strict=True)
        return [at for at, key in places if at < len(self._keys) and self._keys[at] == key]


class Fields:
    """Each is built when it is first asked for."""

    def __init__(self, postings: Callable[[str], Postings], hidden: Iterable[str] = ()) -> None:
        self._postings = postings
        self._hidden = terms.keys(hidden)

    @cached_property
    def words(self) -> Field:
        """Of a constant's name."""
        return Field(self._postings("words"))

    @cached_property
    def own(self) -> Field:
        """The last part of its name."""
        return Field(self._postings("own"))

    @cached_property
    def mentions(self) -> Field:
        """The constants of its type."""
        return Field(self._postings("mentions"), self._hidden)

    @cached_property
    def left(self) -> Field:
        """Those of its conclusion, or if that is an equation, of its left side."""
        return Field(self._postings("left"), self._hidden)

    @cached_property
    def right(self) -> Field:
        return Field(self._postings("right"), self._hidden)
