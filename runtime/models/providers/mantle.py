"""`mantle/ID`: the Responses API on Bedrock Mantle. The provider is asked to store nothing."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
from anyio import to_thread
from aws_bedrock_token_generator import BedrockTokenGenerator
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from openai.providers import bedrock

from refold.events.base import Record
from refold.events.runs import ModelOptions, StopReason
from refold.runtime.models.base import Model, Reply, Request, TransientError
from refold.runtime.models.providers import aws
from refold.runtime.models.providers.endpoint import CacheUse, Endpoint, decoding, open_endpoint
from refold.runtime.models.providers.wire import Advice, Rejection, address, key_from

ADVICE = Advice(aws.CREDENTIALS, address="AWS_REGION or REFOLD_MANTLE_BASE_URL")
PREFIXES = ("/openai/v1", "/v1")
# A token dies with the credentials that signed it, and botocore renews those with ten minutes to spare.
TOKEN_SECONDS = 300.0

_WRONG_PREFIX = re.compile(r"supported on this route|does not support the '/")
_STOPS: dict[str, StopReason] = {"max_output_tokens": "length", "content_filter": "refused"}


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


class Mantle:
    def __init__(self, name: str, model_id: str, endpoint: Endpoint, paths: list[str]) -> None:
        self.name = name
        self._id = model_id
        self._endpoint = endpoint
        self._paths = paths  # the likeliest first

    async def complete(self, request: Request) -> Reply:
        paths = self._paths
        body = {
            "model": self._id,
            "input": request.prompt,
            "max_output_tokens": request.sampling.max_tokens,
            "store": False,
            **({"instructions": request.system} if request.system else {}),
            **decoding(request.sampling),
        }
        try:
            return _reply(await self._endpoint.post(paths[0], body, _Response))
        except Rejection as rejection:
            if len(paths) > 1 and _WRONG_PREFIX.search(rejection.message):
                self._paths = paths[1:]
                raise TransientError(f"the model is not served at {paths[0]}") from None
            return rejection.as_reply(request, ADVICE)


def _reply(response: _Response) -> Reply:
    if response.status not in (None, "completed", "incomplete"):
        raise Rejection(502, f"the response is {response.status}")
    messages = [item.content or [] for item in response.output if item.type == "message"]
    thoughts = [item.content or item.summary or [] for item in response.output if item.type == "reasoning"]
    reason = (response.incomplete_details or _Incomplete()).reason or ""
    stop = _STOPS.get(reason, "length" if response.status == "incomplete" else "end")
    usage = response.usage or _Usage()
    cache = usage.input_tokens_details or CacheUse()
    return Reply(
        text=_text(messages),
        stop="refused" if any(part.refusal for parts in messages for part in parts) else stop,
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
        reasoning=_text(thoughts),
        provider_stop=reason or response.status or "",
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
    if given := key_from(aws.BEARER_TOKEN):
        return lambda: given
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
    async with open_endpoint(ADVICE, provider=bedrock(base_url=url, token_provider=token)) as endpoint:
        yield Mantle(name, model_id, endpoint, _paths(url, model_id))
