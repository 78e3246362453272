from collections import Counter, defaultdict

import anyio
import pytest
import toy
from commands import refold_in_process  # noqa: F401
from planted import run_planted
from runs import ask, commitments, count, run_toy

from refold.analysis.comparison import compare
from refold.analysis.fork_outcomes import Fork, fork_results, fork_tables, summarise
from refold.events.errors import RefoldError
from refold.events.forks import ForksSampled
from refold.events.reader import open_reader
from refold.events.runs import Caps
from refold.projections.funnel import audit
from refold.runtime.experiments.forking import fork
from refold.runtime.runs.jobs import resume


@pytest.fixture
def log(tmp_path):
    return tmp_path / "refold.duckdb"


def test_the_papers_forks():
    outcomes = [(False, True), (False, True), (True, False), (True, True), (False, False)]
    forks = [Fork(f"f{n}", "", 1, "", *pair, None) for n, pair in enumerate(outcomes)]
    result = summarise(ForksSampled("r1", "branchcredit", "promoted", 0, 80, 5), "r2", forks)
    assert fork_tables(result)[0].rows == [
        ("forced against recorded", 2, 1, 2, 0.6, "[0.231, 0.882]", 1.0, 1.0)
    ]


async def test_a_fork_may_sample_only_some_of_a_runs_models(log):
    toy.register(toy.ToyModel("other"))
    await run_toy(log, toy.toy_tasks(20), models=["toy", "other"])
    result = await fork(log, points=1)
    outcome = result.outcome
    assert (outcome.complete, len(result.forks)) == (True, 1)


async def test_the_audit_and_the_forks_find_a_planted_effect(log):
    await run_planted(log, toy.toy_tasks(30), ["promoted", "branchcredit"])
    with open_reader(log) as reader:
        before = audit(reader, controller="branchcredit"), compare(reader, "promoted", "branchcredit")
    assert before[0].settled_by["p"] == 30
    assert before[0].promoted.paths == 30
    result = await fork(log, points=25, control=True)
    outcome = result.outcome
    assert outcome.complete
    assert (result.sample.controller, result.sample.eligible, len(result.forks)) == ("branchcredit", 30, 25)
    assert result.against_control.family_p < 0.001 < 0.05 < result.noise.family_p
    assert "the forced choice helps" in result.conclusion
    assert count(log, "calls WHERE run = 'r2'") == 25 * 2 * 2  # the inherited round is not paid for again
    assert count(log, "(SELECT DISTINCT request FROM calls)") == count(log, "calls")
    with open_reader(log) as reader:
        assert (
            audit(reader, controller="branchcredit"),
            compare(reader, "promoted", "branchcredit"),
        ) == before


async def test_under_a_null_forks_change_outcomes_in_no_direction(log):
    await run_planted(log, toy.toy_tasks(40), ["branchcredit"], chances=(0.3, 0.3))
    result = await fork(log, points=40, control=True)
    assert result.gains + result.harms > 10
    assert result.noise.gains + result.noise.harms > 10
    assert "no direction is established" in result.conclusion


async def test_a_fork_inherits_its_past_and_descends_from_the_forced_choice(log):
    await run_toy(log, toy.toy_tasks(40), seeds=[1, 2], calls=8)
    result = await fork(log, "v,i,j", points=50)
    assert {each.round for each in result.forks} == {1, 2, 3}
    assert max(Counter(each.family for each in result.forks).values()) == 2
    rounds = defaultdict(list)
    for episode, *rest in ask(log, "SELECT episode, pool, winner, adopted, calls FROM rounds ORDER BY round"):
        rounds[episode].append(rest)
    for each in result.forks:
        old, new, at = rounds[each.origin], rounds[each.episode], each.round - 1
        pool, winner, adopted, _ = new[at]
        assert (new[:at], pool, len(new)) == (old[:at], old[at][0], 4)
        assert winner == pool[1]["j"] != old[at][1]
        parents = {call["parent"] for call in new[at + 1][3]}
        assert (pool[1]["candidate"] in parents) == adopted


async def test_forks_obey_caps_resume_and_repeat_with_their_seed(log):
    await run_planted(log, toy.toy_tasks(12), ["branchcredit"])
    whole = await fork(log, points=6, seed=3)
    capped = await fork(log, points=6, seed=3, caps=Caps(calls=5))
    outcome = capped.outcome
    assert not outcome.complete
    assert count(log, "calls WHERE run = 'r3'") <= 5
    assert capped.unfinished == 6 - (capped.gains + capped.harms + capped.unchanged) > 0
    assert (await resume(log, caps=Caps(calls=100))).complete
    assert commitments(log, "run = 'r3'") == commitments(log, "run = 'r2'")
    with open_reader(log) as reader:
        assert fork_results(reader).gains == whole.gains
    other = await fork(log, points=6, seed=4)
    assert {each.origin for each in other.forks} != {each.origin for each in whole.forks}


async def test_no_disagreement_makes_no_run_and_an_ungated_rule_is_refused(log):
    await run_planted(log, toy.toy_tasks(3), ["branchcredit"])
    result = await fork(log, "creditfree")
    outcome = result.outcome
    assert (outcome, result.wilson, result.sign_p, count(log, "runs")) == (None, None, 1.0, 1)
    assert "nothing to fork" in fork_tables(result)[0].note
    with pytest.raises(RefoldError, match="does not start with v,i"):
        await fork(log, "c")


def test_the_command_stops_at_its_cap_and_prints_results_later(log, refold):
    anyio.run(run_toy, log, toy.toy_tasks(10))
    assert "at least 0" in refold("fork", "--max-calls=-1", status=2).stderr
    assert "refold resume" in refold("fork", "--rule", "v,i,j", "--max-calls", 1, status=1).stderr
    assert refold("fork", "--results", "--json").json["conclusion"] == "No fork has finished."
