"""A JSON endpoint, streamed or not, behind the OpenAI or the Anthropic SDK. The two are built alike."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from types import ModuleType
from typing import Any, Protocol

import anyio
import httpx2
import msgspec

from refold.events.base import Record
from refold.runtime.models.base import Reply, Request
from refold.runtime.models.providers.rejections import Rejection, message_in, rejection_in
from refold.runtime.models.providers.wire import (
    CONNECT_SECONDS,
    Advice,
    keep_alive,
    not_a_reply,
    reply_lost,
    unreachable,
)

CACHEABLE_CHARS = 3_000  # OpenAI caches no prefix of under 1,024 tokens
LARGEST_EVENT_BYTES = 2**25  # the last event of a Responses stream holds the whole reply
USAGE_SECONDS = 15.0  # after the last word, for the usage to come
CLOSING_SECONDS = 0.25  # after that, for the response to end, which lets its connection be used again

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class CacheUse(Record, frozen=True):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class Gathering(Protocol):
    """A reply being put together from the events of a stream, or from one whole document."""

    @property
    def has_ended(self) -> bool:
        """Whether the model's last word has come, so that a cut loses at most the usage."""

    def add(self, document: dict[str, Any], *, whole: bool) -> None: ...

    def reply(self) -> Reply: ...


class Endpoint:
    def __init__(self, sdk: ModuleType, client: Any, advice: Advice) -> None:
        self._sdk = sdk
        self._client = client
        self._advice = advice

    async def post(self, path: str, body: Mapping[str, object], gathering: Gathering) -> Reply:
        """The SDK's own types are passed by: they check nothing, and cost more than the rest of the call."""
        try:
            response = await self._client.post(path, body=body, cast_to=httpx2.Response, stream=True)
            async with aclosing(response):
                await self._read(response, gathering)
        except self._sdk.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after")
            raise Rejection(error.status_code, message_in(error.body), retry_after) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = error if isinstance(error, httpx2.RequestError) else error.__cause__ or error
            if isinstance(cause, _NEVER_SENT):
                raise unreachable(str(self._client.base_url), repr(cause), self._advice) from None
            if not gathering.has_ended:
                raise reply_lost(repr(cause)) from None
        return gathering.reply()

    async def _read(self, response: httpx2.Response, gathering: Gathering) -> None:
        if "event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            self._take(response.text, gathering, whole=True)
            return
        with anyio.CancelScope() as reading:  # a server that never ends its response must not cost the reply
            async for event in httpx2.EventSource(response, max_event_size=LARGEST_EVENT_BYTES):
                if event.data.startswith("{"):
                    self._take(event.data, gathering, whole=False)
                if event.data == "[DONE]":
                    reading.deadline = anyio.current_time() + CLOSING_SECONDS
                elif gathering.has_ended:
                    reading.deadline = anyio.current_time() + USAGE_SECONDS

    def _take(self, text: str, gathering: Gathering, *, whole: bool) -> None:
        try:
            document = json.loads(text)
            if not isinstance(document, dict):
                raise not_a_reply(text, self._advice)
            if document.get("error") or document.get("type") == "error":
                raise rejection_in(document.get("error") or document, midway=not whole)
            gathering.add(document, whole=whole)
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise not_a_reply(text, self._advice) from None


@asynccontextmanager
async def open_endpoint(
    sdk: ModuleType, kind: type, advice: Advice, **settings: Any
) -> AsyncIterator[Endpoint]:
    """Retries, the time limit and the bound on calls in flight are the gateway's, not the SDK's."""
    connections = sdk.DefaultAsyncHttpxClient(
        limits=httpx2.Limits(max_connections=None), event_hooks={"request": [_keep_connection_alive]}
    )
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with kind(max_retries=0, timeout=timeout, http_client=connections, **settings) as client:
        yield Endpoint(sdk, client, advice)


async def _keep_connection_alive(request: httpx2.Request) -> None:
    """Through a trace, since a transport with socket options would ignore the environment's proxies."""

    async def trace(step: str, details: Mapping[str, Any]) -> None:
        if step == "connection.connect_tcp.complete":
            keep_alive(details["return_value"].get_extra_info("socket"))

    request.extensions["trace"] = trace


def openai_cache_mark(request: Request) -> dict[str, object] | None:
    """For GPT-5.6 and later, which by themselves cache only a whole message."""
    worth_it = len(request.system) + request.stable >= CACHEABLE_CHARS
    return {"prompt_cache_breakpoint": {"mode": "explicit"}} if worth_it else None
