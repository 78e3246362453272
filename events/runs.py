"""Events that every kind of run has: its start and end, and its model calls."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import asdict, replace

from refold.events.base import Event, Record, TextId
from refold.events.errors import RefoldError

# "repair" is an experiment over tasks; "files" is the repair of a user's own files.
RunKind = Literal["repair", "fork", "import", "judge", "files", "upgrade", "check", "serve"]
StopReason = Literal["end", "length", "refused"]
Positive = Annotated[int, Meta(ge=1)]


class Sampling(Record, frozen=True, forbid_unknown_fields=True):
    """Decoding parameters. Those left unset are not sent: several models reject them."""

    max_tokens: Annotated[int, Meta(ge=1, lt=2**31)] = 8192
    temperature: Annotated[float, Meta(ge=0)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None


class Price(Record, frozen=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]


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
    """What a user may say about one model. None of it changes what the model is asked."""

    concurrency: Positive | None = None
    price: Price | None = None
    base_url: str | None = None
    timeout_seconds: Annotated[float, Meta(gt=0)] | None = None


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
