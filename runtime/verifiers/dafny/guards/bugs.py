"""Which release has which bug. A release that is not listed is taken to have those of them all."""

from typing import Literal, get_args

Bug = Literal[
    "multiset count",
    "binding guard",
    "self-call",
    "ordinal",
    "opaque block",
    "empty let",
    "automatic induction",
    "empty trait",
    "allocation in a lambda",
    "newtype witness",
    "forall ensures",
    "frame as a value",
]

_ALWAYS: set[Bug] = {"multiset count", "binding guard", "ordinal"}
# The back end of 2.3 closes more bugs of its own.
_BY_RELEASE: dict[str, set[Bug]] = {
    "2.3.0": _ALWAYS
    | {"empty trait", "allocation in a lambda", "newtype witness", "forall ensures", "frame as a value"},
    "4.9.0": _ALWAYS | {"opaque block", "empty let"},
    "4.9.1": _ALWAYS | {"opaque block"},
    "4.10.0": _ALWAYS | {"opaque block", "self-call", "automatic induction"},
    "4.11.0": _ALWAYS | {"self-call", "automatic induction"},
}
_OPEN: dict[Bug, str] = {
    "automatic induction": "automatic induction can prove `false` (dafny-lang/dafny issue 6366)",
}


def bugs_of(version: str) -> set[Bug]:
    return _BY_RELEASE.get(version) or set(get_args(Bug)) - {"empty trait"}  # only 2.3 lacks empty types


def still_open(version: str) -> list[str]:
    """What nothing known closes, in words."""
    unknown = [] if version in _BY_RELEASE else ["this release is unknown to refold, and may have other bugs"]
    return [what for bug, what in _OPEN.items() if bug in bugs_of(version)] + unknown
