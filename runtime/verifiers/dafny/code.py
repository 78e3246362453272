"""Whether the code that runs is unchanged, by Dafny's ghost-free print of the task and of the candidate.

The contract has compared the two trees. This print adds what only Dafny knows: which of the added statements
are ghost, and which types it infers. So brackets do not count here, nor what a dropped hint leaves behind.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from functools import lru_cache
from itertools import takewhile

from refold.runtime.verifiers.dafny.members import CALLABLES, FUNCTIONS, Member
from refold.runtime.verifiers.dafny.tokens import Source

Code = dict[str, Counter[tuple[str, ...]]]  # the tokens of each member, by simple name
Line = tuple[str, list[str]]  # its first token, and its tokens without attributes

_IGNORED = frozenset({"{", "}", "(", ")", ";", "else", "by"})
_NOT_CODE = ("modifies", "reads", "label")  # each has a line of its own


def compiled(edited: Mapping[Member, Member | None], holes: Set[str]) -> list[Member]:
    """The edited members whose code must be compared."""
    found = []
    for new, old in edited.items():
        if old is None or new.name in holes or new.is_lemma or new.has_modifier("ghost"):
            continue
        # The contract shows that a function keeps its value, and lets it name values for its hints.
        is_pure = new.kind in FUNCTIONS and "by" not in new.node.parts()
        if not (is_pure and _variables(new) > _variables(old)):
            found.append(new)
    return found


def changed_code(
    before: str, after: str, edited: Mapping[Member, Member | None], holes: Set[str]
) -> list[str]:
    old, new = _members(before), _members(after)
    compared = compiled(edited, holes)
    reasons = []
    for member in compared:
        name, original = member.simple, edited[member]
        assert original
        free = sum(other.simple == name and other not in compared for other in edited)
        if (old[name] - new[name]).total() > free:
            reasons.append(f"{member.name} changes code that runs{_difference(old[name], new[name])}")
        elif member.kind not in FUNCTIONS and (old[name].total() == 0 or _is_unprinted(original)):
            if not _is_unprinted(original):
                reasons.append(f"Dafny did not print the code of {member.name}, so it cannot be compared")
            elif _variables(member) > _variables(original):
                reasons.append(f"{member.name} adds a variable that is not marked `ghost`")
    return reasons


def _is_unprinted(member: Member) -> bool:
    """Dafny leaves these out of the print."""
    unverified = any(node.name.lower() == "verify" for node in member.node.all("attribute"))
    return unverified or "INTERNAL" in member.simple or member.simple.startswith("reveal_")


def _variables(member: Member) -> int:
    return sum(node.kind == "let" or (node.kind, node.name) == ("var", "var") for node in member.node.walk())


def _difference(old: Counter[tuple[str, ...]], new: Counter[tuple[str, ...]]) -> str:
    was, now = next(iter(old - new)), next(iter(new - old), ())
    same = next(
        (index for index, pair in enumerate(zip(was, now, strict=False)) if len({*pair}) > 1), len(was)
    )
    return (
        f", from `{' '.join(now[max(same - 1, 0) : same + 6])}` on. Mark new variables `ghost`" if now else ""
    )


def _members(printed: str) -> Code:
    found: Code = defaultdict(Counter)
    for name, versions in printed_members(printed).items():
        found[name].update(tuple(_plain(at) for at in tokens if at not in _IGNORED) for tokens in versions)
    return found


def changed_specifications(before: str, after: str) -> list[str]:
    """By two prints made after resolution, which have the clauses that Dafny wrote itself."""
    old, new = _specifications(before), _specifications(after)
    changed = (name for name, versions in old.items() if versions - new[name])
    return [f"the specification that Dafny writes for {name} has changed" for name in changed]


def _specifications(printed: str) -> Code:
    found: Code = defaultdict(Counter)
    for name, lines in _cut(printed):
        header = takewhile(lambda line: line[0] != "{", lines)
        found[name][tuple(_plain(at) for first, line in header if first != "decreases" for at in line)] += 1
    return found


@lru_cache(maxsize=4)
def printed_members(printed: str) -> dict[str, list[list[str]]]:
    """The tokens of each, by simple name."""
    found = defaultdict(list)
    for name, lines in _cut(printed):
        found[name].append([token for first, line in lines if first not in _NOT_CODE for token in line])
    return found


def _cut(printed: str) -> list[tuple[str, list[Line]]]:
    """Each member's name and lines. A resolved print does not always parse, so it is cut by indentation."""
    members: list[tuple[str, list[Line]]] = []
    inside = None  # the column of the member that is being read
    for column, first, tokens in _lines(Source(printed)):
        keyword = next((index for index, token in enumerate(tokens) if token in CALLABLES), None)
        if inside is not None and (column > inside or first in ("{", "}")):
            members[-1][1].append((first, tokens))
        elif keyword is not None:
            name = next((token for token in tokens[keyword + 1 : keyword + 3] if token != "method"), "(")
            members.append(("constructor" if name in ("(", "<") else name, [("", tokens[keyword:])]))
            inside = column
        else:
            inside = None
    return members


def _plain(token: str) -> str:
    """Where `nat` may stand for `int` is for `inference` to say. Dafny numbers its own names as it goes."""
    return "int" if token == "nat" else re.sub(r"^_\w*", "_", token)


def _lines(source: Source) -> Iterator[tuple[int, str, list[str]]]:
    """The column, first token and tokens of each line, without attributes."""
    tokens, index = source.tokens, 0
    while index < len(tokens):
        column, first = source.place(source.start(index))[1], tokens[index]
        line: list[str] = []
        while True:
            if tokens[index : index + 2] == ["{", ":"]:
                index = source.closers.get(index, index)
            elif tokens[index] == "#" and line and tokens[index + 1 : index + 2] != ["["]:
                index += 1  # as in `_mcc#0` and `k#inv`
            else:
                line.append(tokens[index])
            index += 1
            if index >= len(tokens) or source.opens_line(index):
                break
        yield column, first, line
