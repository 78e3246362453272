"""The kinds of argument that the API's functions share."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict

from refold.events.checks import Limits
from refold.events.runs import Caps, Sampling

Place = str | PathLike[str]
LOG = "refold.duckdb"


class Settings(TypedDict, total=False):
    """The keys of an experiment file."""

    name: str
    project: Place
    dafny_options: str | Sequence[str]
    models: str | Sequence[str]
    controllers: str | Sequence[str]
    seeds: int | Sequence[int]
    calls: int
    width: int
    stop: Literal["budget", "solved"]
    independent: bool
    context_chars: int
    excerpt_chars: int
    template: Place | Mapping[str, object]
    help: bool
    scores: str | Sequence[str]
    weights: Mapping[str, float]
    bandit: Mapping[str, float]
    sampling: Sampling | Mapping[str, object]
    limits: Limits | Mapping[str, float]
    caps: Caps | Mapping[str, float]
    options: Mapping[str, Mapping[str, object]]


def as_paths(given: Place | Sequence[Place]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))
