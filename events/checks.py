"""Tasks, and what a native verifier says about a candidate."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from refold.events.base import Record

Verdict = Literal["solved", "rejected", "failed", "timeout"]


class Task(Record, frozen=True):
    """A failing file. Everything but the proofs of `required` is protected."""

    id: str
    family: str
    language: str
    text: str
    required: tuple[str, ...] = ()  # empty: the declarations that fail
    project: str | None = None  # root of the Lake project whose toolchain and imports it uses
    path: str | None = None  # where the text came from; never needed to read the text again
    options: tuple[str, ...] = ()  # for the verifier's command line; only Dafny takes any

    def with_dafny_options(self, options: str | Sequence[str]) -> "Task":
        """With these options after its own. A task in another language stays as it is."""
        if self.language != "dafny":
            return self
        return replace(self, options=(*self.options, *([options] if isinstance(options, str) else options)))


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    """What one check may use."""

    seconds: Annotated[float, Meta(gt=0)] = 60.0
    megabytes: Annotated[int, Meta(ge=64)] = 4096


class Stage(IntEnum):
    """How far a check got."""

    UNCHECKED = 0  # refused before it ran, timed out or crashed
    SYNTAX = 1  # does not parse
    ERRORS = 2  # a step of the proof is wrong
    GOALS = 3  # every step is right, and goals or placeholders are left
    CONTEXT = 4  # the proofs hold, and break the rest of the file
    VERIFIED = 5


class Diagnostic(Record, frozen=True):
    severity: Literal["error", "warning", "info"]
    line: int  # from 1, in the candidate
    column: int  # from 0, in code points
    message: str
    end_line: int | None = None
    end_column: int | None = None
    goals: tuple[str, ...] = ()


class Check(Record, frozen=True):
    """A verdict with its evidence. It depends on the task and the candidate alone, time limits aside."""

    verdict: Verdict
    stage: Stage
    reasons: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    errors: int = 0  # in what the candidate may edit, and new ones elsewhere; meaningless when UNCHECKED
    placeholders: int = 0
    open_goals: int = 0
    effort: int = 0  # deterministic, never wall time; 1,000 is a costly check
    axioms: tuple[str, ...] = ()  # what a solved candidate rests on
    only_placeholders: bool = False  # rejected for its placeholders and nothing else
