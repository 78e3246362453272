"""`bedrock/ID`: Converse on Bedrock Runtime, through aioboto3."""

import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aioboto3
from aiobotocore.config import AioConfig
from aiobotocore.httpsession import AIOHTTPSession
from aiohttp import AddrInfoType, ClientConnectorError
from botocore import UNSIGNED, exceptions
from botocore.parsers import ResponseParserError

from refold.events.runs import ModelOptions, StopReason
from refold.runtime.models.base import Model, Reply, Request, TransientError
from refold.runtime.models.providers import aws
from refold.runtime.models.providers.wire import (
    CONNECT_SECONDS,
    Advice,
    Rejection,
    address,
    keep_alive,
    key_from,
    not_a_reply,
    reply_lost,
    unreachable,
)

ADVICE = Advice(aws.CREDENTIALS, address="AWS_REGION or AWS_ENDPOINT_URL_BEDROCK_RUNTIME")

_STOPS: dict[str, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
    "refusal": "refused",
}


class Bedrock:
    def __init__(self, name: str, model_id: str, client: Any) -> None:
        self.name = name
        self._id = model_id
        self._client = client

    async def complete(self, request: Request) -> Reply:
        try:
            response = await self._client.converse(modelId=self._id, **_arguments(request))
        except exceptions.ClientError as error:
            return _rejection(error.response).as_reply(request, ADVICE)
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise self._transport_failure(error) from None
        except exceptions.CredentialRetrievalError as error:
            raise TransientError(f"the AWS credentials could not be renewed: {error}") from None
        except (ResponseParserError, UnicodeDecodeError, AttributeError, TypeError) as error:
            raise not_a_reply(f"botocore could not read it: {error}", ADVICE) from None
        return _reply(response)

    def _transport_failure(self, error: Exception) -> TransientError:
        # aiobotocore reports a reset in the middle of a call as a failure to connect.
        cause = error.__context__ or error
        if isinstance(cause, ClientConnectorError) or isinstance(error, exceptions.ConnectTimeoutError):
            return unreachable(self._client.meta.endpoint_url, cause, ADVICE)
        return reply_lost(cause)


def _arguments(request: Request) -> dict[str, object]:
    sampling = request.sampling
    config = {"maxTokens": sampling.max_tokens, "temperature": sampling.temperature, "topP": sampling.top_p}
    return {
        "messages": [{"role": "user", "content": [{"text": request.prompt}]}],
        "inferenceConfig": {name: value for name, value in config.items() if value is not None},
        **({"system": [{"text": request.system}]} if request.system else {}),
    }


def _rejection(response: Mapping[str, Any]) -> Rejection:
    error, http = response["Error"], response["ResponseMetadata"]
    status = 429 if error.get("Code") == "ThrottlingException" else http["HTTPStatusCode"]
    message = f"{error.get('Message')} ({error.get('Code')})"
    return Rejection(status, message, http["HTTPHeaders"].get("retry-after"))


def _reply(response: Mapping[str, Any]) -> Reply:
    if "output" not in response:
        kind = response["ResponseMetadata"]["HTTPHeaders"].get("content-type", "a body")
        raise not_a_reply(f"{kind} with no output", ADVICE)
    blocks = response["output"].get("message", {}).get("content", [])
    thoughts = [block.get("reasoningContent", {}).get("reasoningText", {}) for block in blocks]
    usage, stop = response.get("usage", {}), response.get("stopReason", "")
    cache_read, cache_write = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    return Reply(
        text="".join(block.get("text", "") for block in blocks),
        stop=_STOPS.get(stop, "end"),
        input_tokens=usage.get("inputTokens", 0) + cache_read + cache_write,  # Converse counts them apart
        output_tokens=usage.get("outputTokens", 0),
        reasoning="\n".join(thought["text"] for thought in thoughts if "text" in thought),
        provider_stop=stop,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    async with AsyncExitStack() as stack:
        with aws.setting_up(name):
            client = await _open_client(name, options, stack)
        yield Bedrock(name, model_id, client)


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
