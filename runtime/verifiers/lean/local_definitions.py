"""Lean compiles what `where` and `let rec` define, so text that it elaborates afterwards could run that.

Lean itself runs a constant of the type `Syntax`, as the tactic for a default argument. A library may run a
function that a rule or an option names.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from refold.runtime.verifiers.lean.tactic_options import names_in_options
from refold.runtime.verifiers.lean.text.boundaries import LOCAL_DEFINITIONS
from refold.runtime.verifiers.lean.text.extents import end_of_term
from refold.runtime.verifiers.lean.text.outline import Command
from refold.runtime.verifiers.lean.text.tokens import Token, components, with_depth, words

_BEFORE_A_NAME = frozenset(["where", "rec", ",", ";", "]"])
_CONNECTIVES = frozenset("→=≠<>≤≥↔∧∨∣∈∉⊆")
# These bind more loosely than a connective does.
_LOOSE = LOCAL_DEFINITIONS.union(
    ["if", "bif", "by", "do", "match", "fun", "λ", "show", "suffices", "calc", "▸"],
    ["assert", "debug_assert", ";"],
)
_PIPE = re.compile(r"\$|\|>|<\|")
_LONGEST_TYPE = 200  # tokens


def has_local_definitions(command: Command) -> bool:
    return _first_marker(command) is not None


def runnable(hosts: Mapping[Command, Command | None], untrusted: Sequence[Command]) -> Iterator[str]:
    """Why untrusted commands might run what the hosts define. Each host comes with the task's own version."""
    for host, original in hosts.items():
        known = set(_constants(original)) if original else set()
        if name := next((constant[0] for constant in _constants(host) if constant not in known), ""):
            yield f"defines `{name}` locally, where Lean could run it as code; make it a lemma or a `have`"
    names = {components(name)[-1] for host in hosts for name in local_names(host)}
    if names and any(_may_run(each.tokens, names) for each in untrusted):
        yield "has local definitions, which a tactic's rule or option could run as code; make them lemmas"


def local_names(command: Command) -> set[str]:
    """Whatever may be the name of a local definition."""
    return {command.tokens[index].text for index in _heads(command)}


def local_part(command: Command) -> list[str]:
    return words(command.lexed[_first_marker(command) or len(command.lexed) :])


def _heads(command: Command) -> Iterator[int]:
    tokens = command.tokens
    for index in range((_first_marker(command) or len(tokens)) + 1, len(tokens) - 2):
        before, name = tokens[index - 1 : index + 1]
        begins = name.indent is not None or before.kind == "doc" or before.text in _BEFORE_A_NAME
        if begins and name.kind == "name" and name.text not in ("have", "let"):
            yield index


def _first_marker(command: Command) -> int | None:
    """The index of the first `rec` or `where` that brings in definitions, as against a structure's fields."""
    has_value = False
    for index, token, depth in with_depth(command.lexed, command.keyword):
        is_local = token.text == "where" and (has_value or index != command.body)
        if is_local or (token.text == "rec" and command.lexed[index - 1].text == "let"):
            return index
        has_value |= not depth and token.text in (":=", "=>")
    return None


def _constants(command: Command) -> Iterator[tuple[str, ...]]:
    """Whatever may define neither a function nor a proof, with the words that fix its type."""
    tokens = command.tokens
    for index in _heads(command):
        name, after = tokens[index : index + 2]
        if after.text == ":=":
            yield tuple(words(tokens[index : end_of_term(command, index + 2)]))
        elif after.text == ":" and not _is_claim_or_function(stated := _type_at(tokens, index + 2)):
            yield name.text, *words(stated)


def _type_at(tokens: Sequence[Token], first: int) -> Sequence[Token]:
    """With the `:=` or `=>` that follows it."""
    ahead = tokens[first : first + _LONGEST_TYPE]
    ends = (index for index, token, depth in with_depth(ahead) if depth <= 0 and token.text in (":=", "=>"))
    return ahead[: next(ends, 0) + 1]


def _is_claim_or_function(stated: Sequence[Token]) -> bool:
    if stated[0].text in ("∀", "∃"):
        return True
    said = _outermost(stated)
    if any(word.rstrip("!?'") in _LOOSE or _PIPE.search(word) for word in said):
        return False
    return said[-1:] == ["=>"] or not _CONNECTIVES.isdisjoint(said)


def _outermost(tokens: Sequence[Token]) -> list[str]:
    """The words outside brackets. Symbols that touch are joined: `>>=` is no equation."""
    outermost = [token for _, token, depth in with_depth(tokens) if not depth]
    said = [token.text for token in outermost[:1]]
    for before, token in pairwise(outermost):
        if before.end == token.start and before.kind == token.kind == "symbol":
            said[-1] += token.text
        else:
            said.append(token.text)
    return said


def _may_run(tokens: Sequence[Token], names: Collection[str]) -> bool:
    said = set(words(tokens))
    has_rules = any(word.startswith("aesop") for word in said) and said & {"add", "@[", "attribute"}
    return bool(has_rules) or any(components(name)[-1] in names for name in names_in_options(tokens))
