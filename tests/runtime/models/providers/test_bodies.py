"""Reasoning, `extra`, cache marks and raw completion, in the form that each route sends them."""

import pytest
from gateways import bench, request
from loopback import Loopback, Say

from refold.events.errors import RefoldError
from refold.events.runs import ModelOptions, ModelReplied, Price, Sampling
from refold.runtime.models.base import ModelUnusable
from refold.runtime.models.limits import reply_limit
from refold.runtime.models.routes import open_models

CLAUDE_ON_BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
OWN = "additionalModelRequestFields"
EFFORT, BUDGET = {"reasoning_effort": "high"}, {"thinking_tokens": 2048}
ADAPTIVE = {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
BUDGETED = {"thinking": {"type": "enabled", "budget_tokens": 2048}}


@pytest.fixture(scope="module")
def server():
    with Loopback("fine") as running:
        yield running


@pytest.fixture
def sent(server, monkeypatch):
    async def send(model, *requests, **options):
        server.patch(monkeypatch).asked.clear()
        async with open_models([model], {model: ModelOptions(**options)}) as models:
            for asked in requests:
                assert (await models[model].complete(asked)).text == "fine"
        return server.asked

    return send


@pytest.mark.parametrize(
    ("model", "sampling", "expected"),
    [
        ("anthropic/m", EFFORT, ADAPTIVE),
        ("anthropic/m", BUDGET, BUDGETED),
        ("anthropic/m", {"reasoning_effort": "none"}, {"thinking": {"type": "disabled"}}),
        (CLAUDE_ON_BEDROCK, EFFORT, {OWN: ADAPTIVE}),
        (CLAUDE_ON_BEDROCK, BUDGET | {"extra": {"top_k": 5}}, {OWN: BUDGETED | {"top_k": 5}}),
        ("bedrock/openai.gpt-oss-20b-1:0", EFFORT, {OWN: EFFORT}),
        (
            "bedrock/nova-2",
            EFFORT,
            {OWN: {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": "high"}}},
        ),
        (
            "bedrock/m",
            {"extra": {OWN: {"a": 1}, "requestMetadata": {"b": "c"}}},
            {OWN: {"a": 1}, "requestMetadata": {"b": "c"}},
        ),
        (
            "mantle/m",
            EFFORT | {"extra": {"reasoning": {"summary": "auto"}}},
            {"reasoning": {"effort": "high", "summary": "auto"}},
        ),
        ("openai/m", EFFORT | {"extra": {"Top-K": [1]}}, EFFORT | {"Top-K": [1]}),
        ("openai/m", BUDGET, {"thinking_token_budget": 2048, "thinking_budget_tokens": 2048}),
    ],
)
async def test_reasoning_and_extra_go_in_each_routes_own_form(sent, model, sampling, expected):
    (asked,) = await sent(model, request(**sampling))
    assert {key: asked.body.get(key) for key in expected} == expected


async def test_a_budget_that_a_route_cannot_send_is_refused_and_never_dropped(sent, server):
    with pytest.raises(ModelUnusable, match="takes no thinking_tokens"):
        await sent("mantle/m", request(**BUDGET))
    assert not server.asked


async def test_a_finished_stream_whose_response_never_ends_is_a_reply(monkeypatch):
    with Loopback(Say("fine", cut="never")).patch(monkeypatch):
        async with open_models(["openai/m"], {}) as models:
            assert (await models["openai/m"].complete(request())).output_tokens == 20


async def test_a_raw_completion_is_sent_with_no_chat_around_it(sent):
    (asked,) = await sent("openai/m", request(raw=True))
    assert (asked.path, asked.body["prompt"]) == ("/v1/completions", "You prove things.Prove it.")


@pytest.mark.parametrize(
    ("model", "mark"),
    [
        ("anthropic/m", "cache_control"),
        (CLAUDE_ON_BEDROCK, "cachePoint"),
        ("openai/anthropic/claude-haiku-4.5", "cache_control"),
        ("openai/gpt-5.6-terra", "prompt_cache_breakpoint"),
        ("mantle/openai.gpt-5.6-terra", "prompt_cache_breakpoint"),
    ],
)
async def test_the_stable_part_of_a_prompt_is_marked_for_the_cache(sent, model, mark):
    cached = request(prompt="stable " * 500 + "varies", stable=3500)
    (asked,) = await sent(model, cached)
    body = str(asked.body)
    assert asked.prompt == cached.prompt
    assert body.rindex("stable") < body.index(mark) < body.index("varies")
    (asked,) = await sent(model, cached, cache=False)
    assert "cache" not in str(asked.body)


@pytest.mark.parametrize(
    ("model", "price", "dollars"),
    [
        ("anthropic/claude-haiku-4-5", None, 200 * 1 + 800 * 0.1 + 100 * 5),
        ("openai/m", Price(2.0, 10.0, cache_read=0.5), 200 * 2 + 800 * 0.5 + 100 * 10),
    ],
)
async def test_cached_tokens_are_recorded_and_priced(tmp_path, monkeypatch, model, price, dollars):
    with Loopback(Say("fine", usage=(1000, 100), cached=800)).patch(monkeypatch):
        async with bench(tmp_path, model, price=price) as b:
            await b.ask()
            assert (await b.events(ModelReplied))[0].dollars == pytest.approx(dollars / 1e6)
            assert await b.rows("SELECT cache_read_tokens AS n FROM calls") == [{"n": 800}]


@pytest.mark.parametrize(
    ("model", "sampling", "limit"),
    [
        ("openai/unlisted", {}, 8192),
        ("openai/unlisted", EFFORT, 32_000),
        ("openai/unlisted", {"thinking_tokens": 40_000}, 48_192),
        ("openai/gpt-5", {}, 32_000),
        ("openai/gpt-4", {}, 4096),
        ("anthropic/claude-haiku-4-5", {"max_tokens": 500}, 500),
    ],
)
def test_the_default_reply_limit_follows_the_models_listing(model, sampling, limit):
    assert reply_limit(model, ModelOptions(), Sampling(**sampling)) == limit


def test_each_parameter_is_part_of_a_requests_identity_and_old_ones_keep_theirs():
    extras = [{"extra": {"a": 1}}, {"extra": {"a": 2}}]
    assert len({Sampling(**each).identity for each in ({}, EFFORT, BUDGET, *extras)}) == 5
    assert Sampling(extra={"a": 1, "b": 2}).identity == Sampling(extra={"b": 2, "a": 1}).identity
    assert Sampling(8192).identity == "Sampling(max_tokens=8192, temperature=None, top_p=None)"


@pytest.mark.parametrize(
    "sampling", [{"extra": {"max_tokens": 9}}, {"extra": {"n": 8}}, BUDGET | {"max_tokens": 2048}]
)
def test_settings_that_would_defeat_a_cap_or_leave_no_answer_are_refused(sampling):
    with pytest.raises(RefoldError):
        Sampling(**sampling)
