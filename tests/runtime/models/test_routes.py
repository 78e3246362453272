import subprocess
import sys

import pytest
from gateways import Scripted, bench, hurry, request
from loopback import ROUTES, Fail, Loopback, Raw

from refold.events.errors import RefoldError
from refold.events.runs import CallFailed, ModelOptions
from refold.runtime.interruption import Interrupted
from refold.runtime.models.providers import chat, mantle
from refold.runtime.models.routes import MODELS, open_models

NO_AWS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    hurry(monkeypatch)


@pytest.mark.parametrize(
    ("name", "environment", "message"),
    [
        ("gpt-5", {}, "unknown model 'gpt-5'"),
        ("openai/", {}, "unknown model"),
        ("openai/m", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not like"),
        ("openai/m", {"OPENAI_API_KEY": "two\nlines"}, "line break"),
        ("openai/m", {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None}, "set OPENAI_API_KEY"),
        *((f"{route}/m", NO_AWS, "no AWS credentials") for route in ("bedrock", "mantle")),
        *((f"{route}/m", {"AWS_REGION": None}, "set AWS_REGION") for route in ("bedrock", "mantle")),
        *((f"{route}/m", {"AWS_PROFILE": "absent"}, "absent") for route in ("bedrock", "mantle")),
    ],
)
async def test_a_bad_name_or_setting_is_refused_on_opening(monkeypatch, name, environment, message):
    monkeypatch.setattr(chat, "OPENAI_URL", "http://127.0.0.1:9/v1")
    for variable, value in environment.items():
        monkeypatch.delenv(variable) if value is None else monkeypatch.setenv(variable, value)
    with pytest.raises(RefoldError, match=message):
        async with open_models([name], {}):
            pass


async def test_a_base_url_with_a_password_is_refused_since_options_are_recorded():
    with pytest.raises(RefoldError, match="no password") as raised:
        async with open_models(
            ["openai/m"], {"openai/m": ModelOptions(base_url="http://a:hunter2@127.0.0.1")}
        ):
            pass
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("route", ROUTES)
async def test_a_models_own_base_url_wins_and_a_bearer_token_needs_no_other_key(route, tmp_path, monkeypatch):
    for variable in (*NO_AWS, "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-token\n")
    with Loopback("here") as server:
        async with bench(tmp_path, f"{route}/m", base_url=f"{server.url}/") as b:
            assert (await b.ask()).text == "here"


async def test_a_users_own_model_is_opened_by_name(monkeypatch):
    monkeypatch.setitem(MODELS, "mine", Scripted())
    async with open_models(["mine", "tactics"], {}) as models:
        assert models["mine"] is MODELS["mine"]
        assert models["tactics"].name == "tactics"


def test_no_sdk_is_imported_until_its_route_is_used():
    script = "import sys, refold.runtime.models.gateway; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert not {"anthropic", "openai", "botocore", "genai_prices"} & set(loaded)


async def test_a_server_that_rejects_max_tokens_is_sent_the_newer_name(tmp_path, monkeypatch):
    rejected = Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with Loopback(lambda asked: rejected if "max_tokens" in asked.body else "fine").patch(
        monkeypatch
    ) as server:
        async with bench(tmp_path, "openai/m") as b:
            assert {reply.text for reply in await b.ask_all([request()] * 4)} == {"fine"}
    assert server.asked[-1].body["max_completion_tokens"] == 8192


@pytest.mark.parametrize("route", ["openai", "mantle"])
async def test_errors_that_come_with_status_200_are_errors(route, tmp_path, monkeypatch):
    answers = [
        Raw({"error": {"code": 429, "message": "Slow down."}}),
        Raw({"status": "failed", "output": [], "error": {"code": "server_error", "message": "Oops."}}),
        Raw({"choices": [{"finish_reason": "error", "message": {"content": "half a pro"}}]}),
        Raw({"error": {"code": 402, "message": "Add credits."}}),
    ]
    with Loopback(*answers).patch(monkeypatch):
        async with bench(tmp_path, f"{route}/m") as b:
            with pytest.raises(Interrupted, match="out of credit"):
                await b.ask()
            assert [failure.will_retry for failure in await b.events(CallFailed)] == [True] * 3 + [False]


async def test_a_moderation_flag_is_a_refusal_of_that_request_alone(tmp_path, monkeypatch):
    with Loopback(Fail(403, "Your input was flagged"), "fine").patch(monkeypatch):
        async with bench(tmp_path, "openai/m") as b:
            assert [(await b.ask()).stop for _ in range(2)] == ["refused", "end"]


async def test_content_in_parts_and_reasoning_counted_only_in_the_total(tmp_path, monkeypatch):
    parts = [
        {"type": "thinking", "thinking": []},
        {"type": "reasoning", "text": None},
        {"type": "text", "text": "by simp"},
    ]
    body = {
        "choices": [{"message": {"content": parts, "reasoning": "Hm."}}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115},
    }
    with Loopback(Raw(body)).patch(monkeypatch):
        async with bench(tmp_path, "openai/m") as b:
            reply = await b.ask()
    assert (reply.text, reply.reasoning, reply.output_tokens) == ("by simp", "Hm.", 105)


@pytest.mark.parametrize(
    ("model", "suffix", "served_at", "tried"),
    [
        ("openai.gpt-5.6-terra", "", "/openai/v1", ["/openai/v1"]),
        ("openai.gpt-oss-120b", "", "/v1", ["/v1"]),
        ("xai.grok", "", "/openai/v1", ["/v1", "/openai/v1"]),
        ("openai.gpt-5.5", "/v1", "/v1", ["/v1"]),
    ],
)
async def test_mantle_finds_the_prefix_that_serves_the_model(tmp_path, model, suffix, served_at, tried):
    wrong = Fail(400, "The model isn't supported on this route")
    with Loopback(lambda asked: "fine" if asked.path == f"{served_at}/responses" else wrong) as server:
        async with bench(tmp_path, f"mantle/{model}", base_url=server.url + suffix) as b:
            await b.ask()
    assert [asked.path.removesuffix("/responses") for asked in server.asked] == tried


async def test_mantle_signs_a_new_token_when_the_last_is_due(tmp_path, monkeypatch):
    signed = iter(["first", "second"])
    monkeypatch.setattr(mantle.BedrockTokenGenerator, "get_token", lambda *_: next(signed))
    monkeypatch.setattr(mantle, "TOKEN_SECONDS", 0)
    with Loopback("fine").patch(monkeypatch) as server:
        async with bench(tmp_path, "mantle/m") as b:
            await b.ask()
            monkeypatch.setattr(mantle, "TOKEN_SECONDS", 300)
            await b.ask_all([request()] * 3)
    assert [asked.headers["authorization"].split()[1] for asked in server.asked] == ["first"] + ["second"] * 3


async def test_nothing_meant_for_openai_is_sent_to_mantle(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "dummy-openai-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: dummy-openai-header")
    with Loopback("fine").patch(monkeypatch) as server:
        async with bench(tmp_path, "mantle/m") as b:
            await b.ask()
    assert "dummy-openai" not in str(server.asked[0].headers)
