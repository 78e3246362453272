"""`anthropic/ID`: Anthropic's Messages API, through its own SDK."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anthropic
import msgspec

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.runs import ModelOptions
from refold.runtime.models.base import Model, Reply, Request
from refold.runtime.models.providers.endpoint import Endpoint, open_endpoint
from refold.runtime.models.providers.route import (
    CLAUDE_CACHE_MARK,
    Feature,
    Route,
    claude_reasoning,
    features_of,
    given,
    merged,
    stop_reason,
    text_parts,
)
from refold.runtime.models.providers.wire import Advice, address, key_from

ANTHROPIC_URL = "https://api.anthropic.com"
ADVICE = Advice(credentials="ANTHROPIC_API_KEY", address="ANTHROPIC_BASE_URL")


class _Block(Record, frozen=True):
    """A block of content, or a stream's addition to one or to the message."""

    text: str | None = None
    thinking: str | None = None
    stop_reason: str | None = None


class _Usage(Record, frozen=True):
    input_tokens: int | None = None  # without the next two
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None


class _Body(Record, frozen=True):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None


class _Event(Record, frozen=True):
    message: _Body | None = None
    content_block: _Block | None = None
    delta: _Block | None = None
    usage: _Usage | None = None


class _Message:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._stop: str | None = None
        self._usage: dict[str, int] = {}

    @property
    def has_ended(self) -> bool:
        return bool(self._stop)

    def add(self, document: dict[str, Any], *, whole: bool) -> None:
        event = msgspec.convert({"message": document} if whole else document, _Event, strict=False)
        message = event.message or _Body([])
        self._blocks += [*message.content, *filter(None, (event.content_block, event.delta))]
        self._stop = message.stop_reason or (event.delta and event.delta.stop_reason) or self._stop
        if usage := message.usage or event.usage:  # each count is the total so far
            self._usage |= given(**msgspec.structs.asdict(usage))

    def reply(self) -> Reply:
        usage = _Usage(**self._usage)
        read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        return Reply(
            text="".join(block.text or "" for block in self._blocks),
            stop=stop_reason(self._stop),
            input_tokens=(usage.input_tokens or 0) + read + written,
            output_tokens=usage.output_tokens or 0,
            reasoning="".join(block.thinking or "" for block in self._blocks),
            provider_stop=self._stop or "",
            cache_read_tokens=read,
            cache_write_tokens=written,
        )


class Messages(Route):
    def __init__(self, name: str, model_id: str, options: ModelOptions, endpoint: Endpoint) -> None:
        super().__init__(name, model_id, ADVICE, features_of(options, marks_cache=True))
        self._endpoint = endpoint

    async def send(self, request: Request, features: frozenset[Feature]) -> Reply:
        sampling = request.sampling
        content = text_parts(request, CLAUDE_CACHE_MARK if "cache" in features else None)
        body = given(
            model=self.id,
            system=request.system or None,
            messages=[{"role": "user", "content": content}],
            max_tokens=sampling.max_tokens,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            **claude_reasoning(sampling),
            stream="stream" in features or None,
        )
        return await self._endpoint.post("/v1/messages", merged(body, sampling.extra), _Message())


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    url = address(name, options.base_url, "ANTHROPIC_BASE_URL")
    key, token = key_from("ANTHROPIC_API_KEY"), key_from("ANTHROPIC_AUTH_TOKEN")
    if not (url or key or token):
        raise RefoldError(
            f"{name}: set ANTHROPIC_API_KEY, or set ANTHROPIC_BASE_URL to a server of your own."
        )
    login = {"auth_token": token} if token and not key else {"api_key": key or "none"}
    base_url = (url or ANTHROPIC_URL).removesuffix("/v1")
    async with open_endpoint(
        anthropic, anthropic.AsyncAnthropic, ADVICE, base_url=base_url, **login
    ) as endpoint:
        yield Messages(name, model_id, options, endpoint)
