"""What every hosted route does around its own wire format."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from refold.events.runs import ModelOptions, Sampling, StopReason
from refold.runtime.models.base import Reply, Request, TransientError, UnknownEnding
from refold.runtime.models.providers.rejections import Rejection
from refold.runtime.models.providers.wire import Advice, reply_lost

Feature = Literal["stream_options", "stream", "cache", "max_tokens", "first_prefix"]
"""Something that refold chose to send, and can do without."""

# The words with which a server turns each one down, the most particular first.
_DECLINED: dict[Feature, str] = {
    "first_prefix": r"supported on this route|does not support the '/",
    "max_tokens": r"support.*max_completion_tokens|max_completion_tokens.*support",
    "stream_options": r"stream_options|include_usage",
    "stream": r"(?<![a-z])stream(?:ing|ed)?\b|WithResponseStream|UnknownOperation",
    "cache": r"cach(?:e|ing)",
}

_STOPS: dict[str, StopReason] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed"), "end"),
    **dict.fromkeys(("tool_calls", "tool_use", "function_call"), "end"),
    **dict.fromkeys(("length", "model_length", "max_tokens", "max_output_tokens", "repetition"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "content_filtered", "guardrail_intervened", "refusal"), "refused"),
    **dict.fromkeys(("safety", "recitation", "sensitive"), "refused"),
}
_FAULTS = ("abort", "aborted", "error", "failed", "cancelled", "insufficient_system_resource")


class Route:
    """A model on a hosted route. A feature that the server turns down is left out from then on."""

    def __init__(self, name: str, model_id: str, advice: Advice, features: set[Feature]) -> None:
        self.name = name
        self.id = model_id
        self.advice = advice
        self._features = frozenset(features)

    async def complete(self, request: Request) -> Reply:
        features = self._features
        try:
            return await self.send(request, features)
        except Rejection as rejection:
            if declined := _declined(rejection, features):
                self._features -= {declined}
                raise TransientError(f"asking again in another form, after: {rejection.message}") from None
            return rejection.as_reply(request, self.advice)

    async def send(self, request: Request, features: frozenset[Feature]) -> Reply:
        """One HTTP request. An error that the server states is raised as a Rejection."""
        raise NotImplementedError


def _declined(rejection: Rejection, features: frozenset[Feature]) -> Feature | None:
    if rejection.status not in (400, 403, 404, 422):
        return None
    named = (name for name, words in _DECLINED.items() if re.search(words, rejection.message, re.IGNORECASE))
    return next((name for name in named if name in features), None)


def features_of(options: ModelOptions, *, marks_cache: bool) -> set[Feature]:
    wanted: dict[Feature, bool] = {"stream": options.stream, "cache": options.cache and marks_cache}
    return {feature for feature, on in wanted.items() if on}


def stop_reason(said: str | None) -> StopReason:
    """Only an ending that is known to be the model's own makes a reply. Any other is the provider's fault."""
    if not said:
        raise reply_lost("the stream ended without a finish reason")
    if said.lower() in _STOPS:
        return _STOPS[said.lower()]
    kind = TransientError if said.lower() in _FAULTS else UnknownEnding
    raise kind(f"the provider ended the reply with {said!r}", maybe_billed=True)


def given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """`extra` over `body`. A table that both have keeps the keys that only `body` gives it."""
    whole = dict(body)
    for key, value in extra.items():
        both = isinstance(value, Mapping) and isinstance(body.get(key), Mapping)
        whole[key] = merged(body[key], value) if both else value
    return whole


def text_parts(request: Request, mark: Mapping[str, object] | None, kind: str = "text") -> object:
    """The prompt as a message's content, with `mark` on the part that later calls repeat."""
    if not (mark and request.stable):
        return request.prompt
    repeated, rest = request.prompt[: request.stable], request.prompt[request.stable :]
    return [
        {"type": kind, "text": repeated, **mark},
        *([{"type": kind, "text": rest}] if rest.strip() else []),
    ]


CLAUDE_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


def claude_reasoning(sampling: Sampling) -> dict[str, Any]:
    """Older Claude models take a budget, and newer ones an effort with adaptive thinking."""
    effort, budget = sampling.reasoning_effort, sampling.thinking_tokens
    if effort == "none" or budget == 0:
        return {"thinking": {"type": "disabled"}}
    thinking = {"type": "enabled", "budget_tokens": budget} if budget else effort and {"type": "adaptive"}
    return given(thinking=thinking, output_config=effort and {"effort": effort})
