"""What a file offers to one of its declarations: lemmas, definitions, and proofs to learn from."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, takewhile

from refold.runtime.provers.lean.fields import laws
from refold.runtime.provers.lean.goals import (
    is_local_name,
    is_name,
    printed_goal,
    stated_goal,
    with_types,
)
from refold.runtime.provers.lean.tables import TABLES, TACTICS
from refold.runtime.verifiers.lean.library import Library
from refold.runtime.verifiers.lean.library.terms import last
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, words

EARLIER, LATER = 400, 40  # commands that are read on either side, so that a long file costs no more
OLDEST_RELEASE = (4, 9)  # assumed where the toolchain is not known
_NEW_SYNTAX = frozenset(
    ["macro", "syntax", "elab", "notation", "infix", "infixl", "infixr", "prefix", "open"]
)
DEFINITIONS = frozenset(["def", "abbrev"])
_CITABLE = THEOREMS | DEFINITIONS | {"axiom"}
_PUNCTUATION = OPENING | CLOSING | {":", ",", "_", ".", "=>", "fun"}


class Context:
    def __init__(self, text: str, name: str, library: Library | None = None, printed: str = "") -> None:
        """`library` has the imports, if they are known. `printed` is the first goal, if Lean has shown it."""
        commands = outline(text)
        at = next(index for index, command in enumerate(commands) if command.name == name)
        self.text = text
        self.library = library
        self.target = commands[at]
        self._earlier = commands[max(at - EARLIER, 0) : at]
        self._later = list(
            takewhile(lambda each: each.kind not in _NEW_SYNTAX, commands[at + 1 : at + LATER])
        )
        declared = {short_name(each) for each in commands[:at] if each.name}
        self._unborn = {short_name(each) for each in commands[at:] if each.name} - declared
        self.goal = stated_goal(self.target, [each for each in commands[:at] if each.kind == "variable"])
        self.printed_target = printed_goal(printed).target
        if printed:
            self.goal = with_types(self.goal, printed_goal(printed))
        stated = (each for command in self._earlier for each in (command, *laws(command)))
        named = (each for each in stated if each.kind in _CITABLE and not each.anonymous)
        self.declared = [each for each in named if each.kind not in THEOREMS or _is_proved_theorem(each)]
        scopes = (each.kind for each in reversed(commands[:at]) if each.kind in ("mutual", "end"))
        self.is_mutual = next(scopes, "") == "mutual"
        opened = (each.statement[1:] for each in commands[:at] if each.kind == "open")
        self.namespaces = [self.target.name.rpartition(".")[0], *filter(is_name, chain(*opened))]

    def in_scope(self, name: str) -> bool:
        """False for this declaration and later ones, as far as the name tells."""
        owner, _, own = name.rpartition(".")
        is_elsewhere = owner[:1].isupper() and not self.target.name.startswith(f"{owner}.")
        is_itself = f".{self.target.name}".endswith(f".{name}")
        return not is_itself and (is_elsewhere or own not in self._unborn)

    def knows(self, word: str) -> bool:
        """Whether the statement has this word, or some constant's name ends in it."""
        return word in self._known or (self.library is not None and self.library.has_ending(word))

    @cached_property
    def _known(self) -> set[str]:
        stated = (part for word in self.target.statement for part in word.split("."))
        return {*stated, *(part for each in self._earlier for part in each.name.split("."))}

    @property
    def release(self) -> tuple[int, ...]:
        return self.library.release if self.library else OLDEST_RELEASE

    @cached_property
    def missing_tactics(self) -> frozenset[str]:
        """Those not to use. To Lean, one that is not imported would be a parse error."""
        rare = frozenset(TABLES.not_everywhere)
        return (TACTICS | rare) - self.library.tactics if self.library else rare

    @cached_property
    def neighbours(self) -> list[Command]:
        """The file's proved theorems, those most like this one first."""
        theorems = [each for each in (*self._earlier, *self._later) if _is_proved_theorem(each)]
        return self._ranked(theorems, _features(self.target))

    def unshadowed(self, name: str) -> str:
        """An imported name, written so that it cannot mean the declaration itself."""
        return f"_root_.{name}" if f".{self.target.name}".endswith(f".{name}") else name

    def spelling(self, command: Command) -> str:
        is_protected = "protected" in words(command.lexed[: command.keyword])
        if is_protected or short_name(command) == short_name(self.target):
            return command.name
        shared = command.namespace if self.target.name.startswith(command.namespace) else ""
        return command.name.removeprefix(shared)

    def _ranked(self, theorems: Sequence[Command], wanted: set[str]) -> list[Command]:
        """By the cosine of their rarer features, and then by nearness in the file."""
        features = [_features(each) for each in theorems]
        counts = Counter(feature for each in features for feature in each)

        def weight(chosen: set[str]) -> float:
            return math.fsum(math.log(1 + len(theorems) / counts[feature]) for feature in chosen)

        def likeness(pair: tuple[Command, set[str]]) -> float:
            theorem, own = pair
            nearness = 1 + 0.3 / (1 + abs(theorem.start - self.target.start) / 500)
            return nearness * weight(own & wanted) / math.sqrt(1 + weight(own))

        return [each for each, _ in sorted(zip(theorems, features, strict=True), key=likeness, reverse=True)]


def short_name(command: Command) -> str:
    return last(command.name)


def _is_proved_theorem(command: Command) -> bool:
    return command.kind in THEOREMS and PLACEHOLDERS.isdisjoint(words(command.lexed[command.body :]))


@lru_cache(maxsize=8192)
def _features(command: Command) -> set[str]:
    stated = command.statement[2:]
    return {*_terms(stated), *(f"#{part}" for part in re.split("[._]", command.name))}


def _terms(said: Sequence[str]) -> Iterator[str]:
    for word in said:
        if word not in _PUNCTUATION:
            yield from (part for part in word.split(".") if not is_local_name(part))
