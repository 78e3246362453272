"""What a fork run records besides its episodes."""

from refold.events.base import Event


class ForksSampled(Event, frozen=True):
    original: str  # the run
    controller: str
    rule: str  # whose choices are forced
    seed: int
    eligible: int  # points with two checked siblings, no solve yet, and calls left
    disagreements: int  # those at which the rule chooses otherwise; the forks are a sample of these
