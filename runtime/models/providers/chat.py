"""`openai/ID`: chat and raw completions, as OpenAI, vLLM, llama.cpp, Ollama and OpenRouter serve them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai

from refold.events.base import Record, digest
from refold.events.errors import RefoldError
from refold.events.runs import ModelOptions, Sampling
from refold.runtime.models.base import Model, ModelUnusable, Reply, Request
from refold.runtime.models.prices import bills_cache_writes
from refold.runtime.models.providers.endpoint import CacheUse, Endpoint, open_endpoint, openai_cache_mark
from refold.runtime.models.providers.rejections import rejection_in
from refold.runtime.models.providers.route import (
    CLAUDE_CACHE_MARK,
    Feature,
    Route,
    features_of,
    given,
    merged,
    stop_reason,
    text_parts,
)
from refold.runtime.models.providers.wire import Advice, address, key_from

OPENAI_URL = "https://api.openai.com/v1"
ADVICE = Advice(credentials="OPENAI_API_KEY", address="OPENAI_BASE_URL")


class _Part(Record, frozen=True):
    type: str | None = None
    text: str | None = None
    thinking: Any = None  # Mistral


class _Message(Record, frozen=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None  # llama.cpp, DeepSeek
    reasoning: Any = None  # vLLM, Ollama, OpenRouter


class _Choice(Record, frozen=True):
    message: _Message | None = None
    delta: _Message | None = None  # in a stream
    text: str | None = None  # of a raw completion
    finish_reason: str | None = None
    error: Any = None


class _Usage(Record, frozen=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: CacheUse | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek


class _Chunk(Record, frozen=True):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class _Completion:
    """A whole completion has the shape of a stream's chunk, so it is read as a stream of one."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._thoughts: list[str] = []
        self._refused = False
        self._finish: str | None = None
        self._usage = _Usage()

    @property
    def has_ended(self) -> bool:
        return bool(self._finish)

    def add(self, document: dict[str, Any], *, whole: bool) -> None:
        chunk = msgspec.convert(document, _Chunk, strict=False)
        self._usage = chunk.usage or self._usage
        if not chunk.choices:
            if whole:
                raise ValueError("no choices")
            return
        choice = chunk.choices[0]
        if choice.error:
            raise rejection_in(choice.error, midway=True)
        self._finish = choice.finish_reason or ("stop" if whole else self._finish)
        self._add_message(choice.delta or choice.message or _Message(choice.text))

    def _add_message(self, message: _Message) -> None:
        self._refused |= bool(message.refusal)
        if isinstance(thought := message.reasoning_content or message.reasoning, str):
            self._thoughts.append(thought)
        if not isinstance(message.content, list):
            self._text.append(message.content or message.refusal or "")
            return
        for part in message.content:
            if part.type in ("text", "output_text", None):
                self._text.append(part.text or "")
            else:
                self._thoughts.append(part.text or (part.thinking if isinstance(part.thinking, str) else ""))

    def reply(self) -> Reply:
        usage, stop = self._usage, stop_reason(self._finish)
        read, cache = usage.prompt_tokens or 0, usage.prompt_tokens_details or CacheUse()
        return Reply(
            text="".join(self._text),
            stop="refused" if self._refused else stop,
            input_tokens=read,
            # Some servers count reasoning tokens, which are billed, in the total alone.
            output_tokens=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read),
            reasoning="".join(self._thoughts),
            provider_stop=self._finish or "",
            cache_read_tokens=cache.cached_tokens or usage.prompt_cache_hit_tokens or 0,
            cache_write_tokens=cache.cache_write_tokens or 0,
        )


class Chat(Route):
    def __init__(
        self, name: str, model_id: str, options: ModelOptions, endpoint: Endpoint, host: str
    ) -> None:
        self._endpoint = endpoint
        self._at_openai, self._at_openrouter = host.endswith(".openai.com"), host.endswith("openrouter.ai")
        self._is_claude = "claude" in model_id.lower()  # behind a gateway such as OpenRouter
        self._takes_breakpoints = "gpt" in model_id and bills_cache_writes(name, options)
        features = features_of(options, marks_cache=True)
        features.add("stream_options")
        # Ollama ignores the limit's newer name without a word, and OpenAI's newer models reject the older.
        super().__init__(name, model_id, ADVICE, features if self._at_openai else features | {"max_tokens"})

    async def send(self, request: Request, features: frozenset[Feature]) -> Reply:
        sampling, streams = request.sampling, "stream" in features
        limit_name = "max_tokens" if "max_tokens" in features or request.raw else "max_completion_tokens"
        body = given(
            model=self.id,
            **({"prompt": request.system + request.prompt} if request.raw else self._chat(request, features)),
            **{limit_name: sampling.max_tokens},
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            **self._reasoning(sampling),
            stream=streams or None,
            stream_options={"include_usage": True} if streams and "stream_options" in features else None,
        )
        path = "/completions" if request.raw else "/chat/completions"
        return await self._endpoint.post(path, merged(body, sampling.extra), _Completion())

    def _chat(self, request: Request, features: frozenset[Feature]) -> dict[str, object]:
        """Most servers cache a repeated prefix unasked. Claude and the newer GPT models need it marked."""
        mark, key = None, None
        if "cache" in features and request.stable:
            mark = (
                CLAUDE_CACHE_MARK
                if self._is_claude
                else self._takes_breakpoints and openai_cache_mark(request)
            )
            key = digest(request.system, request.prompt[: request.stable]) if self._at_openai else None
        said = (("system", request.system), ("user", text_parts(request, mark or None)))
        messages = [{"role": role, "content": content} for role, content in said if content]
        return {"messages": messages, "prompt_cache_key": key}

    def _reasoning(self, sampling: Sampling) -> dict[str, object]:
        effort, budget = sampling.reasoning_effort, sampling.thinking_tokens
        if self._at_openrouter:
            return {"reasoning": given(effort=effort, max_tokens=budget) or None}
        if self._at_openai and budget is not None:
            raise ModelUnusable(
                "OpenAI takes no thinking_tokens. Give this model a reasoning_effort instead."
            )
        # vLLM and llama.cpp each ignore the other's name for the budget.
        return {"reasoning_effort": effort, "thinking_token_budget": budget, "thinking_budget_tokens": budget}


@asynccontextmanager
async def open_model(name: str, model_id: str, options: ModelOptions) -> AsyncIterator[Model]:
    url = address(name, options.base_url, "OPENAI_BASE_URL")
    key = key_from("OPENAI_API_KEY")
    if not url and not key:
        raise RefoldError(f"{name}: set OPENAI_API_KEY, or set OPENAI_BASE_URL to a server of your own.")
    url = url or OPENAI_URL
    async with open_endpoint(
        openai, openai.AsyncOpenAI, ADVICE, base_url=url, api_key=key or "none"
    ) as endpoint:
        yield Chat(name, model_id, options, endpoint, urlsplit(url).hostname or "")
