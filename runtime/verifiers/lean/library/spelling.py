"""How much one name looks like a renaming of another."""

import re
from difflib import SequenceMatcher

_SYLLABLE = re.compile(r"[A-Z]*[^\WA-Z_]+|[A-Z]+|[?!]")


def syllables(name: str) -> list[str]:
    """`getElem?_map` gives get, elem, ? and map."""
    return [part.lower() for part in _SYLLABLE.findall(name)]


def likeness(old: str, new: str) -> float:
    """From 0 to 1. Words may be reordered, added or abbreviated, and a name may move to another namespace."""
    (old_home, _, old_own), (new_home, _, new_own) = old.rpartition("."), new.rpartition(".")
    if new_home == old and new_own[:1].isupper():  # `String.Pos` became `String.Pos.Raw`
        return 0.8
    is_reordered = sorted(old_own.split("_")) == sorted(new_own.split("_")) and old_own != new_own
    letters = 0.9 if is_reordered else SequenceMatcher(None, old_own.lower(), new_own.lower()).ratio()
    kept, added = _kept(old_own, new_own), 1 - _kept(new_own, old_own)
    home = SequenceMatcher(None, old_home.split("."), new_home.split(".")).ratio()
    return 0.2 * letters + 0.4 * kept + 0.2 * (1 - added) + 0.2 * home


def _kept(old: str, new: str) -> float:
    """The share of one name's syllables that the other has, each counted once."""
    wanted, left, kept = syllables(old), syllables(new), 0.0
    for part in sorted(wanted, key=lambda part: part not in left):
        worth, match = max(((_sameness(part, other), other) for other in left), default=(0.0, ""))
        if worth:
            kept += worth
            left.remove(match)
    return kept / max(len(wanted), 1)


def _sameness(one: str, other: str) -> float:
    short, long = sorted((one, other), key=len)
    letters = iter(long)
    abbreviates = len(short) > 2 and short[0] == long[0] and all(letter in letters for letter in short)
    return (
        1.0
        if one == other
        else 0.8
        if abbreviates
        else 0.5
        if len(short) > 3 and short[:3] == long[:3]
        else 0.0
    )
