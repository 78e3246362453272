import anyio
import pytest
from msgspec.structs import replace
from runs import ALL_FOUR, COUPLED, ask, commitments, count, run_toy, until
from toy import ToyModel, ToyVerifier, register, toy_tasks

from refold.events.errors import RefoldError
from refold.events.runs import Caps
from refold.runtime.interruption import Interrupted
from refold.runtime.runs.execution import Facilities
from refold.runtime.runs.jobs import resume


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.duckdb"


async def test_coupled_arms_pay_for_at_most_half_and_each_is_as_it_would_be_alone(log):
    model = ToyModel(seconds=0.002)
    await run_toy(log, toy_tasks(30), model, controllers=COUPLED, seeds=[17, 43])
    assert len(model.asked) == len(set(model.asked)) == count(log, "calls")
    assert count(log, "calls") <= count(log, "charges") / 2
    assert count(log, "charges") == 30 * 2 * 3 * 6
    together = {arm: commitments(log, f"controller = '{arm}'") for arm in COUPLED}
    assert [row[3:] for row in together["promoted"]] != [row[3:] for row in together["creditfree"]]
    for number, arm in enumerate(COUPLED, 2):
        await run_toy(log, toy_tasks(30), controllers=arm, seeds=[17, 43])
        assert commitments(log, f"run = 'r{number}'") == together[arm]


async def test_independent_arms_each_pay_for_their_own(log):
    await run_toy(log, toy_tasks(3), controllers=COUPLED, independent=True)
    assert count(log, "calls") == count(log, "charges") == 54


async def test_identical_candidates_are_checked_once(log):
    model = ToyModel(answer=lambda brief: f"errors {1 + brief.j % 2} goals 1", seconds=0.002)
    await run_toy(log, toy_tasks(2), model, controllers=ALL_FOUR, seeds=[1, 2, 3])
    assert count(log, "checks") == 4


async def test_tasks_that_verify_or_do_not_compile_are_counted_and_cost_no_call(log):
    fine, broken = toy_tasks(1, "qed")[0], toy_tasks(2, "errors 1 goals 0 nonsense")[1]
    with pytest.raises(RefoldError, match=r"(?s)no task could be admitted.*t0: it already verifies.*t1: its"):
        await run_toy(log, [fine, broken])
    assert ask(log, "SELECT task, status FROM tasks ORDER BY task") == [
        ("t0", "verifies"),
        ("t1", "statement"),
    ]
    assert count(log, "calls") == count(log, "episodes") == 0


async def test_a_slow_pool_holds_back_new_episodes(log, monkeypatch):
    check, waiting, most = ToyVerifier.check, set(), 0

    async def slow(self, task, candidate, limits):
        nonlocal most
        waiting.add(task.id)
        most = max(most, len(waiting))
        await until(lambda: most > 1)
        await anyio.sleep(0.005)
        waiting.discard(task.id)
        return await check(self, task, candidate, limits)

    monkeypatch.setattr(ToyVerifier, "check", slow)
    await run_toy(log, toy_tasks(20), facilities=Facilities(in_flight=4))
    assert 1 < most <= 4


async def test_a_bound_far_above_the_work_costs_nothing(log):
    assert (await run_toy(log, toy_tasks(2), facilities=Facilities(in_flight=10**30))).complete


async def test_a_capped_run_resumes_to_the_same_commitments_and_asks_nothing_twice(log, tmp_path):
    design = {"controllers": ALL_FOUR, "seeds": [17, 43]}
    await run_toy(tmp_path / "unbroken.duckdb", toy_tasks(10), **design)
    model = ToyModel(seconds=0.002)
    outcome = await run_toy(log, toy_tasks(10), model, caps={"calls": 25}, **design)
    assert (outcome.complete, count(log, "calls")) == (False, 25)
    assert count(log, "episodes WHERE status = 'interrupted'") > 0
    assert not (await resume(log)).complete
    assert not (await resume(log, caps=Caps(calls=101))).complete
    assert count(log, "calls") == 101
    assert (await resume(log, caps=Caps(calls=10_000))).complete
    assert len(model.asked) == len(set(model.asked))
    assert commitments(log) == commitments(tmp_path / "unbroken.duckdb")
    assert count(log, "checks") == count(tmp_path / "unbroken.duckdb", "checks")


@pytest.mark.parametrize("arms", [COUPLED[:1], ALL_FOUR])
@pytest.mark.parametrize("cap", [{"calls": 100}, {"tokens": 25_000}, {"dollars": 0.025}])
async def test_a_tight_cap_is_spent_on_episodes_that_finish(log, cap, arms):
    options = {"toy": {"price": {"input": 1, "output": 1}}}
    design = {"controllers": arms, "sampling": {"max_tokens": 100}, "options": options}
    assert not (await run_toy(log, toy_tasks(96), ToyModel(seconds=0.002), caps=cap, **design)).complete
    of_finished = count(log, "calls JOIN episodes USING (run, episode) WHERE status = 'finished'")
    assert of_finished > count(log, "calls") / 2 > 40
    assert count(log, "episodes WHERE status = 'finished'") > count(log, "episodes") / 2


@pytest.mark.parametrize("cap", [{"calls": 16 * 6}, {"tokens": 10**7}])
async def test_a_cap_that_covers_the_run_holds_no_episode_back(log, cap):
    class Waiting(ToyModel):
        async def complete(self, request):
            reply = await super().complete(request)
            await until(lambda: len(self.asked) >= 16 * 2)
            return reply

    assert (await run_toy(log, toy_tasks(16), Waiting(), caps=cap)).complete


async def test_cancelling_a_run_lets_the_calls_in_flight_land(log):
    class Slow(ToyModel):
        async def complete(self, request):
            reply = await super().complete(request)
            if len(self.asked) == 5:
                scope.cancel()
            await anyio.sleep(0.1)
            return reply

    model = Slow()
    with anyio.CancelScope() as scope:
        await run_toy(log, toy_tasks(20), model)
    assert 5 <= len(model.asked) == count(log, "calls") < 120
    assert ask(log, "SELECT complete, ended_at IS NOT NULL FROM runs") == [(False, True)]
    assert (await resume(log)).complete
    assert len(model.asked) == 120


@pytest.mark.parametrize("trouble", [Interrupted("the cluster is gone"), ZeroDivisionError()])
async def test_trouble_in_a_verifier_loses_no_paid_call_and_is_no_failed_proof(log, monkeypatch, trouble):
    async def broken(self, task, candidate, limits):
        raise trouble

    model = ToyModel(seconds=0.05)
    with monkeypatch.context() as patch:
        patch.setattr(ToyVerifier, "check", broken)
        if isinstance(trouble, Interrupted):
            assert "cluster is gone" in (await run_toy(log, toy_tasks(4), model)).reason
        else:
            with pytest.raises(ZeroDivisionError):
                await run_toy(log, toy_tasks(4), model)
    assert count(log, "calls") == len(model.asked) > 1
    assert count(log, "episodes WHERE solved IS NOT NULL") == count(log, "checks") == 0
    assert (await resume(log)).complete
    assert len(model.asked) == 24


async def test_a_changed_toolchain_is_noticed(log, monkeypatch):
    await run_toy(log, toy_tasks(2), caps={"calls": 3})
    monkeypatch.setenv("TOY_TOOLCHAIN", "toy 2")
    before = count(log, "events")
    with pytest.raises(RefoldError, match=r"'toy 1'.*'toy 2'"):
        await resume(log, caps=Caps(calls=100))
    assert count(log, "events") == before
    assert (await resume(log, caps=Caps(calls=100), accept_changes=True)).complete


@pytest.mark.parametrize(
    ("tasks", "design", "cause"),
    [
        (toy_tasks(1), {"controllers": "c,v,i"}, "does not start with v,i"),
        (toy_tasks(1), {"controllers": "v,i,luck"}, "'luck' is not a field"),
        (toy_tasks(1), {"controllers": "promoted=v,i,c"}, "built-in"),
        (toy_tasks(1), {"seeds": [1, 1]}, "twice"),
        (toy_tasks(1), {"calls": 0}, "calls"),
        (toy_tasks(1), {"models": "nobody/nothing"}, "nobody"),
        (toy_tasks(1) * 2, {}, "two tasks"),
        ([replace(toy_tasks(1)[0], required=("ghost",))], {}, "no declaration named 'ghost'"),
        ([], {}, "no tasks"),
    ],
)
async def test_a_bad_experiment_is_refused_before_there_is_a_log(log, tasks, design, cause):
    register(ToyModel())
    with pytest.raises(RefoldError, match=cause):
        await run_toy(log, tasks, **design)
    assert list(log.parent.iterdir()) == []
