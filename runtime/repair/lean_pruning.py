"""From a Lean proof that a search found to the one that a person would have written."""

import re
from collections.abc import Iterator, Sequence

from refold.events.checks import Task
from refold.runtime.models.tactics.lean.blocks import (
    CHOICES,
    WRAPPERS,
    Block,
    Step,
    column,
    lifted,
    listed_items,
    placed,
    read_blocks,
    steps_of,
)
from refold.runtime.models.tactics.lean.portfolios import choice
from refold.runtime.repair.pruning import Change, Checking, Version, changed, simplify
from refold.runtime.verifiers.lean.outline import Command, differing, outline
from refold.runtime.verifiers.lean.tokens import Lines, tokenize, words

CHECKS = 120
LINE_WIDTH = 100
_MARK = "refold took"
_SUGGESTION = re.compile(r"Try th(?:is|ese):\s*(?:\[apply\] )?")
_STEP_LIMIT = re.compile(r" \(maxSteps := \d+\)")


async def prune_lean(task: Task, version: Version, check: Checking) -> Version:
    version = await _without_dead_alternatives(task, version, check)
    return await simplify(task, version, lambda task, version: _Repair(task, version).ways(), check, CHECKS)


async def _without_dead_alternatives(task: Task, version: Version, check: Checking) -> Version:
    """Have each alternative announce itself. Lean forgets what failed ones said, so one check is enough."""
    repair = _Repair(task, version)
    if not repair.choices:
        return version
    marked = await check(changed(version.text, list(repair.marks())))
    said = (each.message.partition(_MARK)[2] for each in marked.diagnostics)
    taken = {int(offset) for offset in said if offset.strip().isdecimal()}
    text = changed(version.text, [repair.put(step, repair.live(step, taken)) for step in repair.choices])
    if text != version.text and (result := await check(text)).verdict == "solved":
        return Version(text, result)
    return version


class _Repair:
    """The declarations that a version changed or added. Steps that the task already had are left alone."""

    def __init__(self, task: Task, version: Version) -> None:
        self._old, self._text, self._check = task.text, version.text, version.check
        stretch, commands = differing(task.text, version.text)
        originals = [each for index in stretch if (each := outline(task.text)[index]).name]
        unchanged = {task.text[each.start : each.end] for each in originals}
        self._names = {each.name for each in originals}
        self._commands = [each for each in commands if self._source(each) not in unchanged and each.name]
        mended = [each for each in originals if each.name in task.required]
        self._old_steps = {_said(task.text, step) for step in steps_of(_blocks(task.text, mended))}
        self._old_words = {word for each in mended for word in words(each.tokens[each.body :])}
        self._blocks = _blocks(version.text, self._commands)
        steps = (step for step in steps_of(self._blocks) if _said(version.text, step) not in self._old_steps)
        self._steps = sorted(steps, key=lambda step: step.start)
        self.choices = [step for step in self._steps if step.head in CHOICES and len(_alternatives(step)) > 1]

    def marks(self) -> Iterator[Change]:
        for alternative in (each for step in self.choices for each in _alternatives(step)):
            gap = "; " if alternative.opener.indent is None else "\n" + " " * alternative.margin
            yield Change(alternative.start, alternative.start, f'trace "{_MARK} {alternative.start}"{gap}')

    def live(self, step: Step, taken: set[int]) -> str:
        """A `first` with only the alternatives that some goal took."""
        kept = [each for each in _alternatives(step) if each.start in taken] or _alternatives(step)[:1]
        return choice([self._live_block(each, taken) for each in kept])

    def _live_block(self, block: Block, taken: set[int]) -> str:
        line = self._text.rfind("\n", 0, block.start) + 1
        inner = [step for step in self.choices if block.start <= step.start < block.end]
        changes = [self.put(step, self.live(step, taken)) for step in inner]
        moved = [Change(each.start - line, each.end - line, each.text) for each in changes]
        text = changed(self._text[line : block.end], moved)
        return lifted(text, block.start - line, len(text))

    def put(self, place: Step | Block, fragment: str) -> Change:
        written = placed(fragment, column(self._text, place.start))
        return Change(place.start, place.end, self._with_line_endings(written))

    def ways(self) -> Iterator[list[Change]]:
        yield list(self._suggestions())
        yield from ([each] for each in self._suggestions())
        yield [*self._scaffolding()]
        yield from ([self._drop_command(each)] for each in self._commands if each.name not in self._names)
        for simpler in (self._alternatives, self._unwrapped, self._dropped, self._shortened, self._as_term):
            for step in self._steps:
                yield from ([change] for change in simpler(step))
        for block in self._blocks:
            yield from ([change] for change in self._laid_out(block))

    def _suggestions(self) -> Iterator[Change]:
        """What `exact?` and its kin found, in their place."""
        lines = Lines(self._text)
        found: dict[int, dict[str, None]] = {}
        for each in self._check.diagnostics:
            if suggestion := _SUGGESTION.match(each.message):
                code = lifted(each.message, suggestion.end(), len(each.message), margin=2)
                first = re.split(r"\n\s*(?:\[apply\]|-- Remaining)", code)[0].rstrip()
                found.setdefault(lines.offset(each.line, each.column), {})[first] = None
        for step in steps_of(self._blocks):
            if step.start in found and step.head.endswith("?"):
                yield self.put(step, choice(list(found[step.start])))

    def _scaffolding(self) -> Iterator[Change]:
        """What only a portfolio needs."""
        for step in self._steps:
            if step.head == "done" and step.index:
                yield self._drop(step)
            for limit in _STEP_LIMIT.finditer(self._text, step.start, step.end):
                yield Change(*limit.span())

    def _alternatives(self, step: Step) -> Iterator[Change]:
        if step.head in CHOICES:
            kept = [self._lifted(each) for each in _alternatives(step)]
            yield from (self.put(step, each) for each in kept)
            if len(kept) > 2:
                yield from (self.put(step, choice(kept[:at] + kept[at + 1 :])) for at in range(len(kept)))

    def _unwrapped(self, step: Step) -> Iterator[Change]:
        """Without its parentheses or `try`, or without either side of its `<;>`."""
        if not step.blocks or step.block.is_term:
            return
        inner, last = step.blocks[0], step.blocks[-1]
        if last.opener.text == "<;>":
            yield Change(len(self._text[: last.opener.start].rstrip()), step.end)
            yield self.put(step, self._lifted(last))
        is_a_case = step.head in "·." and (step.block.steps[step.index - 1].head in "·." and step.index)
        if step.head in WRAPPERS and inner.opener.start == step.start and not is_a_case:
            end = (
                self._text.index(")", inner.end) + 1
                if step.head == "(" and ")" in self._text[inner.end : step.end]
                else inner.end
            )
            yield Change(step.start, end, self.put(step, self._lifted(inner)).text)

    def _dropped(self, step: Step) -> Iterator[Change]:
        if len(step.block.steps) > 1 and not step.block.is_term:
            yield self._drop(step)

    def _shortened(self, step: Step) -> Iterator[Change]:
        """Without an option or one item of its list."""
        own = self._text[step.start : step.blocks[0].opener.start if step.blocks else step.end]
        for option in re.finditer(rf"{_STEP_LIMIT.pattern}| generalizing(?: \w\S*)+(?<! with)", own):
            yield Change(step.start + option.start(), step.start + option.end())
        for item in listed_items(own) if not step.block.is_term else ():
            if not self._old_words.issuperset(words(tokenize(own[item.start : item.end]))):
                yield Change(step.start + item.cut_start, step.start + item.cut_end)

    def _as_term(self, step: Step) -> Iterator[Change]:
        """`by exact t` as `t`, where the task had a term, and `(by t)` without its parentheses."""
        block = step.block
        if block.opener.text != "by" or step.index:
            return
        start, text = block.opener.start, self._text
        if len(block.steps) == 1 and step.head == "exact" and not self._had_by(block):
            yield Change(start, block.end, text[step.start + len("exact") : step.end].lstrip())
        if text[start - 1] == "(" and text.startswith(")", block.end) and "sorry" in self._old_words:
            yield Change(start - 1, block.end + 1, text[start : block.end])

    def _laid_out(self, block: Block) -> Iterator[Change]:
        """One short step on the line of its `by`, unless the task had it below; longer proofs below."""
        if block.opener.text != "by" or all(step not in self._steps for step in block.steps):
            return
        gap, proof = self._text[block.opener.end : block.start], self._lifted(block)
        line = self._line_up_to(block.opener.end)
        is_short = "\n" not in proof and len(line) + len(proof) < LINE_WIDTH
        was_below = re.search(re.escape(line) + r"[ \r]*\n", self._old) is not None
        if is_short and "\n" in gap and gap.isspace() and not was_below:
            yield Change(block.opener.end, block.start, " ")
        elif not is_short and gap == " " and not self._old.count(line + " " + proof.partition("\n")[0]):
            margin = len(line) - len(line.lstrip(" ·|")) + 2
            below = self._with_line_endings(placed("\n" + proof, margin))
            yield Change(block.opener.end, block.end, below)

    def _had_by(self, block: Block) -> bool:
        return self._line_up_to(block.opener.end) in self._old

    def _line_up_to(self, offset: int) -> str:
        return self._text[offset - column(self._text, offset) : offset]

    def _drop(self, step: Step) -> Change:
        steps = step.block.steps
        if step.index:
            gap = self._text[steps[step.index - 1].end : step.start]
            return Change(step.start - len(gap) + len(gap.rstrip("; \r\n")), step.end)
        gap = self._text[step.end : steps[1].start]
        return Change(step.start, steps[1].start - len(gap.lstrip("; \r\n")))

    def _drop_command(self, command: Command) -> Change:
        return Change(command.start, len(self._text) - len(self._text[command.end :].lstrip()))

    def _with_line_endings(self, fragment: str) -> str:
        return fragment.replace("\n", "\r\n") if "\r\n" in self._old else fragment

    def _lifted(self, block: Block) -> str:
        return lifted(self._text, block.start, block.end)

    def _source(self, command: Command) -> str:
        return self._text[command.start : command.end]


def _blocks(text: str, commands: Sequence[Command]) -> list[Block]:
    return [block for each in commands for block in read_blocks(text, each.tokens[each.body :])]


def _alternatives(step: Step) -> list[Block]:
    return [block for block in step.blocks if block.is_alternative]


def _said(text: str, step: Step) -> str:
    return " ".join(text[step.start : step.end].split())
