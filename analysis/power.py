"""How many families a comparison needs, judging by how often this one's two sides disagree."""

from collections.abc import Sequence
from math import ceil, sqrt
from statistics import NormalDist, fmean

from refold.analysis.statistics import LEVEL
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.errors import RefoldError

POWER = 0.8
USUAL_DIFFERENCES = (2.0, 5.0, 10.0, 20.0)
FEWEST_FAMILIES = 6  # with fewer, no result reaches the level


class FamiliesNeeded(Record, frozen=True):
    difference: float  # in points
    families: int
    power_now: float  # the chance that as many families as this run has would detect it
    at_least: (
        bool  # the sides disagreed too seldom for this difference, so the least that it takes is assumed
    )


def families_needed(totals: Sequence[int], sizes: Sequence[int], points: float) -> FamiliesNeeded:
    """For the sign-flip test, from each family's difference in solves and its pairs.

    It is a normal approximation, with a continuity correction.
    """
    if not 0.01 <= points <= 100:
        raise RefoldError(f"--power takes differences from 0.01 to 100 points, not {points:g}.")
    shift, normal = points / 100 * fmean(sizes), NormalDist()
    observed = fmean(total * total for total in totals)
    square = max(observed, shift, shift * shift)  # whole numbers with this mean cannot have a smaller one
    threshold = normal.inv_cdf(1 - LEVEL / 2) * sqrt(square)
    # The test's threshold rises with the disagreements drawn, which takes some spread out of its margin.
    spread = sqrt(max(square - shift * shift * (3 + square) / (4 * square), 1e-9))
    margin = threshold + normal.inv_cdf(POWER) * spread
    families = ceil(((margin + sqrt(margin * margin + 4 * shift)) / (2 * shift)) ** 2)
    had = len(sizes)
    power = (
        normal.cdf(((shift * had - 1) / sqrt(had) - threshold) / spread) if had >= FEWEST_FAMILIES else 0.0
    )
    return FamiliesNeeded(points, max(families, FEWEST_FAMILIES), power, at_least=observed < square)


def power_table(needed: Sequence[FamiliesNeeded], families: int) -> Table:
    rows = [
        (
            each.difference,
            f"{'at least ' * each.at_least}{each.families:,}",
            f"{'at most ' * each.at_least}{each.power_now:.0%}",
        )
        for each in needed
    ]
    columns = ("difference, points", "families needed", f"power with these {families:,}")
    note = (
        f"For {POWER:.0%} power at the {LEVEL} level, with families like these, which disagree as often. "
        "A small run gives only a rough figure."
    )
    return Table("Families needed to detect a difference", columns, rows, note)
