"""Commitment rules: signed fields, compared left to right, where the greatest wins."""

import re
from collections.abc import Collection, Sequence

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.repair import FIELDS, Candidate, Controller

CONTROLLERS = {
    controller.name: controller
    for controller in (
        Controller("branchcredit", "v,i,p,-e,-h,n,-r,c,-j"),
        Controller("creditfree", "v,i,p,-e,-h,n,-r,-j"),
        Controller("promoted", "v,i,c,p,-e,-h,n,-r,-j"),
        Controller("verifierguided", "v,i,p,-e,-h,-j", sequential=True),
    )
}

_TERM = re.compile(r"([+-]?)\s*(\w+)")


class Rule(Record, frozen=True):
    """Fields with their signs. One of them is always j, so a pool has exactly one winner."""

    terms: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return ",".join(field if sign > 0 else f"-{field}" for field, sign in self.terms)

    @property
    def gated(self) -> bool:
        """Whether verification and integrity outrank everything else."""
        return self.terms[:2] == (("v", 1), ("i", 1))

    def key(self, candidate: Candidate) -> list[float]:
        fields = candidate.fields
        return [sign * (candidate.j if field == "j" else fields[field]) for field, sign in self.terms]

    def choose(self, pool: Sequence[Candidate]) -> Candidate:
        return max(pool, key=self.key)

    def deciding_field(self, pool: Sequence[Candidate]) -> str | None:
        """The first field to leave one candidate; None for a pool with no choice to make."""
        if len(pool) < 2:
            return None
        best, second = sorted(map(self.key, pool), reverse=True)[:2]
        return next(field for (field, _), a, b in zip(self.terms, best, second, strict=True) if a != b)


def parse_rule(text: str, fields: Collection[str] = FIELDS) -> Rule:
    """Read a rule such as `v,i,-e,c`, or a controller's name, over the given fields."""
    known = {field.lower(): field for field in (*fields, "j")}
    named = CONTROLLERS.get(text.strip().lower())
    signs: dict[str, int] = {}
    for part in (named.rule if named else text).split(","):
        term = _TERM.fullmatch(part.strip())
        field = known.get(term[2].lower()) if term else None
        if not term or not field:
            raise RefoldError(
                f"rule {text!r}: {part.strip()!r} is not a field. Join any of {', '.join(known.values())} "
                f"with commas, with - to prefer less, or name one of {', '.join(CONTROLLERS)}."
            )
        if field in signs:
            raise RefoldError(f"rule {text!r} names {field} twice.")
        signs[field] = -1 if term[1] == "-" else 1
    signs.setdefault("j", -1)
    return Rule(tuple(signs.items()))
