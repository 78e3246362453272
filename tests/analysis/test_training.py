import pytest
import toy
from imported import import_rows, outcome_rows
from planted import run_planted
from runs import ALL_FOUR, COUPLED, ask, run_toy

from refold.analysis.training import preference_pairs, verified_repairs
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.runtime.experiments.forking import fork


@pytest.fixture
def log(tmp_path):
    return tmp_path / "refold.duckdb"


def rows(log, kind, run=None):
    with open_reader(log) as reader:
        return list(kind(reader, run))


def scripted(*proofs):
    return toy.ToyModel(answer=lambda brief: proofs[brief.j - 1])


async def test_the_repairs_are_the_distinct_verified_files_each_with_its_own_exchange(log):
    await run_toy(log, toy.toy_tasks(30), controllers=ALL_FOUR)
    repairs = rows(log, verified_repairs)
    verified = "SELECT task, text FROM candidate_files NATURAL JOIN checks WHERE verdict = 'solved'"
    assert len(repairs) > 10
    assert sorted((each.task, each.repaired) for each in repairs) == sorted(ask(log, verified))
    for each in repairs:
        assert each.broken == f"theorem {each.task}\nerrors 2 goals 0\n"
        assert f"theorem {each.task}\n" in each.prompt
        assert each.repaired.splitlines()[1] in each.completion


async def test_a_proof_found_after_a_solve_is_marked(log):
    await run_toy(log, toy.toy_tasks(1), scripted("qed a", "qed b", "qed a", "qed c"), calls=4)
    found = [(each.repaired.split()[-1], each.after_solve) for each in rows(log, verified_repairs)]
    assert found == [("a", False), ("b", False), ("c", True)]


async def test_coupled_arms_give_one_pair_with_both_prompts(log):
    model = scripted("errors 3 goals 0", "errors 1 goals 0")
    await run_toy(log, toy.toy_tasks(1), model, controllers=COUPLED, calls=2)
    (pair,) = rows(log, preference_pairs)
    assert (pair.chosen, pair.rejected) == ("```toy\nerrors 1 goals 0\n```", "```toy\nerrors 3 goals 0\n```")
    assert (pair.family, pair.decided_by, pair.controllers, pair.same_parent) == ("f0", "e", COUPLED, True)
    assert "Attempt 2 " in pair.prompt and "Attempt 1 " in pair.rejected_prompt
    assert pair.chosen_call.strategy != pair.rejected_call.strategy


@pytest.mark.parametrize(
    "proofs",
    [("errors 1 goals 0 a", "errors 1 goals 0 b"), ("sorry", "cheat"), ("qed", ""), ("qed", "qed")],
    ids=["a tie", "two breaches", "no candidate", "a duplicate"],
)
async def test_siblings_that_teach_nothing_make_no_pair(log, proofs):
    await run_toy(log, toy.toy_tasks(1), scripted(*proofs), calls=2)
    assert rows(log, preference_pairs) == []


async def test_a_pair_on_which_arms_disagree_is_left_out_and_so_is_what_a_fork_inherits(log):
    await run_planted(log, toy.toy_tasks(4), ["branchcredit"], chances=(0.5, 0.5))
    await run_planted(log, toy.toy_tasks(4), ["branchcredit", "promoted"], chances=(0.5, 0.5))
    await fork(log, "promoted", run="r1")

    def of_first_round(run):
        return [pair for pair in rows(log, preference_pairs, run) if pair.chosen_call.j <= 2]

    assert [len(of_first_round(run)) for run in ("r1", "r2", "r3")] == [4, 0, 0]


async def test_a_wider_pool_gives_every_pair_that_its_rule_tells_apart(log):
    await run_toy(log, toy.toy_tasks(1), scripted("hang", "qed", "errors 1 goals 0"), calls=3, width=3)
    found = {
        (each.chosen_call.j, each.rejected_call.j, each.decided_by) for each in rows(log, preference_pairs)
    }
    assert found == {(2, 1, "v"), (2, 3, "v"), (3, 1, "p")}


def test_an_import_has_nothing_to_export(log, tmp_path):
    import_rows(tmp_path, outcome_rows("a", [True]))
    with pytest.raises(RefoldError, match="the log has no repair"):
        rows(log, verified_repairs)
    with pytest.raises(RefoldError, match="has no repairs to export"):
        rows(log, preference_pairs, "r1")
