"""Events that every kind of run has: its start and end, and its model calls."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, json
from msgspec.structs import asdict, replace

from refold.events.base import Event, Record, TextId
from refold.events.errors import RefoldError

# "repair" is an experiment over tasks; "files" is the repair of a user's own files.
RunKind = Literal["repair", "fork", "import", "judge", "files", "upgrade", "check", "serve"]
WITH_CONTROLLERS = ("repair", "fork", "import", "files", "upgrade")  # the kinds whose settings name some
StopReason = Literal["end", "length", "refused"]
Positive = Annotated[int, Meta(ge=1)]

USUAL_REPLY_TOKENS = 8192
NOTABLE_SHARE_CUT = 0.05  # of replies, from which a user is told to raise their limit
# What `extra` may not set, since caps and the reading of a reply depend on it.
_OWN_KEYS = ("model", "modelId", "messages", "prompt", "input", "stream", "n")
_LIMIT_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens")


class Sampling(Record, frozen=True, forbid_unknown_fields=True):
    """Decoding parameters. Those left unset are not sent: several models reject them."""

    max_tokens: Annotated[int, Meta(ge=1, lt=2**31)] | None = None  # None: chosen for each model
    temperature: Annotated[float, Meta(ge=0)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    reasoning_effort: Annotated[str, Meta(min_length=1)] | None = None  # in the provider's own words
    thinking_tokens: Annotated[int, Meta(ge=0, lt=2**30)] | None = None
    extra: dict[str, Any] = {}  # goes into the request's body as it is

    def __post_init__(self) -> None:
        if self.max_tokens and self.thinking_tokens and self.thinking_tokens >= self.max_tokens:
            raise RefoldError(
                f"thinking_tokens is {self.thinking_tokens}, which leaves no room to answer in a reply of "
                f"{self.max_tokens} tokens. Raise --output-tokens, or leave it out."
            )
        for key in self.extra:
            if key in _OWN_KEYS or key in _LIMIT_KEYS:
                advice = "Use max_tokens or --output-tokens." if key in _LIMIT_KEYS else "refold sets it."
                raise RefoldError(f"`extra` may not set {key!r}. {advice}")

    @property
    def reply_tokens(self) -> int:
        """The reply's limit. A request that reaches a model always has one."""
        return self.max_tokens or USUAL_REPLY_TOKENS

    @property
    def reasons(self) -> bool:
        return bool(self.thinking_tokens) or self.reasoning_effort not in (None, "none")

    @property
    def identity(self) -> str:
        """Equal for equal parameters. Recorded requests are known by it, so its form never changes."""
        first = f"Sampling(max_tokens={self.max_tokens}, temperature={self.temperature}, top_p={self.top_p})"
        later = (self.reasoning_effort, self.thinking_tokens, self.extra)
        return first if later == (None, None, {}) else first + json.encode(later, order="sorted").decode()

    def updated(self, given: "Sampling | None") -> "Sampling":
        """With each parameter that is given in place of its own."""
        if given is None:
            return self
        stated = {name: value for name, value in asdict(given).items() if value is not None}
        stated["extra"] = self.extra | given.extra
        return Sampling(**asdict(self) | stated)


class Template(Record, frozen=True, forbid_unknown_fields=True):
    """A prompt of the user's own, in Jinja."""

    prompt: str
    system: str = ""
    api: Literal["chat", "completion"] = "chat"
    sampling: Sampling = Sampling()  # for whatever the run and the model's options leave unset


class Price(Record, frozen=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cache_read: Annotated[float, Meta(ge=0)] | None = None  # this and the next: by default, as `input`
    cache_write: Annotated[float, Meta(ge=0)] | None = None


class Caps(Record, frozen=True, forbid_unknown_fields=True):
    """The most that a run may pay for, over all its executions."""

    calls: Annotated[int, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0)] | None = None
    dollars: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        # The bounds above hold only in decoding, so a log could be given a cap that it cannot read back.
        for cap, most in asdict(self).items():
            if most is not None and not 0 <= most < math.inf:
                raise RefoldError(f"the cap on {cap} is {most}. It must be finite and at least 0.")

    def updated(self, given: "Caps") -> "Caps":
        """With each cap that is given in place of its own."""
        return replace(self, **{cap: most for cap, most in asdict(given).items() if most is not None})


class ModelOptions(Record, frozen=True, forbid_unknown_fields=True):
    """What a user may say about one model. Only the last two change what it is asked."""

    concurrency: Positive | None = None
    price: Price | None = None
    base_url: str | None = None
    timeout_seconds: Annotated[float, Meta(gt=0)] | None = None
    stream: bool = True
    cache: bool = True  # mark a prompt's stable part for the provider's cache
    sampling: Sampling | None = None  # over the run's
    template: Template | None = None  # in place of the run's


class Outcome(Record, frozen=True):
    """How one execution of a run ended."""

    run: str
    complete: bool
    reason: str = ""  # why it is not
    bad_setup: bool = False  # a model cannot be used until the user changes something


class RunStarted(Event, frozen=True):
    job: RunKind
    version: str
    settings: dict[str, Any] = {}  # the settings struct of this kind of run, as builtins
    name: str = ""
    fields: tuple[str, ...] = ()  # what rules may name, besides j
    toolchains: dict[str, str] = {}
    caps: Caps = Caps()
    model_options: dict[str, ModelOptions] = {}


class RunResumed(Event, frozen=True):
    version: str
    toolchains: dict[str, str]
    caps: Caps
    settings: dict[str, Any] | None = None  # this and the next: the run's from now on, if it was widened
    model_options: dict[str, ModelOptions] = {}

    def applied_to(self, started: RunStarted) -> RunStarted:
        """The run as if it had started this wide."""
        if self.settings is None:
            return started
        toolchains = self.toolchains | started.toolchains
        return replace(
            started, settings=self.settings, model_options=self.model_options, toolchains=toolchains
        )


class RunEnded(Event, frozen=True):
    """The end of one execution. A run that was killed has none."""

    complete: bool
    reason: str = ""


class CallSent(Event, frozen=True):
    """One attempt on a hosted route, durable before it is sent, so that a crash cannot hide its cost."""

    request: str
    model: str
    system: TextId
    prompt: TextId
    attempt: int
    reserved_tokens: int  # this and the next: the most it can cost
    reserved_dollars: float


class CallFailed(Event, frozen=True):
    """One attempt that brought no reply. It is never a failed proof."""

    request: str
    model: str
    prompt: TextId
    attempt: int
    error: str
    seconds: float
    will_retry: bool
    presumed_tokens: int = 0  # this and the next: the most it cost, if the provider may have billed it
    presumed_dollars: float = 0.0


class ModelReplied(Event, frozen=True):
    """One paid reply, recorded under the episode or problem that asked first."""

    request: str
    model: str
    system: TextId
    prompt: TextId
    reply: TextId
    stop: StopReason
    input_tokens: int
    output_tokens: int
    dollars: float | None  # None: the model has no known price
    seconds: float
    attempt: int
    reasoning: TextId | None = None
    provider_stop: str = ""
    presumed_tokens: int = 0  # this and the next: the most it cost, if the server reported no usage
    presumed_dollars: float = 0.0
    cache_read_tokens: int = 0  # this and the next are parts of `input_tokens`
    cache_write_tokens: int = 0
    max_tokens: int | None = None  # the reply's limit, as it was sent
