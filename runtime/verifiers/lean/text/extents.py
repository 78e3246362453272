"""Where the terms and arguments of a body end, as far as brackets and layout can tell."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from refold.runtime.verifiers.lean.text.boundaries import LOCAL_DEFINITIONS
from refold.runtime.verifiers.lean.text.outline import CLAUSES, Command
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, Token, with_depth, words

_BINDERS = frozenset(["∀", "∃", "Σ", "∑", "∏", "exists", "use"])
_BEFORE_A_TERM = OPENING | {":=", ",", ";", "=>", "↦", "|", "$", "then", "else", "from"}
_LONGEST_LINE = 200  # tokens; a longer one is not laid out by hand


def begins_a_term(tokens: Sequence[Token], index: int) -> bool:
    """Whether a term begins here that is more than one argument."""
    is_piped = words(tokens[index : index + 2]) == ["<", "|"]
    return is_piped or tokens[index].text in ("by", "fun") or tokens[index - 1].text in _BEFORE_A_TERM


def end_of_term(command: Command, first: int) -> int:
    """The index after the term or tactic block that begins at `first`."""
    tokens = command.tokens
    if not begins_a_term(tokens, first):
        return end_of_argument(tokens, first)
    column, in_brackets = _least_column(command, first), _is_in_brackets(command, first)
    binders, conditions, owns_semicolons = 0, 0, False
    for index, token, depth in with_depth(tokens, first):
        is_outdented = token.indent is not None and token.indent < column
        is_separator = (
            (token.text == "," and in_brackets and not binders)
            or (token.text == ";" and not owns_semicolons)
            or (token.text == "else" and not conditions)
        )
        ends = depth < 0 or (depth == 0 and (is_outdented or is_separator or token.text in CLAUSES))
        if ends and index > first:
            return index
        if depth == 0:
            binders += (token.text in _BINDERS) - (token.text == ",")
            conditions += (token.text in ("if", "bif")) - (token.text == "else")
            owns_semicolons |= token.text == "by" or token.text in LOCAL_DEFINITIONS
    return len(tokens)


def term_around(command: Command, offset: int) -> Sequence[Token]:
    """The smallest whole term of a body that holds an offset: a field's value, say. Empty if none does."""
    if offset >= command.end:
        return ()
    tokens = command.tokens
    at = bisect_right(tokens, offset, key=lambda token: token.start) - 1
    for first in range(at, max(command.body, at - _LONGEST_LINE), -1):
        if begins_a_term(tokens, first) and (end := end_of_term(command, first)) > at:
            return tokens[first:end]
    return ()


def argument_at(command: Command, offset: int) -> Sequence[Token]:
    """The argument that begins at an offset, as `h` does in `xs.head h`. Empty if none does."""
    tokens = command.tokens
    at = bisect_right(tokens, offset, key=lambda token: token.start) - 1
    if at <= command.body or tokens[at].start != offset or begins_a_term(tokens, at):
        return ()
    before = tokens[at - 1]
    is_applied = before.end < offset and (before.kind != "symbol" or before.text in CLOSING)
    return tokens[at : end_of_argument(tokens, at)] if is_applied else ()


def end_of_argument(tokens: Sequence[Token], first: int) -> int:
    for index, token, depth in with_depth(tokens, first):
        is_glued = token.start == tokens[index - 1].end and (token.text == "." or token.kind != "symbol")
        if index > first and (depth < 0 or not (depth or is_glued or token.text in CLOSING)):
            return index
    return len(tokens)


def column_of(tokens: Sequence[Token], index: int) -> int:
    line = _start_of_line(tokens, index)
    return (line.indent or 0) + tokens[index].start - line.start


def indent_of_line(tokens: Sequence[Token], index: int) -> int:
    return _start_of_line(tokens, index).indent or 0


def _least_column(command: Command, first: int) -> int:
    """A line that begins left of this column is no more of the term."""
    tokens = command.tokens
    if tokens[first].text != "by":
        is_arm = tokens[first - 1].text == "=>" and _start_of_line(tokens, first - 1).text == "|"
        return (indent_of_line(tokens, first - 1) if is_arm else _column_of_field(command, first)) + 1
    tactic = tokens[min(first + 1, len(tokens) - 1)]
    if tactic.indent is not None:
        return tactic.indent
    return max(indent_of_line(tokens, first), _column_of_field(command, first)) + 1


def _column_of_field(command: Command, index: int) -> int:
    """Where the field or local definition that holds a token begins; -1 if none does."""
    tokens, is_assigned = command.tokens, False
    for at in _earlier(command, index):
        token = tokens[at]
        is_assigned |= token.text == ":="
        begins = token.indent is not None or token.text in LOCAL_DEFINITIONS
        if is_assigned and (begins or tokens[at - 1].text in ("{", "where")):
            return column_of(tokens, at)
    return -1


def _is_in_brackets(command: Command, index: int) -> bool:
    """Far from the start of a body, it is taken to be."""
    before = min(_earlier(command, index), default=index) - 1
    return before > command.body


def _earlier(command: Command, index: int) -> Iterator[int]:
    """The indices before this one that lie directly in the same bracket or body, the nearest first."""
    depth = 0
    for at in range(index - 1, max(command.body, index - _LONGEST_LINE), -1):
        depth -= command.tokens[at].text in OPENING
        if depth < 0:
            return
        if depth == 0:
            yield at
        depth += command.tokens[at].text in CLOSING


def _start_of_line(tokens: Sequence[Token], index: int) -> Token:
    earlier = reversed(tokens[max(index - _LONGEST_LINE, 0) : index + 1])
    return next((token for token in earlier if token.indent is not None), tokens[index])
