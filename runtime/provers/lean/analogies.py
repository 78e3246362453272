"""Proofs borrowed from the most similar theorems of the file, reworded as the two statements differ."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from refold.runtime.provers.lean.blocks import Block, after, lifted, read_blocks, steps_of
from refold.runtime.provers.lean.context import Context, short_name
from refold.runtime.provers.lean.goals import is_name
from refold.runtime.provers.lean.portfolios import reads_back
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.text.outline import CLAUSES, Command
from refold.runtime.verifiers.lean.text.tokens import tokenize, words

NEIGHBOURS = 12
MAX_TOKENS = 250  # a longer proof or statement is too particular to borrow
_SYLLABLE = re.compile(r"[A-Z]?[^\WA-Z_]+|[A-Z]")
_NO_OPENERS = frozenset(
    ["exact", "first", "·", ".", "(", "match", "calc", "conv", "conv_lhs", "conv_rhs", "classical"]
)
_ARMS = re.compile(r"\s+with(\s*\|.*)?$", re.DOTALL)


@lru_cache(maxsize=32)
def analogies(context: Context) -> Sequence[str]:
    return list(filter(reads_back, dict.fromkeys(_borrowed(context))))


@lru_cache(maxsize=32)
def renamings(context: Context) -> Sequence[tuple[Command, Callable[[str], str]]]:
    """The most similar theorems, each with what turns a part of its names into this theorem's."""
    return [(each, _renaming(each, context.target)) for each in context.neighbours[:NEIGHBOURS]]


def _borrowed(context: Context) -> Iterator[str]:
    for neighbour, rename in renamings(context):
        if proof := _as_tactics(context.text, neighbour):
            versions = (_reworded(proof, rename, context.knows), _reworded(proof, rename, bool), proof)
            yield from (each for each in versions if all(map(context.in_scope, words(tokenize(each)))))


def openers(proofs: Sequence[str]) -> Iterator[str]:
    """The first step of each proof that has more, without its arms."""
    for proof in proofs:
        text, blocks = _blocks(proof)
        if len(blocks) > 1 and ((first := blocks[1].steps[0]).blocks or len(blocks[1].steps) > 1):
            step = _ARMS.sub("", lifted(text, first.start, first.end).partition("<;>")[0].rstrip())
            if "\n" not in step and first.head not in _NO_OPENERS:
                yield step


def _blocks(proof: str) -> tuple[str, list[Block]]:
    text = after(":= by ", proof)
    return text, read_blocks(text, list(tokenize(text)))


def _as_tactics(text: str, theorem: Command) -> str:
    body = theorem.tokens[theorem.body :]
    said = words(body)
    if not 1 < len(body) <= MAX_TOKENS or {*CLAUSES, *TABLES.never_borrowed} & {*said[1:]}:
        return ""
    if said[0] == "where":
        return after("exact { ", lifted(text, body[1].start, theorem.end)) + " }"
    if said[0] != ":=":
        return ""
    blocks = read_blocks(text, body)
    if said[1] == "by" and len(blocks) > 1:
        return lifted(text, blocks[1].start, theorem.end)
    return "exact " + lifted(text, body[1].start, theorem.end, margin=0)


def _renaming(source: Command, target: Command) -> Callable[[str], str]:
    """For one part of a dotted name. It changes whole, or word by word, or syllable by syllable."""
    stated = _substitutions(_parts(source.statement[2:]), _parts(target.statement[2:]))
    named = _substitutions(re.split("[._]", source.name), re.split("[._]", target.name))
    whole = stated | {short_name(source): short_name(target)}
    within = {old: new for old, new in stated.items() if len(old) > 2} | named
    syllables: dict[str, str] = {}
    for old, new in within.items():
        syllables |= _substitutions(_syllables(old), _syllables(new))
    syllables = _mirrored(syllables) | syllables

    def syllable(found: re.Match[str]) -> str:
        new = syllables.get(found[0].lower(), found[0])
        return new.capitalize() if found[0][0].isupper() else new

    def word(old: str) -> str:
        return within.get(old) or _SYLLABLE.sub(syllable, old)

    return lambda part: whole.get(part) or "_".join(map(word, part.split("_")))


def _syllables(word: str) -> list[str]:
    return [each.lower() for each in _SYLLABLE.findall(word)]


def _mirrored(changed: Mapping[str, str]) -> dict[str, str]:
    """Where `prefix` became `suffix`, `suffix` becomes `prefix` and `take` becomes `drop`."""
    mirrors = ({**group, **{right: left for left, right in group.items()}} for group in TABLES.mirrors)
    return {old: new for each in mirrors if each.items() & changed.items() for old, new in each.items()}


def _reworded(proof: str, rename: Callable[[str], str], exists: Callable[[str], bool]) -> str:
    pieces, position = [], 0
    kept = {*TABLES.never_renamed, *(step.head for step in steps_of(_blocks(proof)[1]))}
    for token in tokenize(proof):
        if token.kind == "name" and token.text not in kept:
            parts = (new if exists(new := rename(old)) else old for old in token.text.split("."))
            pieces += [proof[position : token.start], ".".join(parts)]
            position = token.end
    return "".join([*pieces, proof[position:]])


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
