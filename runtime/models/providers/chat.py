"""`openai/ID`: Chat Completions, as OpenAI, vLLM, llama.cpp, Ollama and OpenRouter serve it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.runs import ModelOptions, StopReason
from refold.runtime.models.base import Model, Reply, Request, TransientError
from refold.runtime.models.providers.endpoint import CacheUse, Endpoint, decoding, open_endpoint, rejection_in
from refold.runtime.models.providers.wire import Advice, Rejection, address, key_from

OPENAI_URL = "https://api.openai.com/v1"
ADVICE = Advice(credentials="OPENAI_API_KEY", address="OPENAI_BASE_URL")

_STOPS: dict[str, StopReason] = {"length": "length", "model_length": "length", "content_filter": "refused"}


class _Part(Record, frozen=True):
    type: str = "text"
    text: str = ""


class _Message(Record, frozen=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None  # llama.cpp, DeepSeek
    reasoning: Any = None  # vLLM, Ollama, OpenRouter


class _Choice(Record, frozen=True):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(Record, frozen=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: CacheUse | None = None


class _Completion(Record, frozen=True):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class Chat:
    def __init__(self, name: str, model_id: str, endpoint: Endpoint, limit_name: str) -> None:
        self.name = name
        self._id = model_id
        self._endpoint = endpoint
        self._limit_name = limit_name

    async def complete(self, request: Request) -> Reply:
        limit_name = self._limit_name
        said = (("system", request.system), ("user", request.prompt))
        body = {
            "model": self._id,
            "messages": [{"role": role, "content": text} for role, text in said if text],
            limit_name: request.sampling.max_tokens,
            **decoding(request.sampling),
        }
        try:
            return _reply(await self._endpoint.post("/chat/completions", body, _Completion))
        except Rejection as rejection:
            if limit_name == "max_tokens" and _asks_for_the_newer_name(rejection):
                self._limit_name = "max_completion_tokens"
                raise TransientError("the server asks for max_completion_tokens") from None
            return rejection.as_reply(request, ADVICE)


def _asks_for_the_newer_name(rejection: Rejection) -> bool:
    said = rejection.message.lower()
    return rejection.status == 400 and "max_completion_tokens" in said and "support" in said


def _reply(completion: _Completion) -> Reply:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    if choice.error or choice.finish_reason == "error":
        raise rejection_in(choice.error or "the provider failed while it wrote the reply")
    message, finish = choice.message or _Message(), choice.finish_reason or ""
    text = message.content or message.refusal or ""
    reasoning = message.reasoning_content or message.reasoning
    read, cache = usage.prompt_tokens or 0, usage.prompt_tokens_details or CacheUse()
    return Reply(
        text=text if isinstance(text, str) else "".join(part.text for part in text if part.type == "text"),
        stop="refused" if message.refusal else _STOPS.get(finish, "end"),
        input_tokens=read,
        # Some servers count reasoning tokens, which are billed, in the total alone.
        output_tokens=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read),
        reasoning=reasoning if isinstance(reasoning, str) else "",
        provider_stop=finish,
        cache_read_tokens=cache.cached_tokens or 0,
        cache_write_tokens=cache.cache_write_tokens or 0,
    )


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    url = address(name, options.base_url, "OPENAI_BASE_URL")
    key = key_from("OPENAI_API_KEY")
    if not url and not key:
        raise RefoldError(f"{name}: set OPENAI_API_KEY, or set OPENAI_BASE_URL to a server of your own.")
    url = url or OPENAI_URL
    at_openai = (urlsplit(url).hostname or "").endswith(".openai.com")
    # Ollama ignores the newer name without a word, and OpenAI's reasoning models reject the older one.
    limit_name = "max_completion_tokens" if at_openai else "max_tokens"
    async with open_endpoint(ADVICE, base_url=url, api_key=key or "none") as endpoint:
        yield Chat(name, model_id, endpoint, limit_name)
