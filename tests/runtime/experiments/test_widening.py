import pytest
from msgspec.structs import replace
from runs import commitments, count, run_toy
from toy import ToyModel, register, toy_tasks

import refold
from refold.events.errors import RefoldError
from refold.events.runs import Caps


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.duckdb"


async def test_a_run_widened_on_every_axis_is_the_run_that_began_that_wide_and_costs_the_same(log, tmp_path):
    tasks, arms = toy_tasks(3), ["branchcredit", "creditfree", "sampling"]
    first, second = ToyModel(), register(ToyModel("other"))
    await run_toy(log, tasks[:2], first, seeds=1, calls=4)
    await refold.aio.resume(log=log, controllers=arms)
    assert not (await refold.aio.resume(log=log, seeds=[2, 1], tasks=tasks, caps=Caps(calls=30))).complete
    assert (await refold.aio.resume(log=log, models="other", caps=Caps(calls=999))).complete
    paid, events = first.asked + second.asked, count(log, "events")
    await refold.aio.resume(log=log, seeds=2, tasks=tasks, models="other", controllers="Sampling")
    assert count(log, "events") == events

    whole = tmp_path / "whole.duckdb"
    await run_toy(whole, tasks, models=["toy", "other"], controllers=arms, seeds=[1, 2], calls=4)
    for model in ("toy", "other"):
        assert commitments(log, f"model = '{model}'") == commitments(whole, f"model = '{model}'")
    assert len(paid) == len(set(paid)) == count(whole, "calls")
    assert count(log, "checks") == count(whole, "checks")
    status = refold.Log(log).status()
    assert (status.finished, status.planned, status.pass_at_k[-1].k) == (36, 36, 8)
    assert refold.Log(log).compare("creditfree", "sampling").pairs == 12


async def test_what_would_change_the_meaning_of_recorded_episodes_is_refused(log):
    (task,) = toy_tasks(1)
    await run_toy(log, [task], controllers="mine=v,i,-e", calls=1)
    events = count(log, "events")
    for additions, message in [
        ({"tasks": replace(task, text="theorem t0\nsorry\n")}, "another task with the id 't0'"),
        ({"controllers": "mine=v,i,c"}, "another rule named 'mine'"),
        ({"options": {"toy": {"sampling": {"temperature": 1}}}}, "another sampling"),
        ({"models": "nobody"}, "unknown model"),
        ({"controllers": "selective"}, "refold learn"),
    ]:
        with pytest.raises(RefoldError, match=message):
            await refold.aio.resume(log=log, **additions)
    assert count(log, "events") == events
