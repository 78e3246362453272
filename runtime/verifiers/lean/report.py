"""What Lean is asked and what it answers, be it a worker or plain `lean`. See also Worker/Protocol.lean."""

from collections.abc import Collection
from dataclasses import dataclass
from string import ascii_letters
from typing import Literal, Protocol

from refold.events.base import Record
from refold.events.checks import Limits
from refold.runtime.verifiers.lean.edit import Edit
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.tokens import Place
from refold.runtime.verifiers.process import Excess

OUT_OF_TIME = "ran out of time"
ATTEMPTS = 3  # a process that dies may have been killed from outside


class Note(Record, frozen=True, rename="camel"):
    severity: Literal["error", "warning", "info"]
    line: int
    column: int
    message: str
    end_line: int | None = None
    end_column: int | None = None
    goals: tuple[str, ...] = ()


class Constant(Record, frozen=True):
    """`statement` and `value` are spelt in a way that only has to be the same for the same term."""

    name: str
    place: Place
    statement: str
    value: str = ""
    axioms: tuple[str, ...] = ()
    unfounded: tuple[str, ...] = ()  # what the statement mentions that rests on a `sorry`


class Report(Record, frozen=True, rename="camel"):
    notes: tuple[Note, ...] = ()
    holes: tuple[Note, ...] = ()  # the goals at placeholders
    unproved: tuple[Place, ...] = ()  # the declarations that hold a `sorry` themselves
    constants: tuple[Constant, ...] = ()  # of the editable and the reflowed declarations
    imported_axioms: tuple[str, ...] = ()
    effort: int = 0
    reached_end: bool = True  # a worker stops early once an editable command has failed
    # Any of these means that Lean did not get to the end.
    refusal: str = ""
    bad_imports: str = ""
    timed_out: bool = False
    crash: str = ""

    @property
    def is_complete(self) -> bool:
        return not (self.refusal or self.bad_imports or self.timed_out or self.crash)


CRASHED = Report(crash=f"Lean crashed on it {ATTEMPTS} times")


def exceeded(excess: Excess, limits: Limits) -> Report:
    if excess == "time":
        return Report(timed_out=True)
    return Report(crash=f"the check needs more than {limits.megabytes} MB of memory")


@dataclass(frozen=True)
class Question:
    setting: Setting
    edit: Edit
    limits: Limits
    tolerated: Collection[int] = ()  # the task's commands that fail in the task too
    whole: bool = True  # whether the rest of the file matters if an editable command fails

    @property
    def text(self) -> str:
        """The candidate, with a name for each required `example`, so that it leaves a constant to audit."""
        text = self.edit.text
        for index, command in self.edit.required.items():
            if command.kind == "example":
                keyword = command.tokens[command.keyword]
                text = f"{text[: keyword.start]}def {example_name(index)}{text[keyword.end :]}"
        return text


def example_name(index: int) -> str:
    """Three characters, so that `def NAME` is as wide as `example` and no column moves."""
    high, low = divmod(index, len(ascii_letters))
    return f"ℯ{ascii_letters[high % len(ascii_letters)]}{ascii_letters[low]}"


class Engine(Protocol):
    async def ask(self, question: Question) -> Report: ...
