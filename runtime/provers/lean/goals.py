"""What is to be proved, read from a statement or from the goal that Lean printed."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from refold.events.base import Record
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, Token, tokenize, with_depth, words

RELATION = re.compile(r"[=≠<≤>≥∈∉∣∧∨¬↔∀∃⊆~]")
_SHORT_NAME = re.compile(r"(?:[a-z]s?|[α-ω])[0-9₀-₉']*")


class Local(Record, frozen=True):
    name: str
    type: str  # empty if it is left to inference

    @property
    def is_hypothesis(self) -> bool:
        return self.name.startswith(("h", "H", "ih")) or bool(RELATION.search(self.type.replace("=>", "")))


class Goal(Record, frozen=True):
    locals: Sequence[Local]
    target: Sequence[str]  # as words
    opening: str = ""  # the `intro` that brings the last locals into scope
    text: str = ""  # as Lean would print it, with `⊢` before the target

    @property
    def hypotheses(self) -> list[Local]:
        return [local for local in self.locals if local.is_hypothesis]

    @property
    def words(self) -> list[str]:
        return [*self.target, *(word for local in self.hypotheses for word in local.type.split())]


def is_name(word: str) -> bool:
    return word[0].isalpha() or word[0] == "«"


def is_local_name(name: str) -> bool:
    return _SHORT_NAME.fullmatch(name) is not None


def stated_goal(command: Command, variables: Sequence[Command] = ()) -> Goal:
    """The goal at the start of a proof. `variables` are the `variable` commands before it."""
    tokens = command.tokens[command.keyword + 1 : command.body]
    colon = next((at for at, token, depth in with_depth(tokens) if token.text == ":" and not depth), 0)
    bound = list(_bracketed(tokens[:colon]))
    introduced, target = _universals(tokens[colon + 1 :])
    outer = {local.name: local for each in variables for local in _bracketed(each.tokens)}
    known = {local.name for local in (*bound, *introduced)}
    used = dict.fromkeys(token.text.partition(".")[0] for token in tokens[1:] if token.kind == "name")
    free = [name for name in used if name not in known and (name in outer or is_local_name(name))]
    locals_ = [*(outer.get(name, Local(name, "")) for name in free), *bound, *introduced]
    opening = " ".join(["intro", *(local.name for local in introduced)]) if introduced else ""
    types = [local.type for local in locals_[: len(free)]]
    text = " ".join([*types, spelt(tokens[1:colon]), "⊢", spelt(tokens[colon + 1 :])])
    return Goal(locals_, words(target), opening, text)


def printed_goal(printed: str) -> Goal:
    context, _, target = printed.partition("⊢")
    found = []
    for entry in re.split(r"\n(?=\S)", context):
        names, colon, type_ = entry.partition(" :")
        if colon:
            spaced = " ".join(words(tokenize(type_)))
            found += [Local(name, spaced) for name in names.split() if "✝" not in name]
    return Goal(found, words(tokenize(target)), text=printed)


def with_types(stated: Goal, printed: Goal) -> Goal:
    """The stated goal, with what Lean inferred and the `variable`s that it included."""
    known = {local.name for local in printed.locals}
    introduced = stated.opening.split()
    kept = [local for local in stated.locals if local.name in introduced and local.name not in known]
    context = printed.text.rpartition("⊢")[0]
    return Goal([*printed.locals, *kept], stated.target, stated.opening, f"{context} {stated.text}")


def spelt(tokens: Sequence[Token]) -> str:
    """Their text on one line. Those that touch still do, as the two of `++`."""
    gaps = (" " * (before.end < token.start) + token.text for before, token in pairwise(tokens))
    return "".join([*words(tokens[:1]), *gaps])


def _bracketed(tokens: Sequence[Token]) -> Iterator[Local]:
    opened = 0
    for index, token, depth in with_depth(tokens):
        if depth == 0 and token.text in OPENING:
            opened = index
        elif depth == 0 and token.text in CLOSING and token.text != "]":
            yield from _binder(tokens[opened + 1 : index])


def _binder(tokens: Sequence[Token]) -> list[Local]:
    said = words(tokens)
    colon = said.index(":") if ":" in said else len(said)
    return [Local(name, " ".join(said[colon + 1 :])) for name in said[:colon] if is_name(name)]


def _universals(tokens: Sequence[Token]) -> tuple[list[Local], Sequence[Token]]:
    """The variables of a leading `∀`, and what it says of them."""
    comma = next((at for at, token, depth in with_depth(tokens) if token.text == "," and not depth), 0)
    if not comma or tokens[0].text != "∀":
        return [], tokens
    binders = tokens[1:comma]
    if binders and binders[0].text in OPENING:
        return list(_bracketed(binders)), tokens[comma + 1 :]
    if len(binders) > 1 and RELATION.match(binders[1].text):  # as in ∀ x ∈ xs
        return _binder(binders[:1]), tokens[comma + 1 :]
    return _binder(binders), tokens[comma + 1 :]
