"""In a required `def`, `abbrev` or `instance`, the proofs may change and the rest may not."""

from collections.abc import Iterator, Sequence

from refold.events.base import Record
from refold.runtime.verifiers.lean.boundaries import LOCAL_DEFINITIONS
from refold.runtime.verifiers.lean.outline import CLAUSES, Command
from refold.runtime.verifiers.lean.tokens import CLOSING, OPENING, Token, with_depth

_HOLE = ""
_BINDERS = frozenset(["∀", "∃", "Σ", "∑", "∏", "exists", "use"])
_BEFORE_A_TERM = OPENING | {":=", ",", ";", "=>", "↦", "|", "$", "then", "else", "from"}
_MORE_TACTICS = frozenset(["all_goals", "any_goals", "·", ".", "<;>"])
_LONGEST_LINE = 200  # tokens; a longer one is not laid out by hand


class _Piece(Record, frozen=True):
    """A word of a body, or a hole, with the indices of its tokens."""

    word: str
    first: int
    end: int


def holes(command: Command) -> list[Sequence[Token]]:
    """The `by` blocks and placeholders of a body: what a candidate may fill in another way."""
    return [command.tokens[piece.first : piece.end] for piece in _skeleton(command) if piece.word == _HOLE]


def keeps_definition(original: Command, candidate: Command) -> bool:
    """Whether the bodies agree outside the original's holes and termination clauses."""
    wanted, given = [piece.word for piece in _skeleton(original)], list(_skeleton(candidate))
    if wanted == [":=", _HOLE]:
        return True
    position = 0
    for index, word in enumerate(wanted):
        if position == len(given) or word not in (_HOLE, given[position].word):
            return False
        if word == _HOLE:
            position = _end_of_filling(candidate, given, position, wanted[index + 1 : index + 3])
        else:
            position += 1
    return position == len(given)


def _end_of_filling(command: Command, given: Sequence[_Piece], start: int, following: Sequence[str]) -> int:
    """A filling is one term. What comes after that, such as another field, would be data."""
    limit = _end_of_term(command, given[start].first)
    sought = [word for word in following if word != _HOLE]
    ends, depth, position = [], 0, start
    while position < len(given) and given[position].first < limit:
        word = given[position].word.strip()
        depth += (word in OPENING) - (word in CLOSING)
        position += 1
        if not depth and [piece.word for piece in given[position : position + len(sought)]] == sought:
            ends.append(position)
    return ends[0] if ends and ends[-1] != position else position


def _skeleton(command: Command) -> Iterator[_Piece]:
    """A body's words, with a hole for each proof. In a `do` block the indentation is part of a word."""
    tokens, index = command.tokens, command.body
    is_laid_out = any(token.text == "do" for token in tokens)
    while index < len(tokens):
        token, first = tokens[index], index
        if token.text == "by":
            index = _end_of_term(command, index)
            yield _Piece(_HOLE, first, index)
        elif token.text in CLAUSES - {"where"}:
            index = _end_of_clause(tokens, index)
        else:
            index += 1
            indent = " " * (token.indent or 0) if is_laid_out and token.text not in CLOSING else ""
            if token.kind != "doc":
                yield _Piece(_HOLE if token.text == "sorry" else indent + token.text, first, index)


def _end_of_term(command: Command, first: int) -> int:
    """The index after the term or tactic block that begins at `first`."""
    tokens = command.tokens
    if tokens[first].text not in ("by", "fun", "<") and tokens[first - 1].text not in _BEFORE_A_TERM:
        return _end_of_argument(tokens, first)
    column, in_brackets = _least_column(command, first), _is_in_brackets(command, first)
    binders, owns_semicolons = 0, False
    for index, token, depth in with_depth(tokens, first):
        is_outdented = token.indent is not None and token.indent < column
        is_separator = (token.text == "," and in_brackets and not binders) or (
            token.text == ";" and not owns_semicolons
        )
        ends = depth < 0 or (depth == 0 and (is_outdented or is_separator or token.text in CLAUSES))
        if ends and index > first:
            return index
        if depth == 0:
            binders += (token.text in _BINDERS) - (token.text == ",")
            owns_semicolons |= token.text == "by" or token.text in LOCAL_DEFINITIONS
    return len(tokens)


def _end_of_argument(tokens: Sequence[Token], first: int) -> int:
    for index, token, depth in with_depth(tokens, first):
        is_glued = token.start == tokens[index - 1].end and (token.text == "." or token.kind != "symbol")
        if index > first and (depth < 0 or not (depth or is_glued or token.text in CLOSING)):
            return index
    return len(tokens)


def _least_column(command: Command, first: int) -> int:
    """A line that begins left of this column is no more of the term."""
    tokens = command.tokens
    if tokens[first].text != "by":
        return _column_of_field(command, first) + 1
    tactic = tokens[min(first + 1, len(tokens) - 1)]
    if tactic.indent is not None:
        return tactic.indent
    return max(_indent_of_line(tokens, first), _column_of_field(command, first)) + 1


def _column_of_field(command: Command, index: int) -> int:
    """Where the field or local definition that holds a token begins; -1 if none does."""
    tokens, is_assigned = command.tokens, False
    for at in _earlier(command, index):
        token = tokens[at]
        is_assigned |= token.text == ":="
        begins = token.indent is not None or token.text in LOCAL_DEFINITIONS
        if is_assigned and (begins or tokens[at - 1].text in ("{", "where")):
            line = _start_of_line(tokens, at)
            return (line.indent or 0) + token.start - line.start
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


def _end_of_clause(tokens: Sequence[Token], keyword: int) -> int:
    column = _indent_of_line(tokens, keyword)
    for index, token, depth in with_depth(tokens, keyword + 1):
        is_outdented = column and token.indent is not None and token.indent <= column
        continues = token.text in _MORE_TACTICS or tokens[index - 1].text == "decreasing_by"
        ends_a_measure = token.text == ";" and tokens[keyword].text != "decreasing_by"
        ends = token.text not in CLOSING and ((is_outdented and not continues) or ends_a_measure)
        if depth < 0 or token.text in (*CLAUSES, "deriving") or (depth == 0 and ends):
            return index
    return len(tokens)


def _indent_of_line(tokens: Sequence[Token], index: int) -> int:
    return _start_of_line(tokens, index).indent or 0


def _start_of_line(tokens: Sequence[Token], index: int) -> Token:
    earlier = reversed(tokens[max(index - _LONGEST_LINE, 0) : index + 1])
    return next((token for token in earlier if token.indent is not None), tokens[index])
