"""Scalar credit: the weighted sum of a candidate's recorded terms."""

from operator import mul

from msgspec.structs import astuple

from refold.events.repair import Terms, Weights


def credit(terms: Terms, weights: Weights) -> float:
    # Rounded, so that sums which differ only by floating-point error tie.
    total: float = sum(map(mul, astuple(terms), astuple(weights)))
    return round(total, 9)
