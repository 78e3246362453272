"""A repaired Lean file beside its task: which steps are new, and how to change one and nothing else."""

from collections.abc import Sequence

from refold.events.checks import Task
from refold.runtime.provers.lean.blocks import (
    Block,
    Step,
    column,
    lifted,
    placed,
    read_blocks,
    steps_of,
)
from refold.runtime.repair.pruning import Change, Version
from refold.runtime.verifiers.lean.text.outline import Command, differing, outline
from refold.runtime.verifiers.lean.text.tokens import words

_SHORT_TAIL = 3  # commands
_SEPARATORS = "; \r\n"


class Layout:
    def __init__(self, task: Task, version: Version) -> None:
        old, text = task.text, version.text
        self.old, self.text, self.check = old, text, version.check
        stretch, commands = differing(old, text)
        originals = {each.name: each for each in outline(old)[stretch.start : stretch.stop] if each.name}
        unchanged = {old[each.start : each.end] for each in originals.values()}
        changed = [each for each in commands if each.name and text[each.start : each.end] not in unchanged]
        present = {old[each.start : each.end] for each in outline(old)[stretch.start : stretch.stop]}
        self.added = [
            each
            for each in commands
            if each.name not in originals and text[each.start : each.end] not in present
        ]
        self.mended = [(originals[each.name], each) for each in changed if each.name in originals]
        self.blocks = _blocks(text, changed)
        before = [original for original, _ in self.mended]
        self.old_words = {word for each in before for word in words(each.tokens[each.body :])}
        old_steps = {_said(old, step) for step in steps_of(_blocks(old, before))}
        new_steps = (step for step in steps_of(self.blocks) if _said(text, step) not in old_steps)
        self.new_steps = sorted(new_steps, key=lambda step: step.start)

    def lifted(self, block: Block) -> str:
        return lifted(self.text, block.start, block.end)

    def line_up_to(self, offset: int) -> str:
        return self.text[offset - column(self.text, offset) : offset]

    def written(self, fragment: str, margin: int) -> str:
        text = placed(fragment, margin)
        return text.replace("\n", "\r\n") if "\r\n" in self.old else text

    def put(self, step: Step, fragment: str, end: int | None = None) -> Change:
        return Change(step.start, end or step.end, self.written(fragment, column(self.text, step.start)))

    def remove(self, command: Command) -> Change:
        return Change(command.start, len(self.text) - len(self.text[command.end :].lstrip()))

    def drop(self, step: Step) -> Change:
        """For a step that is not alone in its block. Comments around it stay."""
        steps = step.block.steps
        if step.index:
            gap = self.text[steps[step.index - 1].end : step.start]
            return Change(step.start - len(gap) + len(gap.rstrip(_SEPARATORS)), step.end)
        gap = self.text[step.end : steps[1].start]
        return Change(step.start, steps[1].start - len(gap.lstrip(_SEPARATORS)))


def separable_tail(task: Task, kept: int = 0) -> str:
    """What follows the required declarations and `kept` more commands, if it is long and can be left off."""
    if task.language != "lean":
        return ""
    commands = outline(task.text)
    last = kept + max(index for index, each in enumerate(commands) if each.name in task.required)
    scopes = [each.kind for each in commands[: last + 1] if each.kind in ("mutual", "end")]
    if len(commands) - last <= _SHORT_TAIL or scopes[-1:] == ["mutual"]:
        return ""
    return task.text[commands[last + 1].start :]


def up_to_required(task: Task) -> str:
    """All that the required proofs can rest on. In Dafny, that is the whole file."""
    if task.language != "lean":
        return task.text
    return task.text[: max(each.end for each in outline(task.text) if each.name in task.required)]


def adds_commands(task: Task, text: str) -> bool:
    return len(outline(text)) > len(outline(task.text))


def alternatives(step: Step) -> list[Block]:
    return [block for block in step.blocks if block.is_alternative]


def _blocks(text: str, commands: Sequence[Command]) -> list[Block]:
    return [block for each in commands for block in read_blocks(text, each.tokens[each.body :])]


def _said(text: str, step: Step) -> str:
    return " ".join(text[step.start : step.end].split())
