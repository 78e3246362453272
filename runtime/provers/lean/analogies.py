"""Proofs borrowed from the most similar theorems of the file, reworded as the two statements differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from refold.runtime.provers.lean.blocks import lifted, read_blocks
from refold.runtime.provers.lean.context import Context, short_name
from refold.runtime.provers.lean.goals import is_name
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.screening import objections
from refold.runtime.verifiers.lean.text.outline import CLAUSES, Command
from refold.runtime.verifiers.lean.text.tokens import tokenize, words

NEIGHBOURS = 12
MAX_TOKENS = 250  # a longer proof or statement is too particular to borrow
_MIRRORS = {*TABLES.mirrors, *((right, left) for left, right in TABLES.mirrors)}


def analogies(context: Context) -> Iterator[str]:
    for neighbour in context.neighbours[:NEIGHBOURS]:
        if proof := _as_tactics(context.text, neighbour):
            for version in (_reworded(proof, neighbour, context.target), proof):
                if all(map(context.in_scope, words(tokenize(version)))):
                    yield version


def _as_tactics(text: str, theorem: Command) -> str:
    body = theorem.tokens[theorem.body :]
    said = words(body)
    if not 1 < len(body) <= MAX_TOKENS or said[0] != ":=" or {*CLAUSES, *TABLES.never_borrowed} & {*said}:
        return ""
    if any(objections(text[theorem.body_start : theorem.end], body)):
        return ""
    blocks = read_blocks(text, body)
    if said[1] == "by" and len(blocks) > 1:
        return lifted(text, blocks[1].start, theorem.end)
    return "exact " + lifted(text, body[1].start, theorem.end, margin=0)


def _reworded(proof: str, source: Command, target: Command) -> str:
    stated = _substitutions(_parts(source.statement[2:]), _parts(target.statement[2:]))
    named = _substitutions(re.split("[._]", source.name), re.split("[._]", target.name))
    mirrored = {new: old for old, new in named.items() if (old, new) in _MIRRORS and new not in named}
    within = {old: new for old, new in stated.items() if len(old) > 2} | mirrored | named
    whole = stated | {short_name(source): short_name(target)}
    pieces, position = [], 0
    for token in tokenize(proof):
        if token.kind == "name":
            pieces += [proof[position : token.start], _renamed(token.text, whole, within)]
            position = token.end
    return "".join([*pieces, proof[position:]])


def _renamed(name: str, whole: Mapping[str, str], within: Mapping[str, str]) -> str:
    def component(part: str) -> str:
        return whole.get(part) or "_".join(within.get(piece, piece) for piece in part.split("_"))

    return name if name in TABLES.never_renamed else ".".join(map(component, name.split(".")))


def _parts(said: Sequence[str]) -> list[str]:
    return [part for word in said[:MAX_TOKENS] for part in word.split(".") if part]


def _substitutions(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """The names that take one another's place where two sequences differ."""
    found: dict[str, str] = {}
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change == "replace" and b - a == d - c:
            for left, right in zip(old[a:b], new[c:d], strict=True):
                if left and right and is_name(left) and is_name(right):
                    found.setdefault(left, right)
    return found
