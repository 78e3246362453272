"""A JSON endpoint behind the OpenAI SDK. Chat Completions and Responses both go through it."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import httpx2
import msgspec
import openai

from refold.events.base import Record
from refold.events.runs import Sampling
from refold.runtime.models.providers.wire import (
    CONNECT_SECONDS,
    Advice,
    Rejection,
    keep_alive,
    not_a_reply,
    reply_lost,
    unreachable,
)

T = TypeVar("T")

# Errors that arrive with status 200 may name their kind and give no number.
_STATUS_OF = {
    "rate_limit_exceeded": 429,
    "insufficient_quota": 402,
    "invalid_api_key": 401,
    "model_not_found": 404,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
}
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class CacheUse(Record, frozen=True):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class Endpoint:
    def __init__(self, client: openai.AsyncOpenAI, advice: Advice) -> None:
        self.client = client
        self.advice = advice

    async def post(self, path: str, body: Mapping[str, object], shape: type[T]) -> T:
        """The SDK's own types are passed by: they check nothing, and cost more than the rest of the call."""
        try:
            response = await self.client.post(path, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after")
            raise Rejection(error.status_code, _message(error.body), retry_after) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            if isinstance(cause, _NEVER_SENT):
                raise unreachable(str(self.client.base_url), repr(cause), self.advice) from None
            raise reply_lost(repr(cause)) from None
        try:
            answer = json.loads(response.text)
            if isinstance(answer, dict) and answer.get("error"):
                raise rejection_in(answer["error"])
            return msgspec.convert(answer, shape, strict=False)
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise not_a_reply(response.text, self.advice) from None


@asynccontextmanager
async def open_endpoint(advice: Advice, **settings: Any) -> AsyncIterator[Endpoint]:
    """Retries, the time limit and the bound on calls in flight are the gateway's, not the SDK's."""
    connections = openai.DefaultAsyncHttpxClient(
        limits=httpx2.Limits(max_connections=None), event_hooks={"request": [_keep_connection_alive]}
    )
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with openai.AsyncOpenAI(max_retries=0, timeout=timeout, http_client=connections, **settings) as sdk:
        yield Endpoint(sdk, advice)


async def _keep_connection_alive(request: httpx2.Request) -> None:
    """Through a trace, since a transport with socket options would ignore the environment's proxies."""

    async def trace(step: str, details: Mapping[str, Any]) -> None:
        if step == "connection.connect_tcp.complete":
            keep_alive(details["return_value"].get_extra_info("socket"))

    request.extensions["trace"] = trace


def rejection_in(error: object) -> Rejection:
    """An error that came in the body of a response with status 200."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status = int(code) if len(code) == 3 and code.isdecimal() else _STATUS_OF.get(code, 502)
    return Rejection(status, _message(error))


def decoding(sampling: Sampling) -> dict[str, float]:
    given = {"temperature": sampling.temperature, "top_p": sampling.top_p}
    return {name: value for name, value in given.items() if value is not None}


def _message(error: object) -> str:
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        metadata = error.get("metadata")  # where OpenRouter puts the provider's own words
        details = (error.get("code"), metadata.get("raw") if isinstance(metadata, dict) else None)
        return " ".join([message, *(f"({detail})" for detail in details if isinstance(detail, str))])
    return str(error or "no message")
