"""The terms that constants are indexed by, and that a query is read into.

A constant counts by the last part of its name, since that is all that `xs.length` shows of `List.length`.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from zlib import crc32

import msgspec

from refold.runtime.verifiers.lean.library.spelling import syllables
from refold.runtime.verifiers.lean.text.tokens import tokenize

MAX_QUERY_CHARS = 20_000  # of a longer query, the end is read: a goal has its conclusion last

_NOTATION = msgspec.toml.decode(
    files(__package__).joinpath("notation.toml").read_bytes(), type=dict[str, str]
)
_SYMBOLS = sorted((symbol for symbol in _NOTATION if not symbol.isalpha()), key=len, reverse=True)
_SYMBOL = re.compile("|".join([":=", "=>", "->", *map(re.escape, _SYMBOLS)]))
_INDEXING = re.compile(r"(?<=[\w)\]])\[[^][]*\](?![?!])")


def last(name: str) -> str:
    return name.rpartition(".")[2]


def key(term: str) -> int:
    return crc32(term.encode(errors="replace"))


def keys(terms: Iterable[str]) -> list[int]:
    return list(dict.fromkeys(map(key, terms)))


@lru_cache(maxsize=4096)
def name_terms(name: str) -> Sequence[str]:
    """Its words, and the ends of its syllables, so that `indexOf` finds `idxOf` and a slip is forgiven."""
    words = re.split(r"[._\s]+", name.lower().replace("'", ""))
    parts = syllables(last(name))
    return [
        *filter(None, words),
        *(f"{part[:3]}-" for part in parts),
        *(f"{part[0]}-{part[-1]}" for part in parts),
    ]


def mentioned(text: str) -> list[str]:
    """The constants that a goal or a type may mention, by name or through notation."""
    text = text[-MAX_QUERY_CHARS:]
    tokens = list(tokenize(text))
    found = [part for token in tokens if token.kind == "name" for part in token.text.split(".")]
    found += ["ofNat" for token in tokens if token.kind == "number"]
    found += ["getElem"] if _INDEXING.search(text) else []
    bare = re.sub(r"(?<=\w)[!?]", "", text)
    return [term for word in (*found, *_SYMBOL.findall(bare)) for term in _NOTATION.get(word, word).split()]
