"""Small changes to a step that fails: another name, another spelling, one argument less."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from refold.runtime.models.tactics.lean.blocks import listed_items
from refold.runtime.models.tactics.lean.faults import Fault, Proof
from refold.runtime.models.tactics.lean.goals import Goal
from refold.runtime.models.tactics.lean.library import Library
from refold.runtime.models.tactics.lean.tables import TABLES

NAMES = 16
_QUOTED = r"[`']([^`\s]+)[`']"
_UNKNOWN = re.compile(rf"(?i)(?:unknown (?:identifier|constant)|invalid field) {_QUOTED}")
_ADVICE = re.compile(rf"{_QUOTED}(?: has been deprecated[:,] [Uu]se|: Expected) {_QUOTED}")
_LEMMA = re.compile(r"(?<![\w.])(?:[A-Z]\w*\.)*[a-z][\w?!]*_[\w?!']+")


def advised(proof: Proof, fragment: str) -> str:
    """With the new names that Lean itself gives, for a deprecated lemma or a renamed constructor."""
    for _, diagnostic in proof.diagnostics:
        for old, new in _ADVICE.findall(diagnostic.message):
            if written := _as_written(old, fragment):
                shared = old.removesuffix(written)
                fragment = renamed(fragment, written, new.removeprefix(shared))
    return fragment


def unknown_name(fault: Fault) -> str:
    unknown = _UNKNOWN.search(fault.diagnostic.message) if fault.diagnostic else None
    return _as_written(unknown[1], fault.failing) if unknown else ""


def renamings(fault: Fault, library: Library, goal: Goal) -> list[tuple[str, str]]:
    """For the name that Lean does not know, or else the step's first lemma, the names that may be meant."""
    if old := unknown_name(fault):
        return [(old, new) for new in _meant(old, library, goal)]
    first = _LEMMA.findall(fault.failing.partition("\n")[0])[:1]
    return [(old, new) for old in first for new in _alike(old, library.vocabulary)[:2]]


def renamed(fragment: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w']){re.escape(old)}(?![\w'?!])", lambda _: new, fragment)


def respellings(step: str, library: Library) -> Iterator[str]:
    """The step under a tactic that is more forgiving, and with one item of its list dropped or reversed."""
    for pattern, replacement in TABLES.respellings:
        changed = re.sub(pattern, replacement, step, count=1)
        if changed != step and library.missing_tactics.isdisjoint(replacement.split()):
            yield changed
    for item in islice(listed_items(step), 6):
        yield step[: item.cut_start] + step[item.cut_end :]
        if step.startswith(("rw", "erw")):
            written = step[item.start : item.end]
            flipped = written.removeprefix("←").lstrip() if written.startswith("←") else f"← {written}"
            yield step[: item.start] + flipped + step[item.end :]


def _as_written(name: str, step: str) -> str:
    """Lean reports a name in full, where the step may leave out its namespaces."""
    parts = name.split(".")
    tails = (".".join(parts[first:]) for first in range(len(parts)))
    return next((tail for tail in tails if renamed(step, tail, "") != step), "")


def _meant(old: str, library: Library, goal: Goal) -> list[str]:
    locals_ = [local.name for local in goal.locals]
    alike = _alike(old, [*library.vocabulary, *locals_])
    conventional = [re.sub(pattern, replacement, old) for pattern, replacement in TABLES.renamings]
    hypotheses = [local.name for local in goal.hypotheses[::-1] if "_" not in old]
    guesses = [*alike[:3], *hypotheses[:2], *library.lemmas(goal)[:3], *conventional]
    return [name for name in dict.fromkeys(guesses) if name != old and library.in_scope(name)][:NAMES]


def _alike(old: str, names: Sequence[str]) -> list[str]:
    """Names that share its letters, or its words in any order."""
    last = old.rpartition(".")[2]
    parts = set(last.split("_"))

    def likeness(name: str) -> float:
        other = name.rpartition(".")[2]
        shared = len(parts & set(other.split("_"))) / len(parts | set(other.split("_")))
        return SequenceMatcher(None, last, other).ratio() + shared / 2

    scored = [(likeness(name), name) for name in names if name != old]
    return [name for score, name in sorted(scored, key=lambda pair: -pair[0]) if score > 0.5]
