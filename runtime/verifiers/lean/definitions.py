"""In a required `def`, `abbrev` or `instance`, proofs and placeholders may change and the rest may not."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from itertools import takewhile
from typing import Literal

from refold.events.base import Record
from refold.runtime.verifiers.lean.boundaries import LOCAL_DEFINITIONS
from refold.runtime.verifiers.lean.local_definitions import has_local_definitions
from refold.runtime.verifiers.lean.tactic_options import opens_option
from refold.runtime.verifiers.lean.text.extents import (
    begins_a_term,
    column_of,
    end_of_argument,
    end_of_clause,
    end_of_tactics,
    end_of_term,
    indent_of_line,
)
from refold.runtime.verifiers.lean.text.outline import PLACEHOLDERS, TERMINATION, Command
from refold.runtime.verifiers.lean.text.tokens import CLOSING, Token, components, with_depth, words

_AROUND_A_PLACEHOLDER = frozenset([":=", "by", "exact", "all_goals", "intros", "(", ")", ";", "·"])
_KEYWORDS = LOCAL_DEFINITIONS | {"by", "fun", "if", "match", "exact", "refine"}  # none is an argument
_AFTER_A_TERM = frozenset([":", "|", "then", "with"])
_READS_LAYOUT = frozenset(["do", "repeat", "iterate", "try", "first", "all_goals", "any_goals"])


class Part(Record, frozen=True):
    """A stretch of a candidate's body, between two offsets, that has to be a proof or else one `unit`."""

    kind: Literal["body", "term", "tactics", "unit"]
    start: int
    end: int


class _Slot(Record, frozen=True):
    """A part that begins where both bodies have been read to, with the index of its end in each."""

    kind: Literal["body", "term", "tactics"]
    old_end: int
    new_end: int


def holes(command: Command) -> list[Sequence[Token]]:
    """The `by` blocks and placeholders of a body."""
    tokens, found = command.tokens, []
    index = _next_word(tokens, command.body)
    while index < len(tokens):
        end = end_of_term(command, index) if tokens[index].text == "by" else index + 1
        if tokens[index].text in ("by", "sorry"):
            found.append(tokens[index:end])
        index = _next_word(tokens, end)
    return found


def new_clauses(old: Command, new: Command) -> list[Part]:
    """The termination clauses of local definitions that changed. Each might run on into the data after it."""
    known = {tuple(words(clause)) for clause in _clauses(old)}
    changed = (clause for clause in _clauses(new) if clause and tuple(words(clause)) not in known)
    return [Part("unit", clause[0].start, clause[-1].end) for clause in changed if has_local_definitions(old)]


def _clauses(command: Command) -> Iterator[Sequence[Token]]:
    """The tactics or the measure of each."""
    tokens = command.tokens
    for index, token in enumerate(tokens):
        if token.text in TERMINATION:
            clause = tokens[index + 1 : end_of_clause(tokens, index)]
            names = words(takewhile(lambda each: each.kind == "name", clause))
            if token.text == "decreasing_by":
                yield clause
            elif words(clause[len(names) : len(names) + 1]) == ["=>"]:
                yield clause[len(names) + 1 :]
            else:
                yield clause[names[:1] == ["structural"] :]


class Bodies:
    """A definition's body in the task and in a candidate, read side by side."""

    def __init__(self, old: Command, new: Command, new_names: Collection[str]) -> None:
        self._old, self._new = old, new
        self._new_names = new_names  # a word that is the same may have come to mean one of these
        self._is_laid_out = not _READS_LAYOUT.isdisjoint(words(old.tokens))

    async def first_change(self, holds: Callable[[Sequence[Part]], Awaitable[bool]]) -> Token | None:
        """Where the candidate departs from the task in what is neither a placeholder nor a proof.

        The changed parts are asked about together: in `p = q`, each would pass for a proof by the other.
        """
        old, new = self._old.tokens, self._new.tokens
        here, there = self._old.body, self._new.body
        blocks: list[_Slot] = []  # the `by` blocks around this place, which build data
        parts: list[Part] = []
        while True:
            here, there = _next_word(old, here), _next_word(new, there)
            if there == len(new):
                return None if here == len(old) else new[-1]
            blocks = [block for block in blocks if there < block.new_end]
            for slot in dict.fromkeys(self._slots(here, there, blocks[-1] if blocks else None)):
                was, now = old[here : slot.old_end], new[there : slot.new_end]
                doubts = self._doubts(was, now, slot)
                if not doubts or (self._is_worth_asking(there, slot) and await holds(parts + doubts)):
                    here, there, parts = slot.old_end, slot.new_end, parts + doubts
                    break
            else:
                if not self._are_alike(old[here : here + 1], new[there : there + 1]):
                    return new[there]
                if new[there].text == "by":
                    blocks.append(self._terms(here, there))
                here, there = here + 1, there + 1

    def _doubts(self, was: Sequence[Token], now: Sequence[Token], slot: _Slot) -> list[Part]:
        """What Lean has to confirm, if one is to stand for the other."""
        if self._are_alike(was, now):
            return []
        if not _is_placeholder(was):
            return [Part(slot.kind, now[0].start, now[-1].end)]
        # A filling might run on into data, such as another field.
        inside = (token for _, token, depth in with_depth(now) if not depth and token is not now[0])
        may_run_on = any(token.text in (",", ";") or token.indent is not None for token in inside)
        return [Part("unit", now[0].start, now[-1].end)] if may_run_on and slot.kind == "term" else []

    def _is_worth_asking(self, there: int, slot: _Slot) -> bool:
        """A number is no proof, and the body as a whole has been asked about."""
        new = self._new.tokens
        is_number = slot.new_end == there + 1 and new[there].kind == "number"
        return not is_number and (there - 1, slot.new_end) != (self._new.body, len(new))

    def _are_alike(self, was: Sequence[Token], now: Sequence[Token]) -> bool:
        is_captured = any(part in self._new_names for token in now for part in components(token.text))
        return not is_captured and self._spelling(was) == self._spelling(now)

    def _spelling(self, tokens: Sequence[Token]) -> list[str]:
        if not self._is_laid_out:
            return words(tokens)
        return [" " * (token.indent or 0) * (token.text not in CLOSING) + token.text for token in tokens]

    def _slots(self, here: int, there: int, block: _Slot | None) -> Iterator[_Slot]:
        """What may begin at this place, the longest first."""
        old, new = self._old.tokens, self._new.tokens
        if there == self._new.body:
            yield _Slot("body", _end_of_body(self._old), _end_of_body(self._new))
            return
        if block and (column := _column_of_tactics(new, there)) is not None:
            old_end = end_of_tactics(old, here, column, block.old_end)
            if (new_end := end_of_tactics(new, there, column, block.new_end)) > there:
                yield _Slot("tactics", old_end, new_end)
        if here == len(old) or not (_may_be_a_term(old, here) and _may_be_a_term(new, there)):
            return
        terms = self._terms(here, there)
        yield terms
        if old[here].text == "sorry" and _AFTER_A_TERM.intersection(words(old[here + 1 : here + 2])):
            yield _Slot("term", here + 1, self._end_of_filling(here, there))
        arguments = _Slot("term", end_of_argument(old, here), end_of_argument(new, there))
        if not _KEYWORDS.intersection([old[here].text, new[there].text]):
            yield arguments

    def _terms(self, here: int, there: int) -> _Slot:
        return _Slot("term", end_of_term(self._old, here), end_of_term(self._new, there))

    def _end_of_filling(self, here: int, there: int) -> int:
        """Where the term ends that stands for a `sorry` with more after it, as in `(sorry : Nat)`."""
        new, limit = self._new.tokens, end_of_term(self._new, there)
        following = words(self._old.tokens[here + 1 : here + 3])
        sought = list(takewhile(lambda word: word not in ("by", "sorry"), following))
        outermost = (index for index, _, depth in with_depth(new[:limit], there) if not depth)
        ends = (index for index in outermost if words(new[index : index + len(sought)]) == sought)
        return next((end for end in ends if end > there and new[end].text not in CLOSING), limit)


def _next_word(tokens: Sequence[Token], index: int) -> int:
    """Skips doc comments and termination clauses, which are free to change."""
    while index < len(tokens):
        if tokens[index].kind == "doc":
            index += 1
        elif tokens[index].text in TERMINATION:
            index = end_of_clause(tokens, index)
        else:
            break
    return index


def _end_of_body(command: Command) -> int:
    indices = range(command.body, len(command.tokens))
    return next((index for index in indices if command.tokens[index].text == "deriving"), indices.stop)


def _is_placeholder(tokens: Sequence[Token]) -> bool:
    said = set(words(tokens)) - _AROUND_A_PLACEHOLDER
    return bool(said) and said <= PLACEHOLDERS


def _may_be_a_term(tokens: Sequence[Token], index: int) -> bool:
    """A named argument is none: another name would set other data."""
    token = tokens[index]
    is_operator = token.kind == "symbol" and token.text not in ("(", "⟨", "‹", "{", "[")
    is_assigned = words(tokens[index + 1 : index + 2]) == [":="]
    if token.text in CLOSING or is_assigned or opens_option(tokens, index):
        return False
    return begins_a_term(tokens, index) or not is_operator


def _column_of_tactics(tokens: Sequence[Token], index: int) -> int | None:
    """The column of the tactics that go on from here, if any might."""
    if tokens[index].indent is not None or tokens[index - 1].text in ("·", "=>"):
        return column_of(tokens, index)
    return indent_of_line(tokens, index) if tokens[index - 1].text == ";" else None
