"""From portfolios to the moves that Lean took.

Each alternative is made to say when it has succeeded, and the last when it is reached. One check tells all.
"""

from collections.abc import Collection, Iterable, Sequence

from refold.events.checks import Check
from refold.runtime.provers.lean.blocks import Block, Step, column, lifted, placed, steps_of
from refold.runtime.provers.lean.portfolios import choice, is_portfolio

_MARK = "refold took"

Change = tuple[int, int, str]


def changed(text: str, changes: Iterable[Change]) -> str:
    """Changes that begin inside an earlier one are passed over."""
    pieces, position = [], 0
    for start, end, replacement in sorted(changes):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    return "".join([*pieces, text[position:]])


def choices(blocks: Sequence[Block]) -> list[Step]:
    """The portfolios, and every `first` inside one, outermost first."""
    portfolios = [step for step in steps_of(blocks) if is_portfolio(step)]
    firsts = (step for step in steps_of(blocks) if step.head == "first" and _alternatives(step))
    inside = (step for step in firsts if any(each.start <= step.start < each.end for each in portfolios))
    return sorted(inside, key=lambda step: step.start)


def marked(text: str, steps: Sequence[Step]) -> str:
    def mark(alternative: Block, is_last: bool) -> Change:
        gap = "; " if alternative.opener.indent is None else "\n" + " " * alternative.margin
        trace = f'trace "{_MARK} {alternative.start}"'
        at = alternative.start if is_last else alternative.end
        return at, at, trace + gap if is_last else gap + trace

    listed = map(_alternatives, steps)
    return changed(text, (mark(each, each is all_of[-1]) for all_of in listed for each in all_of))


def settled(text: str, steps: Sequence[Step], check: Check) -> Iterable[Change]:
    """Keep the alternatives that the `check` of the marked text announces, or else the last."""
    said = (each.message.partition(_MARK)[2].strip() for each in check.diagnostics)
    return _only(text, steps, {int(offset) for offset in said if offset.isdecimal()})


def _only(text: str, steps: Sequence[Step], taken: Collection[int]) -> Iterable[Change]:
    def kept(block: Block, is_alone: bool) -> str:
        end = block.steps[-2].end if is_alone and _ends_in_done(block) else block.end
        inner = changed(
            text[:end], _only(text, [each for each in steps if block.start <= each.start < end], taken)
        )
        return lifted(inner, block.start, len(inner))

    position = 0
    for step in steps:
        if step.start >= position:
            alternatives = _alternatives(step)
            live = [each for each in alternatives if each.start in taken] or alternatives[-1:]
            position = alternatives[-1].end
            fragment = choice([kept(each, len(live) == 1) for each in live])
            opener = step.block.opener
            hangs = opener.text == "by" and step.block.margin > column(text, opener.start)
            if hangs and len(step.block.steps) == 1 and "\n" not in fragment:
                yield opener.end, position, f" {fragment}"
            else:
                yield step.start, position, placed(fragment, column(text, step.start))


def _alternatives(step: Step) -> list[Block]:
    return [block for block in step.blocks if block.is_alternative]


def _ends_in_done(block: Block) -> bool:
    return len(block.steps) > 1 and block.steps[-1].head == "done"
