"""The signs that a constant bears on a goal. They serve for imported constants and for a file's own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from refold.events.base import Record
from refold.runtime.verifiers.lean.library import terms
from refold.runtime.verifiers.lean.library.fields import Fields

Rows = NDArray[np.intp]
Signs = dict[str, NDArray[np.float64]]
"""By name, a number for each of some rows."""


class Query(Record, frozen=True):
    mentions: Sequence[str]  # of the whole goal, hypotheses included
    target: Sequence[str]  # of what is to be proved
    name: str  # of the theorem, if it has one

    @classmethod
    def of(cls, goal: str, name: str = "") -> "Query":
        return cls(terms.mentioned(goal), terms.mentioned(goal.rpartition("⊢")[2]), name)


def signs(fields: Fields, query: Query, rows: Rows) -> Signs:
    own, spelt = terms.last(query.name), terms.name_terms(query.name)
    spoken = [term for each in dict.fromkeys(query.mentions) for term in terms.name_terms(each)]
    left, right = fields.left.overlap(query.mentions)[0][rows], fields.right.overlap(query.mentions)[0][rows]
    return {
        "statement": fields.mentions.cosine(query.mentions)[rows],
        "covered": fields.mentions.coverage(query.mentions)[rows],
        "left": left / (1 + fields.left.totals[rows]),
        "left_size": np.log1p(left),
        "left_missing": np.log1p(np.abs(fields.left.totals[rows] - left)),
        "left_in_target": fields.left.coverage(query.target)[rows],
        "right": right / (1 + fields.right.totals[rows]),
        "right_missing": np.log1p(np.abs(fields.right.totals[rows] - right)),
        "equation": (fields.right.totals[rows] > 0).astype(float),
        "name": fields.words.cosine(spelt)[rows],
        "name_covered": fields.words.coverage([*spelt, *spoken])[rows],
        "namesake": (fields.own.overlap([own])[0][rows] > 0).astype(float),
        "mentioned": (fields.own.overlap(query.mentions)[0][rows] > 0).astype(float),
    }
