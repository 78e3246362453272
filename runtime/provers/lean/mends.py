"""Small changes to a step that fails: another name, another spelling, one argument less."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.provers.lean.blocks import listed_items
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.faults import Proof
from refold.runtime.provers.lean.goals import Goal
from refold.runtime.provers.lean.premises import ranked
from refold.runtime.provers.lean.tables import TABLES, WORD
from refold.runtime.verifiers.lean.library import likeness
from refold.runtime.verifiers.lean.library.terms import last
from refold.runtime.verifiers.lean.text.tokens import tokenize, with_depth

NAMES = 16
_QUOTED = r"[`']([^`\s]+)[`']"
UNKNOWN = re.compile(rf"(?i)(?:unknown (?:identifier|constant)|invalid field) {_QUOTED}")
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
    names = (name for _, error in proof.errors for name in UNKNOWN.findall(error.message))
    return next(filter(None, (_as_written(name, step) for name in names)), "")


def renamings(unknown: str, step: str, context: Context, goal: Goal) -> list[tuple[str, str]]:
    """For the name that Lean does not know, or else the step's first lemma, the names that may be meant."""
    pairs = []
    for old in [unknown] if unknown else _LEMMA.findall(step.partition("\n")[0])[:1]:
        meant = _meant(old, context, goal)
        is_field = f".{old}" in step  # as in `h.old`
        pairs += [(old, new) for new in dict.fromkeys(map(last, meant) if is_field else meant)]
    return pairs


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
        if changed != head and context.missing_tactics.isdisjoint(
            WORD.findall(replacement.replace("\\n", " "))
        ):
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
    """Names spelt like it, hypotheses if it looks like one, and the premises that suit the goal."""
    premises = [each.premise.name for each in ranked(context, goal)]
    hypotheses = [local.name for local in goal.hypotheses[::-1] if "_" not in old]
    alike = _alike(old, [*premises[:60], *(local.name for local in goal.locals)], context, goal)
    guesses = [*alike[:5], *hypotheses[:3], *premises[:8], *alike[5:]]
    return [name for name in dict.fromkeys(guesses) if name != old and context.in_scope(name)][:NAMES]


def _alike(old: str, likely: Sequence[str], context: Context, goal: Goal) -> list[str]:
    """Among the file's names and the imports', with those that are `likely` for the goal put forward."""
    imported = context.library.similar(old, goal.text, context.namespaces, 6) if context.library else []
    names = [
        *likely,
        *map(context.spelling, context.declared),
        *(context.unshadowed(each.name) for each in imported),
    ]
    own = last(old)
    scores = {
        name: likeness(own, last(name)) + 0.1 * (name in likely)
        for name in dict.fromkeys(names)
        if name != old
    }
    return sorted((name for name in scores if scores[name] > 0.45), key=lambda name: -scores[name])
