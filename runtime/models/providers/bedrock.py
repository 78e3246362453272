"""`bedrock/ID`: Converse on Bedrock Runtime, through aioboto3."""

import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import Any

import aioboto3
from aiobotocore.config import AioConfig
from aiobotocore.httpsession import AIOHTTPSession
from aiohttp import AddrInfoType, ClientConnectorError, ClientError
from botocore import UNSIGNED, exceptions
from botocore.eventstream import ParserError
from botocore.parsers import ResponseParserError

from refold.events.runs import ModelOptions, Sampling
from refold.runtime.models.base import Model, Reply, Request, TransientError
from refold.runtime.models.providers import aws
from refold.runtime.models.providers.rejections import Rejection, rejection_in
from refold.runtime.models.providers.route import (
    Feature,
    Route,
    claude_reasoning,
    features_of,
    given,
    merged,
    stop_reason,
)
from refold.runtime.models.providers.wire import (
    CONNECT_SECONDS,
    Advice,
    address,
    keep_alive,
    key_from,
    not_a_reply,
    reply_lost,
    unreachable,
)

ADVICE = Advice(aws.CREDENTIALS, address="AWS_REGION or AWS_ENDPOINT_URL_BEDROCK_RUNTIME")

_UNREADABLE = (ResponseParserError, ParserError, UnicodeDecodeError, AttributeError, TypeError)


class Bedrock(Route):
    def __init__(self, name: str, model_id: str, options: ModelOptions, client: Any) -> None:
        marks_cache = "claude" in model_id or "nova" in model_id
        super().__init__(name, model_id, ADVICE, features_of(options, marks_cache=marks_cache))
        self._client = client
        self._own_fields = client.meta.service_model.operation_model("Converse").input_shape.members

    async def send(self, request: Request, features: frozenset[Feature]) -> Reply:
        arguments = self._arguments(request, features)
        try:
            if "stream" in features:
                return await _streamed(await self._client.converse_stream(**arguments))
            return _whole(await self._client.converse(**arguments))
        except exceptions.EventStreamError as error:
            said = error.response["Error"]
            raise rejection_in(
                {"code": said.get("Code"), "message": said.get("Message")}, midway=True
            ) from None
        except exceptions.ClientError as error:
            raise _rejection(error.response) from None
        except exceptions.ParamValidationError as error:
            raise Rejection(400, str(error)) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise self._transport_failure(error) from None
        except exceptions.CredentialRetrievalError as error:
            raise TransientError(f"the AWS credentials could not be renewed: {error}") from None
        except _UNREADABLE as error:
            raise not_a_reply(f"botocore could not read it: {error}", ADVICE) from None

    def _arguments(self, request: Request, features: frozenset[Feature]) -> dict[str, object]:
        """A key of `extra` that Converse does not have is one of the model's own, such as `top_k`."""
        sampling, prompt = request.sampling, request.prompt
        content: list[object] = [{"text": prompt}]
        if "cache" in features and request.stable:
            rest = prompt[request.stable :]
            content = [{"text": prompt[: request.stable]}, {"cachePoint": {"type": "default"}}]
            content += [{"text": rest}] if rest.strip() else []
        of_converse = {key: value for key, value in sampling.extra.items() if key in self._own_fields}
        of_model = {key: value for key, value in sampling.extra.items() if key not in of_converse}
        body = given(
            modelId=self.id,
            system=[{"text": request.system}] if request.system else None,
            messages=[{"role": "user", "content": content}],
            inferenceConfig=given(
                maxTokens=sampling.max_tokens, temperature=sampling.temperature, topP=sampling.top_p
            ),
            additionalModelRequestFields=merged(self._reasoning(sampling), of_model) or None,
        )
        return merged(body, of_converse)

    def _reasoning(self, sampling: Sampling) -> dict[str, object]:
        """Converse passes these on unread, so each family has its own form. Only Claude takes a budget."""
        effort = sampling.reasoning_effort
        if "claude" in self.id or sampling.thinking_tokens is not None:
            return claude_reasoning(sampling)
        if "nova" in self.id:
            config = {"type": "enabled", "maxReasoningEffort": effort}
            return {"reasoningConfig": config} if sampling.reasons else {}
        return given(reasoning_effort=effort)

    def _transport_failure(self, error: Exception) -> TransientError:
        # aiobotocore reports a reset in the middle of a call as a failure to connect.
        cause = error.__context__ or error
        if isinstance(cause, ClientConnectorError) or isinstance(error, exceptions.ConnectTimeoutError):
            return unreachable(self._client.meta.endpoint_url, cause, ADVICE)
        return reply_lost(cause)


def _rejection(response: Mapping[str, Any]) -> Rejection:
    error, http = response["Error"], response["ResponseMetadata"]
    status = 429 if error.get("Code") == "ThrottlingException" else http["HTTPStatusCode"]
    message = f"{error.get('Message')} ({error.get('Code')})"
    return Rejection(status, message, http["HTTPHeaders"].get("retry-after"))


def _content_type(response: Mapping[str, Any]) -> str:
    return str(response["ResponseMetadata"]["HTTPHeaders"].get("content-type", "a body"))


def _whole(response: Mapping[str, Any]) -> Reply:
    if "output" not in response:
        raise not_a_reply(f"{_content_type(response)} with no output", ADVICE)
    blocks = response["output"].get("message", {}).get("content", [])
    text = "".join(block.get("text", "") for block in blocks)
    thoughts = [block.get("reasoningContent", {}).get("reasoningText", {}).get("text") for block in blocks]
    return _reply(text, "\n".join(filter(None, thoughts)), response)


async def _streamed(response: Mapping[str, Any]) -> Reply:
    text, thoughts, ending = [], [], dict[str, Any]()
    with closing(response["stream"]) as stream:
        if "eventstream" not in _content_type(response):
            raise not_a_reply(f"{_content_type(response)} in place of a stream", ADVICE)
        try:
            async for event in stream:
                if delta := event.get("contentBlockDelta", {}).get("delta"):
                    text.append(delta.get("text", ""))
                    thoughts.append(delta.get("reasoningContent", {}).get("text", ""))
                else:
                    ending |= event.get("messageStop") or event.get("metadata") or {}
        except (ClientError, OSError, *_UNREADABLE) as error:
            if "stopReason" not in ending:
                raise reply_lost(repr(error)) from None
    return _reply("".join(text), "".join(thoughts), ending)


def _reply(text: str, reasoning: str, ending: Mapping[str, Any]) -> Reply:
    usage, stop = ending.get("usage", {}), ending.get("stopReason", "")
    cache_read, cache_write = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    return Reply(
        text=text,
        stop=stop_reason(stop),
        input_tokens=usage.get("inputTokens", 0) + cache_read + cache_write,  # Converse counts them apart
        output_tokens=usage.get("outputTokens", 0),
        reasoning=reasoning,
        provider_stop=stop,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    async with AsyncExitStack() as stack:
        with aws.setting_up(name):
            client = await _open_client(name, options, stack)
        yield Bedrock(name, model_id, options, client)


async def _open_client(name: str, options: ModelOptions, stack: AsyncExitStack) -> Any:
    session = aioboto3.Session()
    region = aws.region(name, session.region_name)
    url = address(name, options.base_url, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
    token = key_from(aws.BEARER_TOKEN)
    if not token:
        if (credentials := await session.get_credentials()) is None:
            raise aws.no_credentials(name)
        await credentials.get_frozen_credentials()  # an expired sign-in shows here, before the run starts
    # The gateway retries, keeps the time limit and bounds the calls in flight, so the SDK does none of it.
    config = AioConfig(
        retries={"total_max_attempts": 1, "mode": "standard"},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=None,
        max_pool_connections=0,
        signature_version=UNSIGNED if token else "v4",
        http_session_cls=_session_kept_alive,
    )
    opening = session.client("bedrock-runtime", region_name=region, endpoint_url=url, config=config)
    client = await stack.enter_async_context(opening)
    if token:

        def bear_token(request: Any, **_: object) -> None:
            request.headers["Authorization"] = f"Bearer {token}"

        client.meta.events.register("before-send", bear_token)
    return client


def _session_kept_alive(*, connector_args: dict[str, object], **settings: object) -> Any:
    """aiobotocore ignores botocore's own `tcp_keepalive`."""

    def open_socket(address: AddrInfoType) -> socket.socket:
        connection = socket.socket(*address[:3])
        keep_alive(connection)
        return connection

    return AIOHTTPSession(connector_args=connector_args | {"socket_factory": open_socket}, **settings)
