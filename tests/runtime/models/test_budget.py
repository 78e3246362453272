import pytest
from gateways import FINE, Scripted, bench, hurry, request
from hypothesis import given
from hypothesis import strategies as st

from refold.events.errors import RefoldError
from refold.events.runs import Caps, ModelOptions, Price, Sampling
from refold.runtime.interruption import Interrupted
from refold.runtime.models.base import Reply, TransientError
from refold.runtime.models.budget import Budget, Spend, prompt_bytes, require_prices, worst_case
from refold.runtime.models.limits import fit_context
from refold.runtime.models.prices import tariff_of

PRICE = Price(input=3, output=15)
ASKED = request(max_tokens=200)
WORST = worst_case(tariff_of("any", ModelOptions(price=PRICE)), prompt_bytes(ASKED), 200)
HAIKU = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


@pytest.mark.parametrize(("unit", "cap"), [("calls", 17), ("tokens", 3000), ("dollars", 0.02)])
async def test_concurrent_calls_use_up_a_cap_and_never_pass_it(tmp_path, unit, cap):
    model = Scripted(seconds=0.001)
    async with bench(tmp_path, model, Caps(**{unit: cap}), price=PRICE, concurrency=64) as b:
        outcomes = await b.ask_all([ASKED] * 100)
        assert cap - getattr(WORST, unit) < getattr(await b.folded_spend(), unit) <= cap
        assert outcomes.count(FINE) == model.calls
        assert "cap" in b.gateway.halted(b.name)
        assert not b.gateway.unusable


async def test_a_failed_attempt_gives_its_reservation_back(tmp_path, monkeypatch):
    hurry(monkeypatch)
    async with bench(tmp_path, Scripted(*[TransientError("503")] * 3, FINE), Caps(calls=3)) as b:
        assert await b.ask_all([ASKED] * 3) == [FINE] * 3


@pytest.mark.parametrize("outcome", [Reply("no usage"), TransientError("dropped", maybe_billed=True)])
async def test_a_call_of_unknown_cost_counts_at_its_worst(tmp_path, monkeypatch, outcome):
    hurry(monkeypatch)
    model = Scripted(outcome)
    async with bench(tmp_path, model, Caps(dollars=3.5 * WORST.dollars), price=PRICE) as b:
        await b.ask_all([ASKED] * 10)
        assert model.calls == 3
        spent = await b.folded_spend()
        assert (spent.calls, spent.tokens) == (3, 3 * WORST.tokens)
        assert spent.dollars == pytest.approx(3 * WORST.dollars)


async def test_earlier_executions_count_against_the_cap(tmp_path):
    async with bench(tmp_path, Scripted(), Caps(calls=5), Spend(calls=5)) as b:
        with pytest.raises(Interrupted, match="cap of 5 calls"):
            await b.ask()


@given(st.integers(0, 2000), st.lists(st.tuples(st.integers(1, 500), st.floats(0, 1), st.booleans())))
def test_no_order_of_reserving_and_settling_passes_the_cap(cap, steps):
    budget, open_calls = Budget(Caps(tokens=cap), Spend()), []
    for tokens, share, settles in steps:
        if budget.reserve(Spend(1, tokens)):
            open_calls.append((Spend(1, tokens), Spend(1, int(tokens * share))))
        if settles and open_calls:
            budget.settle(*open_calls.pop(0))
        assert budget.in_flight == len(open_calls)
        assert budget.spent.tokens + sum(worst.tokens for worst, _ in open_calls) <= cap


def test_a_money_cap_is_refused_for_a_model_with_no_price():
    models = ["tactics", HAIKU, "openai/my-own-finetune"]
    with pytest.raises(RefoldError, match="openai/my-own-finetune has no known price"):
        require_prices(models, {}, Caps(dollars=1))
    require_prices(models, {models[2]: ModelOptions(price=Price(0, 0))}, Caps(dollars=1))
    require_prices(models, {}, Caps(calls=1, tokens=1))


@pytest.mark.parametrize(
    ("model", "url"),
    [
        (HAIKU, None),
        ("mantle/openai.gpt-5.6-sol", None),
        ("mantle/openai.gpt-oss-120b", None),
        ("openai/gpt-4o", None),
        ("openai/deepseek-chat", "https://api.deepseek.com/v1"),
    ],
)
@given(
    read=st.integers(1, 900_000), written=st.integers(1, 9000), cached=st.tuples(*[st.integers(0, 10**6)] * 2)
)
def test_a_listed_price_never_exceeds_what_was_reserved(model, url, read, written, cached):
    tariff = tariff_of(model, ModelOptions(base_url=url))
    cost = tariff.dollars(Reply("", "end", read, written, "", "", *cached))
    assert 0 < cost <= tariff.at_most(read, written) * (1 + 1e-9)


def test_cached_input_costs_less():
    tariff = tariff_of(HAIKU, ModelOptions())
    assert tariff.dollars(Reply("", "end", 1000, 1, cache_read_tokens=900)) < tariff.dollars(
        Reply("", "end", 1000, 1)
    )


def test_the_context_shrinks_only_for_a_model_known_to_be_small():
    def fitted(model):
        return fit_context(model, ModelOptions(), Sampling(), 60_000)

    assert fitted("bedrock/qwen.qwen3-32b-v1:0") < 32_000
    assert fitted(HAIKU) == fitted("tactics") == fitted("openai/my-own-finetune") == 60_000
