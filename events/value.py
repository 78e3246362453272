"""The learned value of a state, as plain numbers."""

from refold.events.base import Event, Record


class ValueModel(Record, frozen=True):
    """A calibrated logistic model of whether a committed, unsolved state leads to a solve."""

    intercept: float
    coefficients: dict[str, float]
    authority_target: float  # the share of eligible decisions that it may override
    threshold: float  # it overrides the rule where its margin, in probability, is above this
    development: tuple[str, ...]  # the families that it was fitted on


class ValueLearned(Event, frozen=True):
    """Recorded under the run that it was learned from. Its split binds every later analysis of the log."""

    model: ValueModel
    held_out: tuple[str, ...]
