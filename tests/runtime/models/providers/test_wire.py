"""The real SDKs against a loopback server, for each wire format."""

import socket
import traceback
from email.utils import formatdate

import psutil
import pytest
from anyio.from_thread import BlockingPortal
from gateways import bench, hurry, request
from loopback import DROP, HTML, ROUTES, Fail, Loopback, Raw, Say, closed_port, endpoints
from runs import PATIENCE

from refold.events.runs import CallFailed, ModelOptions, ModelReplied, Sampling
from refold.runtime.interruption import Interrupted
from refold.runtime.models.base import (
    ModelUnusable,
    PromptTooLong,
    RequestRejected,
    TransientError,
    UnknownEnding,
)
from refold.runtime.models.pacing import Retries
from refold.runtime.models.routes import open_models

pytestmark = pytest.mark.parametrize("route", ROUTES)

KEY = "zq81-this-is-the-secret-of-the-test"


async def outcomes_of(route, monkeypatch, *answers, stream=True):
    """What the route makes of each answer, with no gateway. Each takes exactly one HTTP request."""
    outcomes = []
    with Loopback(*answers).patch(monkeypatch) as server:
        async with open_models([f"{route}/m"], {f"{route}/m": ModelOptions(stream=stream)}) as models:
            for _ in answers:
                try:
                    outcomes.append(await models[f"{route}/m"].complete(request(max_tokens=8192)))
                except Exception as error:
                    outcomes.append(error)
    assert len(server.asked) == len(answers)
    return outcomes


async def test_only_the_parameters_that_were_set_are_sent(route, tmp_path, monkeypatch):
    with Loopback("fine").patch(monkeypatch) as server:
        async with bench(tmp_path, f"{route}/vendor/model-v1:0") as b:
            await b.ask(request(prompt="∀ n, n = n", max_tokens=77))
            await b.ask(request(max_tokens=77, temperature=0.0, top_p=0.9))
    plain, tuned = server.asked
    assert (plain.model, plain.system, plain.prompt) == ("vendor/model-v1:0", request().system, "∀ n, n = n")
    limit, top_p, fixed = {
        "anthropic": ("max_tokens", "top_p", {"stream": True}),
        "bedrock": ("maxTokens", "topP", {}),
        "mantle": ("max_output_tokens", "top_p", {"store": False, "stream": True}),
        "openai": ("max_tokens", "top_p", {"stream": True, "stream_options": {"include_usage": True}}),
    }[route]
    assert parameters(plain) == {limit: 77, **fixed}
    assert parameters(tuned) == {limit: 77, "temperature": 0.0, top_p: 0.9, **fixed}


def parameters(asked):
    content = ("model", "messages", "input", "instructions", "system")
    return asked.body.get("inferenceConfig") or {k: v for k, v in asked.body.items() if k not in content}


@pytest.mark.parametrize("stream", [True, False])
async def test_replies_of_every_shape_are_read(route, stream, monkeypatch):
    reasoned, cut, refused, empty, unmetered = await outcomes_of(
        route,
        monkeypatch,
        Say(["by ", "simp"], reasoning="Let me think.", usage=(100, 20), cached=60),
        Say(stop="length", reasoning="Still thinking"),
        Say(stop="refused"),
        Say(),
        Say("lone \ud800", usage=None),
        stream=stream,
    )
    assert (reasoned.text, reasoned.reasoning, reasoned.stop) == ("by simp", "Let me think.", "end")
    assert (reasoned.input_tokens, reasoned.cache_read_tokens, reasoned.output_tokens) == (100, 60, 20)
    assert [(reply.text, reply.stop) for reply in (cut, refused, empty)] == [
        ("", "length"),
        ("", "refused"),
        ("", "end"),
    ]
    assert (unmetered.text, unmetered.input_tokens) == ("lone \ud800", 0)


async def test_passing_faults_are_transient_and_the_sdk_retries_none(route, monkeypatch):
    throttles = [
        Fail(429, retry_after=7),
        Fail(429, retry_after=formatdate(4e9)),
        Fail(429, retry_after="nan"),
    ]
    unbilled = [Fail(500), Fail(503), Fail(424), Raw("<h1>Bad Gateway</h1>", 502), HTML, Raw(""), Raw("[]")]
    billed = [DROP, Raw({"cut": "short"}, missing=50), Fail(408), Fail(504)]
    errors = await outcomes_of(
        route, monkeypatch, *throttles, *unbilled, Raw(b"\xff\xfe"), *billed, stream=False
    )
    assert {type(error) for error in errors} == {TransientError}
    assert [error.throttled for error in errors] == [True] * 3 + [False] * 12
    assert [error.maybe_billed for error in errors] == [False] * 11 + [True] * 4
    assert [error.retry_after for error in errors[:3]] == [7, 1e6, None]


async def test_set_up_faults_name_the_setting_to_change(route, monkeypatch):
    key = "AWS_BEARER_TOKEN_BEDROCK" if route in ("bedrock", "mantle") else f"{route.upper()}_API_KEY"
    faults = [
        (Fail(401, "Bad key."), key),
        (Fail(403, "No access."), key),
        (Fail(404, "No such model."), "model's id"),
        (Fail(400, "`temperature` is deprecated for this model."), "--temperature"),
        (Fail(400, "The maximum tokens you requested exceeds the model limit of 4096."), "--output-tokens"),
        (Fail(400, "'max_tokens' is too large. The maximum context length is 4096."), "--output-tokens"),
        (Fail(429, "You exceeded your quota.", code="insufficient_quota"), "out of credit"),
        (Fail(400, "Your credit balance is too low to access the Anthropic API."), "out of credit"),
        (Fail(400, "API key not valid. Please pass a valid API key."), key),
        (Fail(400, "Incorrect API key provided: xa***ey."), key),
    ]
    errors = await outcomes_of(route, monkeypatch, *(answer for answer, _ in faults))
    for error, (answer, advice) in zip(errors, faults, strict=True):
        assert isinstance(error, ModelUnusable)
        assert not isinstance(error, RequestRejected)  # which would spare a model that has answered before
        assert advice in str(error)
        assert answer.message in str(error)


async def test_each_servers_words_for_a_long_prompt_are_understood(route, monkeypatch):
    words = [
        "Input is too long for requested model.",
        "The model returned the following errors: prompt is too long: 200049 tokens > 200000 maximum",
        "This model's maximum context length is 65536 tokens. However, you requested 69648 tokens",
        "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "Your input exceeds the context window of this model.",
    ]
    over_quota = Fail(429, "Request too large for o3 on tokens per min (TPM): Limit 30000, Requested 32145.")
    errors = await outcomes_of(
        route, monkeypatch, *(Fail(400, said) for said in words), Raw("too big", 413), over_quota
    )
    assert {type(error) for error in errors} == {PromptTooLong}


async def test_an_unexplained_rejection_spares_a_model_that_answers_others(route, tmp_path, monkeypatch):
    with Loopback("fine", Fail(400, "Malformed input."), "fine").patch(monkeypatch):
        async with bench(tmp_path, f"{route}/m", concurrency=1) as b:
            _, rejected, after = await b.ask_all([request()] * 3)
    assert isinstance(rejected, Interrupted)
    assert after.text == "fine"


async def test_a_storm_of_faults_loses_no_request_and_pays_for_each_once(route, tmp_path, monkeypatch):
    hurry(monkeypatch)
    storm = [Fail(429), Fail(500), DROP, HTML, Fail(503)] * 2
    with Loopback(*storm, lambda asked: Say(asked.prompt, after=0.01)).patch(monkeypatch) as server:
        async with bench(tmp_path, f"{route}/m", concurrency=8) as b:
            replies = await b.ask_all([request(str(n), str(n)) for n in range(30)])
            assert [reply.text for reply in replies] == [str(n) for n in range(30)]
            assert len(await b.events(CallFailed)) == len(storm)
    assert len(server.asked) == 30 + len(storm)
    assert server.most_in_flight <= 8


async def test_the_sdks_pool_does_not_hold_back_concurrency(route, tmp_path, monkeypatch):
    def once_all_have_come(_):
        while server.most_in_flight < 40 and not server.closing.wait(0.01):
            pass
        return "fine"

    with Loopback(once_all_have_come).patch(monkeypatch) as server:
        async with bench(tmp_path, f"{route}/m", concurrency=40, timeout_seconds=PATIENCE) as b:
            assert {reply.text for reply in await b.ask_all([request()] * 40)} == {"fine"}


async def test_a_slow_reply_times_out_and_is_asked_for_again(route, tmp_path, monkeypatch):
    hurry(monkeypatch)
    monkeypatch.setattr(Retries, "MOST_TIMEOUTS", PATIENCE)  # a busy machine makes other attempts slow too
    with Loopback(Say("late", after=PATIENCE), "in time").patch(monkeypatch):
        async with bench(tmp_path, f"{route}/m", timeout_seconds=1) as b:
            assert (await b.ask()).text == "in time"
            assert "no reply in 1 s" in (await b.events(CallFailed))[0].error


async def test_a_closed_port_interrupts_at_no_cost_and_hides_the_urls_password(route, tmp_path, monkeypatch):
    hurry(monkeypatch, patience=0.05)
    with closed_port() as port:
        for name, url in endpoints(f"http://127.0.0.1:{port}").items():
            monkeypatch.setenv(name, url.replace("//", f"//me:{KEY}@") if route == "openai" else url)
        async with bench(tmp_path, f"{route}/m") as b:
            with pytest.raises(Interrupted, match=r"cannot connect to http://.*127.0.0.1") as raised:
                await b.ask()
            assert b.gateway.budget.spent.calls == 0
    assert KEY not in "".join(traceback.format_exception(raised.value))


def credential(asked):
    return (asked.headers.get("x-api-key") or asked.headers["authorization"]).split()[-1]


@pytest.mark.parametrize("bearer", [True, False])
async def test_no_credential_is_recorded_even_if_the_server_echoes_it(route, bearer, tmp_path, monkeypatch):
    hurry(monkeypatch)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK" if bearer else "AWS_SESSION_TOKEN", KEY)
    answers = [
        lambda asked: Fail(500, str(asked.headers)),
        lambda asked: Say(f"Your key is {KEY}", reasoning=KEY),
        lambda asked: Fail(401, f"Wrong key: {credential(asked)}"),
    ]
    with Loopback(*answers).patch(monkeypatch) as server:
        async with bench(tmp_path, f"{route}/m") as b:
            await b.ask()
            with pytest.raises(Interrupted, match="Wrong key") as raised:
                await b.ask()
            recorded = [await b.rows("FROM events"), await b.rows("FROM texts"), b.gateway.unusable]
    sent = credential(server.asked[-1])
    assert (sent == KEY) == (bearer or route in ("anthropic", "openai"))
    shown = str(recorded) + "".join(traceback.format_exception(raised.value))
    assert KEY not in shown
    assert sent[:40] not in shown


async def test_a_request_is_recorded_before_it_is_sent_and_its_connection_is_kept_alive(
    route, tmp_path, monkeypatch
):
    def answer(asked):
        recorded = portal.call(b.rows, "SELECT attempt, outcome FROM requests ORDER BY seq")
        seen.append(([tuple(row.values()) for row in recorded], kept_alive()))
        return "fine" if asked.number else Fail(503)

    def kept_alive():
        (ours,) = (each for each in psutil.Process().net_connections() if each.raddr == server.server_address)
        with socket.fromfd(ours.fd, ours.family, ours.type) as connection:
            return bool(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))

    seen = []
    hurry(monkeypatch)
    with Loopback(answer).patch(monkeypatch) as server:
        async with BlockingPortal() as portal, bench(tmp_path, f"{route}/m") as b:
            await b.ask()
            assert await b.folded_spend() == b.gateway.budget.spent
    assert seen == [([(1, None)], True), ([(1, "failed"), (2, None)], True)]


async def test_a_stream_that_is_cut_halfway_is_no_reply_and_may_be_billed(route, monkeypatch):
    proof = "by\n  simp\n" * 20
    cuts = [Say(proof, cut=how) for how in ("dropped", "closed", "error")]
    *errors, page, late = await outcomes_of(route, monkeypatch, *cuts, HTML, Say(proof, cut="late"))
    assert [(type(error), error.maybe_billed) for error in errors] == [(TransientError, True)] * 3
    assert [error.throttled for error in errors] == [False, False, True]
    assert (type(page), page.maybe_billed) == (TransientError, False)
    if route == "mantle":  # whose last event is the reply
        assert isinstance(late, TransientError)
    else:
        assert (late.text, late.stop) == (proof, "end")


@pytest.mark.parametrize("stream", [True, False])
async def test_a_providers_fault_is_never_the_models_attempt(route, stream, monkeypatch):
    endings = ["abort", "insufficient_system_resource", "newly_invented"]
    at_limit = Fail(400, "Could not finish the message because max_tokens or model output limit was reached.")
    answers = [*(Say("half a pro", stop=ending) for ending in endings), at_limit]
    *errors, cut = await outcomes_of(route, monkeypatch, *answers, stream=stream)
    assert [type(error) for error in errors] == [TransientError, TransientError, UnknownEnding]
    assert all(error.maybe_billed for error in errors)
    assert (cut.text, cut.stop) == ("", "length")


async def test_a_server_that_will_not_stream_or_cache_is_asked_without(route, tmp_path, monkeypatch):
    def answer(asked):
        if "cache" in str(asked.body):
            return Fail(400, "This model does not allow prompt caching.")
        return (
            Fail(400, "Your organization must be verified to stream this model.") if asked.streams else "fine"
        )

    hurry(monkeypatch)
    with Loopback(answer).patch(monkeypatch):
        async with bench(tmp_path, f"{route}/claude-x") as b:
            assert {reply.text for reply in await b.ask_all([request(stable=5)] * 3)} == {"fine"}
            assert b.gateway.budget.spent.calls == 3


async def test_a_default_reply_limit_comes_down_to_the_servers_and_the_users_own_does_not(
    route, tmp_path, monkeypatch
):
    def answer(asked):
        too_large = Fail(400, "max_tokens is too large: 32000. Model x-2024-08-06 supports at most 16,384.")
        return too_large if "32000" in str(asked.body) else "fine"

    with Loopback(answer).patch(monkeypatch) as server:
        async with bench(
            tmp_path, f"{route}/m", concurrency=1, sampling=Sampling(reasoning_effort="low")
        ) as b:
            await b.ask_all([request()] * 3)
            assert [reply.max_tokens for reply in await b.events(ModelReplied)] == [16384] * 3
            assert len(server.asked) == 4
            with pytest.raises(Interrupted, match="--output-tokens"):
                await b.ask(request(max_tokens=32000))
