"""In a required `def`, `abbrev` or `instance`, the proofs may change and the rest may not."""

from collections.abc import Sequence

from refold.runtime.verifiers.lean.outline import CLAUSES, Command
from refold.runtime.verifiers.lean.tokens import CLOSING, OPENING, Token, with_depth

_HOLE = ""
_BINDERS = frozenset(["∀", "∃", "Σ", "∑", "∏", "exists", "use"])


def keeps_definition(original: Command, candidate: Command) -> bool:
    """Whether the bodies agree outside the original's `by` blocks, placeholders and termination clauses."""
    wanted, given = _skeleton(original), _skeleton(candidate)
    if wanted == [":=", _HOLE]:
        return True
    position = 0
    for index, word in enumerate(wanted):
        if word == _HOLE:
            position = _end_of_filling(given, position, wanted[index + 1 : index + 3])
        elif given[position : position + 1] == [word]:
            position += 1
        else:
            return False
    return position == len(given)


def _end_of_filling(given: Sequence[str], start: int, following: Sequence[str]) -> int:
    sought = [word for word in following if word != _HOLE]
    depth = 0
    for position in range(start, len(given)):
        if (
            depth == 0
            and position > start
            and sought
            and list(given[position : position + len(sought)]) == sought
        ):
            return position
        depth += (given[position] in OPENING) - (given[position] in CLOSING)
        if depth < 0:
            return position
    return len(given)


def _skeleton(command: Command) -> list[str]:
    """A body's words, with a hole for each proof. In a `do` block the indentation is part of a word."""
    tokens, index = command.tokens, command.body
    is_laid_out = any(token.text == "do" for token in tokens)
    skeleton = []
    while index < len(tokens):
        token = tokens[index]
        if token.text == "by":
            skeleton.append(_HOLE)
            index = _end_of_block(tokens, index)
        elif token.text in CLAUSES - {"where"}:
            index = _end_of_clause(tokens, index)
        else:
            indent = " " * (token.indent or 0) if is_laid_out and token.text not in CLOSING else ""
            if token.kind != "doc":
                skeleton.append(_HOLE if token.text == "sorry" else indent + token.text)
            index += 1
    return skeleton


def _end_of_block(tokens: Sequence[Token], opener: int) -> int:
    """The index after the tactics that `by` opens."""
    first = tokens[min(opener + 1, len(tokens) - 1)]
    column = first.indent if first.indent is not None else _indent_of_line(tokens, opener) + 1
    binders = 0
    for index, token, depth in with_depth(tokens, opener + 1):
        is_outdented = token.indent is not None and token.indent < column
        if depth < 0 or (depth == 0 and (is_outdented or token.text in CLAUSES)):
            return index
        if depth == 0 and token.text == "," and not binders:
            return index
        binders += (depth == 0) * ((token.text in _BINDERS) - (token.text == ","))
    return len(tokens)


def _end_of_clause(tokens: Sequence[Token], keyword: int) -> int:
    column = _indent_of_line(tokens, keyword)
    for index, token, depth in with_depth(tokens, keyword + 1):
        is_outdented = token.indent is not None and token.indent <= column and token.kind == "name"
        continues = token.text in ("all_goals", "any_goals") or tokens[index - 1].text == "decreasing_by"
        if (
            depth < 0
            or token.text in (*CLAUSES, "deriving")
            or (depth == 0 and column and is_outdented and not continues)
        ):
            return index
    return len(tokens)


def _indent_of_line(tokens: Sequence[Token], index: int) -> int:
    # A line of more tokens than this is not laid out by hand.
    indents = (token.indent for token in reversed(tokens[max(index - 200, 0) : index + 1]))
    return next((indent for indent in indents if indent is not None), 0)
