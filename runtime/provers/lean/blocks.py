"""A proof as nested blocks of steps, as far as tokens and layout can tell. Lean has the last word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from refold.runtime.verifiers.lean.text.outline import CLAUSES
from refold.runtime.verifiers.lean.text.tokens import CLOSING, Token, tokenize, with_depth

MAX_NESTING = 200  # deeper blocks are read as part of the step that holds them
CHOICES = frozenset(["first", "solve"])
WRAPPERS = frozenset(
    [
        "·",
        ".",
        "(",
        "{",
        "all_goals",
        "any_goals",
        "try",
        "repeat",
        "repeat'",
        "focus",
        "with_reducible",
        "with_reducible_and_instances",
    ]
)
_HAS_ARMS = frozenset(["case", "case'", "next", "induction", "cases", "match", "fun_induction", "fun_cases"])
_OWNS_BARS = CHOICES | _HAS_ARMS - {"case", "case'", "next"} | {"rcases", "obtain", "rintro"}
_OWNS_COMMAS = frozenset(["∀", "∃", "exists", "use", "cases", "rcases", "induction", "generalize"])
_OWNS_SEMICOLONS = frozenset(["conv", "conv_lhs", "conv_rhs"])
_NO_STEP = CLOSING | {"["}  # as in `<;> [a; b]`
_NEVER_BEGINS = frozenset(["|", "<;>", "_", "else"])


@dataclass(eq=False)
class Step:
    block: "Block"
    index: int
    head: str
    start: int
    end: int
    blocks: list["Block"] = field(default_factory=list)
    owns_commas: bool = False
    open_ifs: int = 0


@dataclass(eq=False)
class Block:
    """A tactic sequence. A proof term, or an arm of one, is a block of one step."""

    opener: Token
    parent: Step | None
    depth: int  # of brackets
    margin: int  # a line that begins left of this column ends the block
    is_term: bool = False
    steps: list[Step] = field(default_factory=list)

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def end(self) -> int:
        return self.steps[-1].end

    @property
    def is_alternative(self) -> bool:
        return self.opener.text == "|" and not self.is_term


def read_blocks(text: str, body: Sequence[Token]) -> list[Block]:
    """The blocks of a declaration's body, outermost first. The first token is its `:=`, `|` or `where`."""
    if len(body) < 2:
        return []
    body = [_as_operator(text, token) for token in body]
    blocks = [Block(body[0], None, 0, 0, is_term=True)]
    stack = blocks[:]
    opener: Token | None = None
    for index, token, depth in with_depth(body, 1):
        before = body[index - 1]
        if opener and token.text not in _NO_STEP and len(stack) < MAX_NESTING:
            blocks.append(_open(text, stack[-1], opener, token, depth))
            stack.append(blocks[-1])
        while len(stack) > 1 and stack[-1].steps and _ends(stack, token, depth):
            closed = stack.pop()
            stack[-1].steps[-1].end = closed.end
        block = stack[-1]
        if not block.steps or _begins_step(block, before, token, depth):
            block.steps.append(Step(block, len(block.steps), token.text, token.start, token.end))
        step = block.steps[-1]
        if depth == block.depth:
            step.owns_commas |= token.text in _OWNS_COMMAS
            step.open_ifs += (token.text == "if") - (token.text == "else")
        if token.text != ";":
            step.end = token.end
        opener = token if _opens(step, token, depth, body[0]) else None
    for block in stack[:-1]:
        block.steps[-1].end = stack[-1].end
    return blocks


def _as_operator(text: str, token: Token) -> Token:
    """The bar of `|>`, `<|` or `||` separates nothing."""
    if token.text == "|" and not {text[token.start - 1], text[token.end : token.end + 1]}.isdisjoint("<>|"):
        return Token("symbol", "|>", token.start, token.end, token.indent)
    return token


def _open(text: str, outer: Block, opener: Token, first: Token, depth: int) -> Block:
    is_term = outer.is_term and opener.text == "=>"
    margin = outer.margin + 1 if is_term or opener.text == "<;>" else column(text, first.start)
    block = Block(opener, outer.steps[-1], depth, margin, is_term)
    outer.steps[-1].blocks.append(block)
    return block


def _opens(step: Step, token: Token, depth: int, first: Token) -> bool:
    block = step.block
    if token.text in ("by", "decreasing_by"):
        return True
    if depth > block.depth:
        return False
    if block.is_term:
        return token.text == "=>" and block.parent is None and first.text == "|"
    if token.start == step.start:
        return token.text in WRAPPERS
    if token.text == "|":
        return step.head in CHOICES
    if token.text in ("then", "else"):
        return step.head == "if"
    return token.text == "<;>" or (token.text == "=>" and step.head in _HAS_ARMS)


def _ends(stack: Sequence[Block], token: Token, depth: int) -> bool:
    block = stack[-1]
    if depth != block.depth or token.text in CLOSING:
        return depth < block.depth
    if token.text in CLAUSES:
        return True
    if block.is_term:
        return token.text == "|" and token.indent is not None
    if token.indent is not None and token.indent < block.margin:
        return True
    if token.text == "|" and token.indent is None and block.steps[-1].head not in _OWNS_BARS:
        return any(each.is_alternative and each.depth == depth for each in stack)
    if token.text == "else":
        return not block.steps[-1].open_ifs
    if token.text == ",":
        return depth > 0 and not block.steps[-1].owns_commas
    return token.text == ";" and block.opener.text == "<;>" and block.steps[-1].head not in _OWNS_SEMICOLONS


def _begins_step(block: Block, before: Token, token: Token, depth: int) -> bool:
    if block.opener.text == "<;>" or depth > block.depth or token.text in CLOSING:
        return False
    if block.is_term:
        return token.text in CLAUSES
    if token.indent == block.margin:
        return token.text not in _NEVER_BEGINS
    return before.text == ";" and block.steps[-1].head not in _OWNS_SEMICOLONS


def steps_of(blocks: Sequence[Block]) -> Iterator[Step]:
    return (step for block in blocks for step in block.steps)


def step_at(blocks: Sequence[Block], offset: int) -> Step | None:
    """The innermost step that holds an offset."""
    holders = (step for step in steps_of(blocks) if step.start <= offset < step.end)
    return max(holders, key=lambda step: step.start, default=None)


def column(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1


def lifted(text: str, start: int, end: int, margin: int | None = None) -> str:
    """A stretch of a proof moved to the first column. Lines that began left of it hang by two."""
    margin = column(text, start) if margin is None else margin

    def indent(line: re.Match[str]) -> str:
        width = len(line[1]) - margin
        return "\n" + " " * (width if width >= 0 else 2)

    return re.sub(r"\n( *)(?=\S)", indent, text[start:end].replace("\r\n", "\n"))


def placed(fragment: str, margin: int) -> str:
    """A lifted stretch as it is written when it begins in this column."""
    return re.sub(r"\n(?= *\S)", "\n" + " " * margin, fragment)


def after(prefix: str, fragment: str) -> str:
    return prefix + placed(fragment, len(prefix))


def under(head: str, fragment: str) -> str:
    return f"{head}\n{after('  ', fragment)}"


def sequence(*fragments: str) -> str:
    return "\n".join(filter(None, fragments))


@dataclass(frozen=True)
class Item:
    """One of a `[...]` list, and the stretch that goes with it when it is dropped."""

    start: int
    end: int
    cut_start: int
    cut_end: int


def listed_items(step: str) -> Iterator[Item]:
    """The items of the first list in a step, as in `simp [a, b]`."""
    edges = [token for _, token, depth in with_depth(list(tokenize(step))) if _is_edge(token, depth)]
    opened = next((at for at, edge in enumerate(edges) if edge.text == "["), len(edges))
    closed = next((at for at, edge in enumerate(edges) if edge.text == "]" and at > opened), 0)
    for left, right in pairwise(edges[opened : closed + 1]):
        start = right.start - len(step[left.end : right.start].lstrip())
        if left.text == ",":
            yield Item(start, right.start, left.start, right.start)
        elif right.text == ",":
            yield Item(start, right.start, start, len(step) - len(step[right.end :].lstrip()))
        else:
            yield Item(start, right.start, len(step[: left.start].rstrip()), right.end)


def _is_edge(token: Token, depth: int) -> bool:
    return (token.text, depth) in (("[", 0), ("]", 0), (",", 1))
