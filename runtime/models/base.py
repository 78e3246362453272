"""The seam for models: a request goes in, and a reply or one of three errors comes out."""

from typing import Protocol

from refold.events.base import Record
from refold.events.checks import Check, Task
from refold.events.repair import Strategy
from refold.events.runs import Sampling, StopReason


class Attempt(Record, frozen=True):
    """A file with its check: the task's own, or a candidate."""

    id: str | None  # the candidate's digest; None for the task's file
    start: int
    end: int
    replacement: str  # of the task's text from `start` to `end`
    check: Check

    def text(self, task: Task) -> str:
        return task.text[: self.start] + self.replacement + task.text[self.end :]


class Brief(Record, frozen=True):
    """What a repair prompt is written from. It never holds a reference proof."""

    task: Task
    strategy: Strategy
    parent: Attempt  # when it is already solved, the call asks for another proof
    tried: tuple[Attempt, ...]  # this episode's candidates of earlier rounds, oldest first
    seed: int
    replicate: int
    j: int
    draw: bool = False  # one of several independent draws, which all have the same prompt
    facts: str = ""  # what the imports offer for the parent's goals and errors
    baseline: Check | None = None  # of the task's own file, which shows the goal that a proof starts from


class Request(Record, frozen=True):
    key: str  # equal keys are the same request, and get one reply
    system: str
    prompt: str
    sampling: Sampling
    brief: Brief | None = None  # the prompt's content as data, for models that are programs
    stable: int = 0  # how many of the prompt's first characters later calls repeat, for a provider to cache
    raw: bool = False  # text to continue as it stands, with no chat template around it


class Reply(Record, frozen=True):
    text: str
    stop: StopReason = "end"
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning: str = ""
    provider_stop: str = ""
    cache_read_tokens: int = 0  # this and the next are parts of `input_tokens` with prices of their own
    cache_write_tokens: int = 0


class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def complete(self, request: Request) -> Reply: ...


class TransientError(Exception):
    """Throttling, a 5xx, a time-out or a lost connection: the same request may yet succeed."""

    def __init__(
        self,
        message: str,
        *,
        throttled: bool = False,
        retry_after: float | None = None,
        maybe_billed: bool = False,  # the request arrived, and its reply was lost
    ) -> None:
        super().__init__(message)
        self.throttled = throttled
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed


class TimedOut(TransientError):
    """No reply came within the model's `timeout_seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no reply in {seconds:g} s (the model's timeout_seconds)", maybe_billed=True)


class UnknownEnding(TransientError):
    """The provider gave a finish reason that may or may not be a fault. Asking often would be costly."""


class ModelUnusable(Exception):
    """Bad credentials, an unknown model or a rejected parameter: no request to this model can succeed."""


class RequestRejected(ModelUnusable):
    """A rejection with no known cause. Once the model has answered others, it is this request's alone."""


class TooLarge(Exception):
    """The prompt and the reply's limit are more than the model takes."""

    def __init__(self, message: str = "", fitting_limit: int | None = None) -> None:
        super().__init__(message)
        self.fitting_limit = fitting_limit  # a reply limit that the server's words suggest


class ReplyLimitRejected(TooLarge, ModelUnusable):
    """No prompt can be answered with this reply limit."""


class PromptTooLong(TooLarge):
    """This request, and only this one, does not fit the model."""
