"""Independent draws, pass@k, and sampling beside repair."""

import random
from collections import defaultdict
from itertools import combinations
from statistics import fmean

import duckdb
import numpy as np
import pytest
from runs import ask, count, run_toy
from toy import ToyModel, toy_tasks

import refold
from refold.analysis.comparison import comparison_tables
from refold.analysis.status import status_tables
from refold.events.checks import Task
from refold.events.database import packaged_sql
from refold.runtime.models.base import Reply


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.duckdb"


async def test_equal_draws_of_one_prompt_each_count_and_are_checked_once(log):
    model = ToyModel(answer=lambda brief: "qed" if brief.j % 2 else "errors 1 goals 0")
    await run_toy(log, toy_tasks(1), model, controllers="sampling", calls=8, seeds=[1, 2])
    assert ask(log, "SELECT count(*), count(DISTINCT prompt) FROM calls") == [(16, 1)]
    assert ask(log, "SELECT count(*), sum(v) FROM candidates") == [(16, 8)]
    assert (count(log, "checks"), count(log, "charges WHERE parent IS NOT NULL OR miss IS NOT NULL")) == (
        2,
        0,
    )
    assert ask(log, "SELECT min(rate), max(k), max(low) FROM pass_at_k") == [(0.5, 16, None)]


@pytest.mark.parametrize("seed", range(4))
async def test_pass_at_k_is_the_mean_over_every_subset_of_the_draws(log, seed):
    rng = random.Random(seed)
    calls, seeds = rng.randint(2, 5), list(range(rng.randint(1, 2)))
    tasks = [Task(f"t{n}", f"f{rng.randrange(9)}", "toy", f"theorem t{n}\nsorry\n") for n in range(25)]
    chances = {task.id: rng.choice([0, 0.1, 0.5, 0.9, 1]) for task in tasks}
    drawn = defaultdict(list)

    def answer(brief):
        drawn[brief.task.id].append(solves := rng.random() < chances[brief.task.id])
        return "qed" if solves else rng.choice(["cheat", "errors 1 goals 0", Reply("", "length")])

    await run_toy(log, tasks, ToyModel(answer=answer), controllers="sampling", calls=calls, seeds=seeds)
    rows = ask(log, "SELECT k, rate, low, high FROM pass_at_k")
    assert [k for k, *_ in rows] == list(range(1, calls * len(seeds) + 1))
    for k, rate, low, high in rows:
        assert rate == pytest.approx(fmean(fmean(map(any, combinations(each, k))) for each in drawn.values()))
        assert 0 <= low < rate < high <= 1


async def test_draws_that_stop_at_a_solve_count_in_their_order_which_keeps_the_estimate_unbiased(log):
    model = ToyModel(answer=lambda brief: "qed" if (brief.task.id, brief.j) == ("t0", 3) else "cheat")
    await run_toy(log, toy_tasks(2), model, controllers="sampling", stop="solved")
    assert len(model.asked) == 4 + 6
    assert [rate for (rate,) in ask(log, "SELECT rate FROM pass_at_k")] == [0, 0, 0.5, 0.5, 0.5, 0.5]


async def test_the_interval_is_over_families_so_copies_of_a_task_do_not_narrow_it(log):
    model = ToyModel(answer=lambda brief: "qed" if brief.task.family < "f4" else "cheat")
    for copies in (1, 5):
        tasks = [Task(f"t{n}", f"f{n % 10}", "toy", f"theorem t{n}\nsorry\n") for n in range(10 * copies)]
        await run_toy(log, tasks, model, controllers="sampling", calls=1)
    single, copied = ask(log, "SELECT rate, low, high FROM pass_at_k")
    assert single == pytest.approx(copied)
    assert single == pytest.approx((0.4, 0.139, 0.733), abs=0.002)  # Wilson's, of 9 (z / t)^2 trials


@pytest.mark.parametrize(("families", "truth"), [(6, 0.5), (12, 0.1), (60, 0.3)])
def test_the_interval_covers_the_true_rate_when_families_differ_in_size_and_difficulty(families, truth):
    rng, view = np.random.default_rng(0), packaged_sql("refold.events", "views/22_sampling.sql").split(";")[1]
    family = np.repeat(np.arange(400 * families), rng.integers(1, 5, 400 * families))
    rate = rng.binomial(4, rng.beta(truth, 1 - truth, 400 * families)[family]) / 4
    with duckdb.connect() as sql:
        sql.register("drawn", {"family": family, "rate": rate})
        columns = (
            f"family // {families} AS run, 0 AS model, 0 AS controller, 1 AS k, 0 AS tokens, 0 AS dollars"
        )
        sql.execute(f"CREATE VIEW task_pass_at_k AS SELECT *, {columns} FROM drawn; {view}")
        (covered,) = sql.execute(f"SELECT avg(({truth} BETWEEN low AND high)::INT) FROM pass_at_k").fetchone()
    assert covered >= 0.93


async def test_status_compare_and_the_report_set_repair_beside_sampling_at_equal_cost(log, tmp_path):
    def answer(brief):
        """Repair pays thrice as much a call and solves at its third. A draw solves one task of the four."""
        solves = brief.task.id == "t0" if brief.draw else brief.j == 3
        return Reply(f"```toy\n{'qed' if solves else 'cheat'}\n```", "end", 100 if brief.draw else 300, 0)

    priced = {"toy": {"price": {"input": 1000.0, "output": 0.0}}}
    arms = ["branchcredit", "sampling"]
    await run_toy(log, toy_tasks(4), ToyModel(answer=answer), controllers=arms, calls=10, options=priced)
    status, compared = refold.Log(log).status(), refold.Log(log).compare(*arms)
    # Sampling spends 100 x (1 + 3 x 10) / 4 tokens a task: 175/300 of the way to repair's solves.
    expected = [(10, 1, 0.25), (775, 175 / 300, 0.25), (0.775, 175 / 300, 0.25)]
    for found in (status.equal_cost, compared.equal_cost):
        assert [(at.budget, at.rate_a, at.rate_b) for at in found] == [pytest.approx(at) for at in expected]
    assert all(at.interval[0] < 100 * (at.rate_a - at.rate_b) < at.interval[1] for at in compared.equal_cost)
    assert "single prompt" in compared.confounds[0]
    for tables in (status_tables(status), comparison_tables(compared)):
        assert "At equal cost" in [table.title for table in tables]
    refold.Log(log).report(tmp_path / "report.html")
    assert "Solves against dollars" in (tmp_path / "report.html").read_text()
