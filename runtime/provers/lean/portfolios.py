"""A portfolio is one `first` whose alternatives must close the goal, but for the last, which need not.

One check so tries many moves, and its diagnostics say which of them are refuted.
"""

from collections.abc import Iterable, Sequence

from refold.runtime.provers.lean.blocks import Block, Step, after, lifted, read_blocks, sequence, under
from refold.runtime.verifiers.lean.text.tokens import tokenize


def portfolio(moves: Iterable[str], fallback: str) -> str:
    return choice([*(sequence(move, "done") for move in moves), fallback])


def choice(alternatives: Sequence[str]) -> str:
    if len(alternatives) == 1:
        return alternatives[0]
    return sequence("first", *(after("| ", alternative) for alternative in alternatives))


def reads_back(move: str) -> bool:
    """Whether we would find this move again in a portfolio. If not, we could not tell that it had failed."""
    text = under(":= by", portfolio([move], "fail"))
    blocks = read_blocks(text, list(tokenize(text)))
    return len(blocks) > 1 and moves_of(text, blocks[1].steps[0].blocks[:-1]) == [move]


def is_portfolio(step: Step) -> bool:
    closing = step.blocks[:-1]
    return step.head == "first" and bool(closing) and all(map(_must_close, closing))


def moves_of(text: str, alternatives: Iterable[Block]) -> list[str]:
    return [lifted(text, each.start, each.steps[-2].end) for each in alternatives if _must_close(each)]


def _must_close(alternative: Block) -> bool:
    return len(alternative.steps) > 1 and alternative.steps[-1].head == "done"
