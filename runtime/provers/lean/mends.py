"""Small changes to a step that fails: another name, another spelling, one argument less."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from refold.runtime.provers.lean.blocks import listed_items
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof
from refold.runtime.provers.lean.goals import Goal
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.text.tokens import tokenize, with_depth

NAMES = 16
_QUOTED = r"[`']([^`\s]+)[`']"
_UNKNOWN = re.compile(rf"(?i)(?:unknown (?:identifier|constant)|invalid field) {_QUOTED}")
_ADVICE = re.compile(rf"{_QUOTED}(?: has been deprecated[:,] [Uu]se|: Expected) {_QUOTED}")
_REWRITES = re.compile(r"(e?rwa?|rewrite|simp_rw) *\[")
_SIMPLIFIES = re.compile(r"(d?simpa?|simp_all|grind|n?linarith|norm_num)( only)? *\[")
_HAS_ARMS = re.compile(r"(cases|induction) [^\n]* with\n")
_BACKWARDS = re.compile(r"(←|<-) *")
_LEMMA = re.compile(r"(?<![\w.])(?:[A-Z]\w*\.)*[a-z][\w?!]*_[\w?!']+")


def advised(proof: Proof, fragment: str) -> str:
    """With the new names that Lean itself gives, for a deprecated lemma or a renamed constructor."""
    for _, diagnostic in proof.diagnostics:
        for old, new in _ADVICE.findall(diagnostic.message):
            if written := _as_written(old, fragment):
                shared = old.removesuffix(written)
                fragment = renamed(fragment, written, new.removeprefix(shared))
    return fragment


def unknown_name(proof: Proof, step: str) -> str:
    """Lean may complain of the step as a whole before it says which of its names it does not know."""
    names = (name for _, error in proof.errors for name in _UNKNOWN.findall(error.message))
    return next(filter(None, (_as_written(name, step) for name in names)), "")


def renamings(unknown: str, step: str, context: Context, goal: Goal) -> list[tuple[str, str]]:
    """For the name that Lean does not know, or else the step's first lemma, the names that may be meant."""
    if unknown:
        return [(unknown, new) for new in _meant(unknown, context, goal)]
    first = _LEMMA.findall(step.partition("\n")[0])[:1]
    return [(old, new) for old in first for new in _alike(old, context.vocabulary)[:2]]


def renamed(fragment: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w']){re.escape(old)}(?![\w'?!])", lambda _: new, fragment)


def respellings(step: str, context: Context) -> Iterator[str]:
    """The step under a tactic that is more forgiving, and with one item of its list dropped or reversed.

    Each must parse, or it would spoil the whole portfolio.
    """
    outer = (token for _, token, depth in with_depth(list(tokenize(step))) if not depth)
    chained = next((token.start for token in outer if token.text == "<;>"), len(step))
    head = step if _HAS_ARMS.match(step) else step[:chained].rstrip()
    tail = step[len(head) :]
    for pattern, replacement in TABLES.respellings:
        changed = re.sub(pattern, replacement, head, count=1)
        if changed != head and context.missing_tactics.isdisjoint(replacement.split()):
            yield changed + tail
    yield from (changed + tail for changed in _other_lists(head))


def _other_lists(step: str) -> Iterator[str]:
    rewrites = _REWRITES.match(step)
    items = list(listed_items(step)) if rewrites or _SIMPLIFIES.match(step) else []
    for item in items[:6]:
        if len(items) > 1 or not rewrites:
            yield step[: item.cut_start] + step[item.cut_end :]
        if rewrites:
            written = step[item.start : item.end]
            backwards = _BACKWARDS.match(written)
            flipped = written[backwards.end() :] if backwards else f"← {written}"
            yield step[: item.start] + flipped + step[item.end :]


def _as_written(name: str, step: str) -> str:
    """Lean reports a name in full, where the step may leave out its namespaces."""
    parts = name.split(".")
    tails = (".".join(parts[first:]) for first in range(len(parts)))
    return next((tail for tail in tails if renamed(step, tail, "") != step), "")


def _meant(old: str, context: Context, goal: Goal) -> list[str]:
    locals_ = [local.name for local in goal.locals]
    alike = _alike(old, [*context.vocabulary, *locals_])
    conventional = [re.sub(pattern, replacement, old) for pattern, replacement in TABLES.renamings]
    hypotheses = [local.name for local in goal.hypotheses[::-1] if "_" not in old]
    guesses = [*alike[:3], *hypotheses[:2], *context.lemmas(goal)[:3], *conventional]
    return [name for name in dict.fromkeys(guesses) if name != old and context.in_scope(name)][:NAMES]


def _alike(old: str, names: Sequence[str]) -> list[str]:
    """Names that share its letters, or its words in any order."""
    last = old.rpartition(".")[2]
    parts = set(last.split("_"))

    def likeness(name: str) -> float:
        other = name.rpartition(".")[2]
        words = set(other.split("_"))
        keeps_every_word = parts <= words
        shared = len(parts & words) / len(parts | words)
        return SequenceMatcher(None, last, other).ratio() + (shared + keeps_every_word) / 2

    scored = [(likeness(name), name) for name in names if name != old]
    return [name for score, name in sorted(scored, key=lambda pair: -pair[0]) if score > 0.5]
