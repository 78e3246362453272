"""`mantle/ID`: the Responses API on Bedrock Mantle. The provider is asked to store nothing."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import msgspec
import openai
from anyio import to_thread
from aws_bedrock_token_generator import BedrockTokenGenerator
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from openai.providers import bedrock

from refold.events.base import Record
from refold.events.runs import ModelOptions
from refold.runtime.models.base import Model, ModelUnusable, Reply, Request, TransientError
from refold.runtime.models.prices import bills_cache_writes
from refold.runtime.models.providers import aws
from refold.runtime.models.providers.endpoint import CacheUse, Endpoint, open_endpoint, openai_cache_mark
from refold.runtime.models.providers.rejections import rejection_in
from refold.runtime.models.providers.route import (
    Feature,
    Route,
    features_of,
    given,
    merged,
    stop_reason,
    text_parts,
)
from refold.runtime.models.providers.wire import Advice, address, key_from, reply_lost

ADVICE = Advice(aws.CREDENTIALS, address="AWS_REGION or REFOLD_MANTLE_BASE_URL")
PREFIXES = ("/openai/v1", "/v1")
# A token dies with the credentials that signed it, and botocore renews those with ten minutes to spare.
TOKEN_SECONDS = 300.0

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class _Part(Record, frozen=True):
    text: str | None = None
    refusal: str | None = None


class _Item(Record, frozen=True):
    type: str
    content: list[_Part] | None = None
    summary: list[_Part] | None = None


class _Usage(Record, frozen=True):
    input_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    input_tokens_details: CacheUse | None = None


class _Incomplete(Record, frozen=True):
    reason: str | None = None


class _Response(Record, frozen=True):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: _Usage | None = None
    error: Any = None


class _Outcome:
    """A stream's last event repeats the whole response, so the others only keep the connection busy."""

    def __init__(self) -> None:
        self._response: _Response | None = None

    @property
    def has_ended(self) -> bool:
        return self._response is not None

    def add(self, document: dict[str, Any], *, whole: bool) -> None:
        if whole or document.get("type") in _LAST_EVENTS:
            self._response = msgspec.convert(
                document if whole else document.get("response"), _Response, strict=False
            )

    def reply(self) -> Reply:
        if self._response is None:
            raise reply_lost("the stream ended before the response did")
        return _reply(self._response)


class Mantle(Route):
    def __init__(
        self, name: str, model_id: str, options: ModelOptions, endpoint: Endpoint, paths: list[str]
    ) -> None:
        features = features_of(options, marks_cache="gpt" in model_id and bills_cache_writes(name, options))
        super().__init__(name, model_id, ADVICE, features | {"first_prefix"} if len(paths) > 1 else features)
        self._endpoint = endpoint
        self._paths = paths  # the likelier first

    async def send(self, request: Request, features: frozenset[Feature]) -> Reply:
        sampling = request.sampling
        if sampling.thinking_tokens is not None:
            raise ModelUnusable(
                "Mantle takes no thinking_tokens. Give this model a reasoning_effort instead."
            )
        content = text_parts(
            request, openai_cache_mark(request) if "cache" in features else None, "input_text"
        )
        body = given(
            model=self.id,
            instructions=request.system or None,
            input=content if isinstance(content, str) else [{"role": "user", "content": content}],
            max_output_tokens=sampling.max_tokens,
            store=False,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            reasoning=given(effort=sampling.reasoning_effort) or None,
            stream="stream" in features or None,
        )
        path = self._paths[0 if "first_prefix" in features else -1]
        return await self._endpoint.post(path, merged(body, sampling.extra), _Outcome())


def _reply(response: _Response) -> Reply:
    if response.error:
        raise rejection_in(response.error, midway=True)
    messages = [item.content or [] for item in response.output if item.type == "message"]
    thoughts = [item.content or item.summary or [] for item in response.output if item.type == "reasoning"]
    reason = (response.incomplete_details or _Incomplete()).reason or response.status or "completed"
    stop = stop_reason(reason)
    usage = response.usage or _Usage()
    cache = usage.input_tokens_details or CacheUse()
    return Reply(
        text=_text(messages),
        stop="refused" if any(part.refusal for parts in messages for part in parts) else stop,
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
        reasoning=_text(thoughts),
        provider_stop=reason,
        cache_read_tokens=cache.cached_tokens or 0,
        cache_write_tokens=cache.cache_write_tokens or 0,
    )


def _text(items: list[list[_Part]]) -> str:
    return "\n".join("".join(part.text or part.refusal or "" for part in parts) for parts in items)


class _Tokens:
    """Bearer tokens signed with the user's AWS credentials, and renewed for as long as the run lasts."""

    def __init__(self, credentials: Credentials, region: str) -> None:
        self._credentials = credentials
        self._region = region
        self._token = ""
        self._due = 0.0
        self._renewing = anyio.Lock(fast_acquire=True)

    async def current(self) -> str:
        async with self._renewing:
            if not self._token or time.time() >= self._due:
                self._token = await to_thread.run_sync(self._sign)
                self._due = time.time() + TOKEN_SECONDS  # wall time, which goes on while a laptop sleeps
        return self._token

    def _sign(self) -> str:
        try:
            frozen = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise TransientError(f"the AWS credentials could not be renewed: {error}") from None
        return str(BedrockTokenGenerator().get_token(frozen, self._region))


def _authority(name: str, session: Session) -> Callable[[], Awaitable[str] | str]:
    if token := key_from(aws.BEARER_TOKEN):
        return lambda: token
    region = aws.region(name, session.get_config_variable("region"))
    if (credentials := session.get_credentials()) is None:
        raise aws.no_credentials(name)
    credentials.get_frozen_credentials()  # an expired sign-in shows here, before the run starts
    return _Tokens(credentials, region).current


def _paths(url: str, model_id: str) -> list[str]:
    if url.endswith("/v1"):
        return ["/responses"]
    frontier = model_id.startswith("openai.") and "gpt-oss" not in model_id
    return [f"{prefix}/responses" for prefix in (PREFIXES if frontier else reversed(PREFIXES))]


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    with aws.setting_up(name):
        session = Session()
        url = address(name, options.base_url, "REFOLD_MANTLE_BASE_URL")
        url = (
            url or f"https://bedrock-mantle.{aws.region(name, session.get_config_variable('region'))}.api.aws"
        )
        token = await to_thread.run_sync(_authority, name, session)
    # As a provider, the client takes no key, organisation or header from the OPENAI_ variables.
    async with open_endpoint(
        openai, openai.AsyncOpenAI, ADVICE, provider=bedrock(base_url=url, token_provider=token)
    ) as endpoint:
        yield Mantle(name, model_id, options, endpoint, _paths(url, model_id))
