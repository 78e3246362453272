"""A candidate, lined up with its task."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from refold.runtime.verifiers.lean.screening import placeholders
from refold.runtime.verifiers.lean.text.outline import Command, outline
from refold.runtime.verifiers.lean.text.tokens import Token, components

Span = tuple[int, int]


@dataclass
class Edit:
    """Commands and offsets are the candidate's. The keys are indices in the task's outline."""

    source: str
    text: str
    violations: list[str] = field(default_factory=list)
    required: dict[int, Command] = field(default_factory=dict)
    lemmas: list[Command] = field(default_factory=list)
    # Protected declarations in another layout, or with a new name in them. Lean says if they mean the same.
    reflowed: dict[int, Command] = field(default_factory=dict)
    untrusted: list[Span] = field(default_factory=list)
    # Where a command must begin, if Lean reads the untrusted text as we do.
    anchors: list[int] = field(default_factory=list)
    plain_options: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # of each of the task's commands

    @cached_property
    def editable(self) -> list[Command]:
        return sorted([*self.required.values(), *self.lemmas], key=lambda command: command.start)

    @cached_property
    def placeholders(self) -> list[Token]:
        return [token for command in self.editable for token in placeholders(command.tokens)]

    @cached_property
    def new_names(self) -> set[str]:
        """Of the added lemmas, without their namespaces."""
        return {components(each.name)[-1] for each in self.lemmas if each.name and not each.anonymous}

    def origin(self, offset: int) -> int | None:
        """The index of the task's command that holds an offset; None in an added lemma."""
        index = bisect_right(self.starts, offset) - 1
        lemma = bisect_right(self.lemmas, offset, key=lambda command: command.start) - 1
        if lemma >= 0 and (index < 0 or self.starts[index] < self.lemmas[lemma].start):
            return None
        return max(index, 0) if self.starts else None


def unedited(source: str, required: Sequence[int]) -> Edit:
    """A task's own file, as the edit that changes nothing."""
    commands = outline(source)
    starts = [command.start for command in commands]
    return Edit(source, source, required={index: commands[index] for index in required}, starts=starts)
