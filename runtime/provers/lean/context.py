"""What the rest of a file offers to one of its declarations: lemmas, definitions and proofs to learn from."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from refold.runtime.provers.lean.goals import Goal, is_local_name, is_name, stated_goal
from refold.runtime.provers.lean.tables import TABLES
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, words

EARLIER, LATER = 400, 40  # commands that are read on either side, so that a long file costs no more
_NEW_SYNTAX = frozenset(
    ["macro", "syntax", "elab", "notation", "infix", "infixl", "infixr", "prefix", "open"]
)
_TOOLCHAIN = frozenset(["Init", "Std", "Lean", "prelude", "import", "public", "meta", "all"])
_PUNCTUATION = OPENING | CLOSING | {":", ",", "_", ".", "=>", "fun"}


class Context:
    def __init__(self, text: str, name: str) -> None:
        commands = outline(text)
        at = next(index for index, command in enumerate(commands) if command.name == name)
        self.text = text
        self.target = commands[at]
        self._commands = commands
        self._earlier = commands[max(at - EARLIER, 0) : at]
        self._later = list(
            takewhile(lambda each: each.kind not in _NEW_SYNTAX, commands[at + 1 : at + LATER])
        )
        declared = {short_name(each) for each in commands[:at] if each.name}
        self._unborn = {short_name(each) for each in commands[at:] if each.name} - declared
        self.goal = stated_goal(self.target, [each for each in commands[:at] if each.kind == "variable"])

    def in_scope(self, name: str) -> bool:
        """False for this declaration and later ones, as far as the name tells."""
        owner, _, last = name.rpartition(".")
        is_elsewhere = owner[:1].isupper() and not self.target.name.startswith(f"{owner}.")
        is_itself = f".{self.target.name}".endswith(f".{name}")
        return not is_itself and (is_elsewhere or last not in self._unborn)

    @cached_property
    def _imports(self) -> set[str]:
        header = [each for each in self._commands if each.kind in ("prelude", "import")]
        return {word for each in header for word in words(each.tokens)}

    @property
    def imports_a_project(self) -> bool:
        return not {word.partition(".")[0] for word in self._imports} <= _TOOLCHAIN

    @cached_property
    def missing_tactics(self) -> frozenset[str]:
        """Those not to use. To Lean, one that is not imported would be a parse error."""
        imports = self._imports
        modules = imports | {word.partition(".")[0] for word in imports}
        others = (*self._earlier, *self._later)
        used = {token.text for each in others if each.name for token in each.tokens[each.body :]}
        if "prelude" not in imports:
            modules |= {"Prelude"}
            if not self.imports_a_project:
                used = set()  # a neighbour that uses Mathlib's tactics here is broken too
        needs = TABLES.imports.items()
        missing = {name for name, homes in needs if name not in used and modules.isdisjoint(homes)}
        # Indexing Mathlib takes a worker about as long as a check may.
        return frozenset(missing | {"exact?"} if "Mathlib" in modules else missing)

    @cached_property
    def neighbours(self) -> list[Command]:
        """The file's proved theorems, those most like this one first."""
        theorems = [each for each in (*self._earlier, *self._later) if _is_proved_theorem(each)]
        return self._ranked(theorems, _features(self.target))

    def lemmas(self, goal: Goal) -> list[str]:
        """The earlier theorems, those that say most about a goal first."""
        earlier = [each for each in self.neighbours if each.start < self.target.start and not each.anonymous]
        if goal is not self.goal:
            earlier = self._ranked(earlier, set(_terms(goal.words)))
        return [self._spelling(each) for each in earlier]

    @cached_property
    def cited(self) -> list[str]:
        """The lemmas and definitions that the proofs of the nearest neighbours cite, imported ones too."""
        votes: dict[str, float] = {}
        for rank, neighbour in enumerate(self.neighbours[:12]):
            for name in dict.fromkeys(filter(self.in_scope, _citations(neighbour))):
                votes[name] = votes.get(name, 0) + 1 / (rank + 2)
        return sorted(votes, key=lambda name: -votes[name])

    @property
    def namesakes(self) -> list[str]:
        """This theorem's name in the namespace from which such theorems tend to be carried over."""
        space, _, name = self.target.name.partition(".")
        return [f"{TABLES.carried_from[space]}.{name}"] if space in TABLES.carried_from else []

    def definitions(self, goal: Goal) -> list[str]:
        """The constants of a goal that are known to unfold: the file defines them, or unfolds them."""
        short = (word for word in goal.words if is_local_name(word))  # `f` may be a definition too
        names = map(_last, (*goal.constants, *short))
        return list(dict.fromkeys(filter(None, map(self._unfoldable.get, names))))

    @cached_property
    def vocabulary(self) -> list[str]:
        """Every lemma and definition that the file shows to exist."""
        cited = (name for each in self.neighbours for name in _citations(each) if self.in_scope(name))
        return list(dict.fromkeys([*self.lemmas(self.goal), *self._unfoldable.values(), *cited]))

    @cached_property
    def _unfoldable(self) -> dict[str, str]:
        cited = {_last(name): name for each in self.neighbours[:30][::-1] for name in _citations(each)}
        defined = (each for each in self._earlier if each.kind in ("def", "abbrev"))
        return cited | {short_name(each): self._spelling(each) for each in defined}

    def _spelling(self, command: Command) -> str:
        if "protected" in words(command.tokens[: command.keyword]) or short_name(command) == short_name(
            self.target
        ):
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
    return _last(command.name)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _is_proved_theorem(command: Command) -> bool:
    return command.kind in THEOREMS and PLACEHOLDERS.isdisjoint(words(command.tokens[command.body :]))


def _features(command: Command) -> set[str]:
    stated = command.statement[2:]
    return {*_terms(stated), *(f"#{part}" for part in re.split("[._]", command.name))}


def _terms(said: Sequence[str]) -> Iterator[str]:
    for word in said:
        if word not in _PUNCTUATION:
            yield from (part for part in word.split(".") if not is_local_name(part))


def _citations(command: Command) -> Iterator[str]:
    """The global names that stand at the head of an item in a proof's `[...]` lists, or after `unfold`."""
    said = words(command.tokens[command.body :])
    own = set(command.statement)
    brackets: list[str] = []
    for before, word in pairwise(said):
        if before in OPENING:
            brackets.append(before)
        elif before in CLOSING:
            del brackets[-1:]
        is_listed = before in ("[", ",") and brackets[-1:] == ["["]
        if (is_listed or before == "unfold") and is_name(word) and _is_global(word, own):
            yield word


def _is_global(name: str, stated: set[str]) -> bool:
    root = name.partition(".")[0]
    if "_" in root or root[0].isupper():
        return not root.startswith(("h_", "ih"))
    is_hypothesis = root.startswith(("h", "ih")) and len(root) < 4
    return not is_hypothesis and not is_local_name(root) and (root in stated or len(root) > 4)
