"""What the file's other proofs cite, as a hint at what this one needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, get_args

from refold.runtime.provers.lean.analogies import renamings
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.goals import is_local_name, is_name
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.library.terms import last
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, words

VOTERS = 30  # the most similar theorems, whose proofs count

Use = Literal["applied", "forwards", "backwards"]
"""The last two are rewriting, or unfolding."""
USES: Sequence[Use] = get_args(Use)
Tally = Mapping[str, float]
"""By name, as the proofs write it."""

_APPLYING = frozenset(["exact", "apply", "refine", "using", ":="])
_UNFOLDING = frozenset(["unfold", "delta", "fun_induction", "fun_cases"])
_DIRECTIONS = (".symm", ".mp", ".mpr")


@lru_cache(maxsize=32)
def tallies(context: Context) -> Mapping[str, Tally]:
    """The votes of the most similar theorems: for what they cite, and for that as reworded for this one."""
    as_written = [(each, str) for each in context.neighbours[:VOTERS]]
    found: dict[str, dict[str, float]] = {}
    for sign, voters in (("neighbours", as_written), ("reworded", renamings(context))):
        tally = found[sign] = defaultdict(float)
        for rank, (neighbour, rename) in enumerate(voters):
            names = (".".join(map(rename, name.split("."))) for name, _ in uses(neighbour))
            for name in filter(context.in_scope, dict.fromkeys(names)):
                tally[name] += 1 / (rank + 2)
    return found


def votes(tally: Tally, names: Iterable[str]) -> list[float]:
    """For each constant, however the proofs shorten its name."""
    written = defaultdict(list)
    for each in tally:
        written[last(each)].append(each)
    return [
        sum(tally[each] for each in alike if f".{name}".endswith(f".{each}"))
        if (alike := written.get(last(name)))
        else 0
        for name in names
    ]


def uses(command: Command) -> Iterator[tuple[str, Use]]:
    """The constants that a proof names, each with what it does with it. Of `h.foo_bar`, that is `foo_bar`."""
    own = set(command.statement)
    brackets: list[str] = []
    for before, word in pairwise(words(command.lexed[command.body :])):
        if before in OPENING:
            brackets.append(before)
        elif before in CLOSING:
            del brackets[-1:]
        if not is_name(word) or not (name := _constant(word)):
            continue
        is_listed = before in ("[", ",", "←") and brackets[-1:] == ["["]
        if is_listed or before in _UNFOLDING:
            if name in own or not _is_hypothesis(name):
                yield name, "backwards" if before == "←" else "forwards"
        elif "_" in name or (before in _APPLYING and name not in own and not _is_hypothesis(name)):
            yield name, "applied"


def _constant(word: str) -> str:
    while word.endswith(_DIRECTIONS):
        word = word.rpartition(".")[0]
    root, _, rest = word.partition(".")
    if root == "_root_" or is_local_name(root) or _is_hypothesis(root):
        return rest
    return "" if word in TABLES.never_renamed else word


def _is_hypothesis(name: str) -> bool:
    return name.startswith(("h_", "ih", "this")) or (name.startswith(("h", "H")) and len(name) < 4)
