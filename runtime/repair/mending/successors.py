"""The constants that may have taken the place of one that is gone."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from refold.runtime.repair.mending.commands import Command
from refold.runtime.repair.mending.mends import Knowledge
from refold.runtime.repair.mending.uses import (
    Use,
    is_type,
    readings,
)
from refold.runtime.verifiers.lean.library import likeness

REMOVED = tomllib.loads((Path(__file__).parent / "removed.toml").read_text(encoding="utf-8"))


def alike(command: Command, use: Use, known: Knowledge, least: float) -> list[tuple[float, str]]:
    """The names that it may have been given, with their likeness to it, the likeliest first."""
    if (key := (use.name, use.is_field)) not in known.ranked:
        known.ranked[key] = sorted(_scored(command, use, known), key=lambda each: -each[0])
    return [(score, new) for score, new in known.ranked[key] if score >= least]


def _scored(command: Command, use: Use, known: Knowledge) -> Iterator[tuple[float, str]]:
    full, library = readings(command, use), known.library
    spaces = [each.removesuffix(f".{use.name}") for each in full[1:]]
    modern = [_modernised(each) for each in full]
    conventional = [
        re.sub(old, new, name, count=1) for name in (*full, *modern) for old, new in REMOVED["conventions"]
    ]
    context, own = command.text[command.start : use.span.end], use.name.rpartition(".")[2]
    constants = [
        *filter(None, map(library.get, conventional)),
        *(
            each
            for name in {use.name: 0, modern[0]: 0}
            for each in library.similar(name, context, spaces, 40)
        ),
        *(each for each in (library.inside(use.name) if is_type(own) else ()) if each.kind == "inductive"),
    ]
    is_lemma = "_" in own
    found = [
        each.name
        for each in constants
        if each.kind != "axiom"
        and not each.deprecated
        and (is_lemma or each.kind != "theorem" or command.is_proof(use.span))
    ]
    stems = [word[:4] for word in own.split("_") if len(word) > 2] or [own]
    found += [name for name in known.own if any(stem in name.rpartition(".")[2] for stem in stems)]
    homes = {each.rpartition(".")[0] for each in full}
    for new in dict.fromkeys(found):
        home, _, new_own = new.rpartition(".")
        is_near = (
            home in homes
            or home in full
            or any(set(each.split(".")) < set(home.split(".")) for each in homes)
        )
        # Elsewhere, a short name is more likely another thing than the same one moved.
        may_have_moved = (is_lemma and not use.is_field) or (new_own == own and (is_near or len(own) > 5))
        is_plausible = home in homes or home in full or may_have_moved
        if is_plausible and new not in full and is_type(new) == is_type(own) and "Internal" not in new:
            score = max(likeness(old, new) for old in {*full, *modern})
            yield (
                (
                    max(score, 0.92)
                    if new in conventional and is_lemma
                    else score - 0.1 * (home not in homes and not is_near)
                ),
                new,
            )


def _modernised(name: str) -> str:
    home, dot, own = name.rpartition(".")
    return (
        home + dot + "_".join(REMOVED["words"].get(word, word) for word in own.split("_"))
        if "_" in own
        else name
    )
