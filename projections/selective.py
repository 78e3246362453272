"""The selective controller: a learned value may override the soft fields where it is surest."""

import math
from collections.abc import Iterable, Iterator, Sequence

from refold.events.base import Record
from refold.events.repair import Candidate, Controller, RoundCommitted
from refold.events.value import ValueModel
from refold.projections.fields import UNCHECKED_ERRORS
from refold.projections.rules import CONTROLLERS, parse_rule

AUTHORITY_TARGET = 0.25
SELECTIVE = Controller("selective", CONTROLLERS["creditfree"].rule)
_RULE = parse_rule(SELECTIVE.rule)


class Authority(Record, frozen=True):
    decisions: int  # open rounds in which the rule's choice has a rival that is equal on v and i
    overrides: int
    target: float

    @property
    def share(self) -> float | None:
        return self.overrides / self.decisions if self.decisions else None

    def __str__(self) -> str:
        share = "" if self.share is None else f"{self.share:.0%}, "
        return f"overrides {self.overrides} of {self.decisions} decisions ({share}target {self.target:.0%})"


class OpenRound(Record, frozen=True):
    """A round whose choice can still matter: nothing is solved yet, and calls are left."""

    pool: tuple[Candidate, ...]
    winner: Candidate
    calls_left: int
    request: str  # of the winner; coupled arms meet the same ones


def open_rounds(rounds: Iterable[RoundCommitted], budget: int) -> Iterator[OpenRound]:
    for event in rounds:
        budget -= len(event.calls)
        if budget <= 0 or any(member.fields["v"] for member in event.pool):
            return
        for member in event.pool:
            if member.j == event.winner:
                request = next(call.request for call in event.calls if call.j == member.j)
                yield OpenRound(event.pool, member, budget, request)


def features(candidate: Candidate, calls_left: int) -> dict[str, float]:
    """What is known of a state when it is chosen. Credit comes as its terms, so its weights do not matter."""
    fields, terms = candidate.fields, candidate.terms
    assert terms, "only an imported candidate has no terms"
    unchecked = fields["e"] >= UNCHECKED_ERRORS
    return {
        "calls_left": calls_left,
        "integrity": fields["i"],
        "unchecked": float(unchecked),
        "errors": 0.0 if unchecked else math.log1p(fields["e"]),
        "placeholders": math.log1p(fields["h"]),
        "progress": terms.progress,
        "errors_removed": terms.errors_removed,
        "novelty": terms.novelty,
        "repeats": terms.repeats,
        "tokens": terms.tokens,
        "effort": terms.effort,
    }


def value(model: ValueModel, candidate: Candidate, calls_left: int) -> float:
    known = features(candidate, calls_left)
    logit = model.intercept + math.fsum(weight * known[name] for name, weight in model.coefficients.items())
    return round(0.5 + math.tanh(logit / 2) / 2, 9)  # rounded, so that no choice hangs on the last bit


def rivals(pool: Sequence[Candidate], default: Candidate) -> list[Candidate]:
    """The others that are as sound as the rule's choice."""
    return [
        member
        for member in pool
        if member.j != default.j and all(member.fields[gate] == default.fields[gate] for gate in ("v", "i"))
    ]


def challenge(
    model: ValueModel, pool: Sequence[Candidate], default: Candidate, calls_left: int
) -> tuple[Candidate, float]:
    """The value's own choice, and its margin over the rule's."""
    values = [(member, value(model, member, calls_left)) for member in (default, *rivals(pool, default))]
    best, highest = max(values, key=lambda pair: pair[1])
    return best, highest - values[0][1]


def select(model: ValueModel, pool: Sequence[Candidate], default: Candidate, calls_left: int) -> Candidate:
    if calls_left <= 0 or default.fields["v"]:
        return default
    best, margin = challenge(model, pool, default, calls_left)
    return best if margin > model.threshold else default


def margins(model: ValueModel, rounds: Iterable[OpenRound]) -> list[float]:
    """The value's margin at each decision that it could take over."""
    found = []
    for decision in rounds:
        default = _RULE.choose(decision.pool)
        if rivals(decision.pool, default):
            found.append(challenge(model, decision.pool, default, decision.calls_left)[1])
    return found


def authority_reached(model: ValueModel, rounds: Iterable[OpenRound]) -> Authority:
    found = margins(model, rounds)
    return Authority(len(found), sum(margin > model.threshold for margin in found), model.authority_target)
