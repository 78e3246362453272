import time

import anyio
import pytest
from gateways import FINE, Scripted, bench, hurry, request
from runs import PATIENCE, until

from refold.events.log import Log
from refold.events.runs import CallFailed, ModelReplied
from refold.runtime.interruption import Interrupted
from refold.runtime.models.base import ModelUnusable, PromptTooLong, Reply, TransientError
from refold.runtime.models.replies import recording as replies

DOWN = TransientError("down")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    hurry(monkeypatch)


def many(count):
    return [request(str(number)) for number in range(count)]


async def test_every_attempt_is_recorded_and_only_the_reply_is_paid(tmp_path):
    async with bench(tmp_path, Scripted(DOWN, DOWN, FINE)) as b:
        assert await b.ask() == FINE
        assert [(f.attempt, f.will_retry) for f in await b.events(CallFailed)] == [(1, True), (2, True)]
        assert await b.rows("SELECT attempt, episode, dollars FROM calls") == [
            {"attempt": 3, "episode": "e", "dollars": None}
        ]
        assert b.gateway.budget.spent.calls == 1


async def test_retry_after_is_waited_out(tmp_path):
    async with bench(tmp_path, Scripted(TransientError("slow", throttled=True, retry_after=0.2), FINE)) as b:
        started = time.monotonic()
        await b.ask()
        assert time.monotonic() - started >= 0.2


async def test_a_retry_after_of_hours_interrupts_at_once(tmp_path):
    async with bench(tmp_path, Scripted(TransientError("daily quota", retry_after=7200))) as b:
        with pytest.raises(Interrupted, match="daily quota"):
            await b.ask()


async def test_a_dead_endpoint_halts_the_model_without_trying_the_whole_queue(tmp_path, monkeypatch):
    hurry(monkeypatch, patience=0.1)
    async with bench(tmp_path, Scripted(DOWN), concurrency=4) as b:
        outcomes = await b.ask_all(many(200))
        assert all(isinstance(outcome, Interrupted) for outcome in outcomes)
        assert "down" in b.gateway.halted(b.name)
        assert not b.gateway.unusable
        assert len({failure.request for failure in await b.events(CallFailed)}) <= 8


async def test_a_busy_server_that_is_slowly_answering_others_is_not_given_up(tmp_path, monkeypatch):
    class OneAtATime:
        name, busy = "one", False

        async def complete(self, request):
            if self.busy:
                raise TransientError("no free slot")
            self.busy = True
            await anyio.sleep(0.6 if request.key == "0" else 0)
            self.busy = False
            return FINE

    hurry(monkeypatch, patience=0.3)
    async with bench(tmp_path, OneAtATime()) as b:
        assert await b.ask_all(many(2)) == [FINE] * 2


async def test_a_request_that_always_fails_is_given_up_alone(tmp_path):
    model = Scripted(lambda asked: DOWN if asked.key == "poison" else FINE, seconds=0.001)
    async with bench(tmp_path, model) as b, anyio.create_task_group() as group:

        async def keep_asking():
            while True:
                await b.ask()

        group.start_soon(keep_asking)
        with pytest.raises(Interrupted, match="gave up"):
            await b.ask(request("poison"))
        assert b.gateway.halted(b.name) is None
        group.cancel_scope.cancel()


async def test_concurrency_falls_under_throttling_and_recovers(tmp_path):
    class Throttling(Scripted):
        allowed, refused, awaited = 3, 0, 0

        async def complete(self, request):
            if self.in_flight == self.allowed:
                self.refused += 1
                raise TransientError("429", throttled=True)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            await anyio.sleep(0.001)
            await until(lambda: self.most_in_flight >= self.awaited)
            self.in_flight -= 1
            return FINE

    model = Throttling()
    async with bench(tmp_path, model, concurrency=16) as b:
        assert await b.ask_all(many(300)) == [FINE] * 300
        assert 0 < model.refused < 150
        model.allowed = 100
        await b.ask_all(many(360))
        model.awaited = 16
        assert await b.ask_all(many(40)) == [FINE] * 40
        assert model.most_in_flight == 16


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        (ModelUnusable("bad key"), "scripted: bad key"),
        (KeyError("oops"), "scripted: raised KeyError: 'oops'"),
        ("a bare string", "must return a Reply"),
        (Reply("x", "done"), "stop must be one of"),
    ],
)
async def test_a_faulty_model_is_stopped_at_once_with_the_cause(tmp_path, outcome, reason):
    model = Scripted(outcome)
    async with bench(tmp_path, model, concurrency=2) as b:
        outcomes = await b.ask_all(many(20))
        assert all(isinstance(error, Interrupted) and reason in str(error) for error in outcomes)
        assert reason in b.gateway.unusable["scripted"]
        assert model.calls == 2


async def test_a_prompt_too_long_fails_its_own_request_only(tmp_path):
    async with bench(tmp_path, Scripted(PromptTooLong("long"), FINE)) as b:
        with pytest.raises(PromptTooLong):
            await b.ask()
        assert await b.ask() == FINE


async def test_stopping_wakes_those_who_wait_and_lets_calls_in_flight_land(tmp_path):
    model = Scripted(TransientError("later", retry_after=100), FINE, seconds=0.05)
    async with bench(tmp_path, model, concurrency=2) as b, anyio.create_task_group() as group:

        async def stop():
            while model.calls < 3:
                await anyio.sleep(0)
            b.gateway.stop("Ctrl-C")
            await b.gateway.drained()
            assert model.in_flight == 0

        group.start_soon(stop)
        with anyio.fail_after(90):  # short of the wait that it must be woken from
            outcomes = await b.ask_all(many(10))
        assert outcomes[1:3] == [FINE, FINE]
        assert {str(error) for error in (outcomes[0], *outcomes[3:])} == {"Ctrl-C"}
        assert len(await b.events(ModelReplied)) == 2


async def test_no_call_is_paid_for_while_the_log_is_in_trouble(tmp_path, monkeypatch):
    model = Scripted()
    async with bench(tmp_path, model) as b:
        monkeypatch.setattr(Log, "trouble", "the disk is full")
        with pytest.raises(Interrupted, match="disk is full"):
            await b.ask()
    assert model.calls == 0


async def test_a_silent_model_times_out_three_times_and_each_counts_as_billed(tmp_path):
    async with bench(tmp_path, Scripted(seconds=100), timeout_seconds=0.01) as b:
        with pytest.raises(Interrupted, match="timeout_seconds"):
            await b.ask()
        assert b.gateway.budget.spent.calls == 3
        assert await b.folded_spend() == b.gateway.budget.spent


async def test_a_cancelled_call_is_recorded_and_frees_its_slot(tmp_path):
    model = Scripted(seconds=2 * PATIENCE)
    async with bench(tmp_path, model, concurrency=1) as b:
        async with anyio.create_task_group() as group:
            group.start_soon(b.ask_all, many(5))
            await until(lambda: model.calls)
            group.cancel_scope.cancel()
        assert [failure.error for failure in await b.events(CallFailed)] == ["abandoned in flight"]
        model.seconds = 0
        with anyio.fail_after(PATIENCE):
            assert await b.ask_all(many(3)) == [FINE] * 3


@pytest.mark.parametrize(("text", "stop"), [("a\ud800b\0c", "end"), ("x" * 101, "length")])
async def test_the_reply_returned_is_the_reply_recorded(tmp_path, monkeypatch, text, stop):
    monkeypatch.setattr(replies, "REPLY_CHARS", 100)
    async with bench(tmp_path, Scripted(Reply(text, "end", -5, 10**30, "\udfff", "\ud800"))) as b:
        reply = await b.ask()
        (row,) = await b.rows("SELECT * FROM calls JOIN texts ON texts.id = calls.reply")
        assert (row["text"], row["stop"], row["output_tokens"]) == (reply.text, stop, reply.output_tokens)
        assert reply.stop == stop
        assert len(reply.text) <= 100


async def test_the_first_reply_that_is_cut_brings_one_warning_that_names_the_option(tmp_path, caplog):
    async with bench(tmp_path, Scripted(FINE, Reply("", "length", 100, 20)), concurrency=1) as b:
        await b.ask_all(many(5))
    assert caplog.text.count("--output-tokens") == 1
    assert "1 of 2" in caplog.text
