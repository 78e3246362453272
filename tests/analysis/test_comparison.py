from pathlib import Path

import numpy as np
import pytest
import toy
from commands import refold_in_process  # noqa: F401
from imported import import_rows, outcome_rows
from planted import run_planted
from runs import ask, run_toy

from refold.analysis.comparison import compare, comparison_tables
from refold.analysis.statistics import sign_flip_test, sign_test
from refold.events.errors import RefoldError
from refold.events.reader import open_reader

CASES = Path(__file__).parent / "cases/outcomes"


def compared(log, a, b, **options):
    with open_reader(log) as reader:
        return compare(reader, a, b, **options)


@pytest.mark.parametrize(
    ("case", "baseline", "counts", "points", "p", "confounded"),
    [
        ("harder-lean", "creditfree", [29, 27, 48, 12], [4.2, 0.0, 10.4], 0.5, False),
        ("external-lean", "verifierguided", [58, 67, 96, 12], [-9.4, -19.8, 0.0], 0.156, True),
    ],
)
def test_the_papers_rows(refold, case, baseline, counts, points, p, confounded):
    refold("import", CASES / f"{case}.csv")
    result = refold("compare", "branchcredit", baseline, "--json").json
    assert [result[key] for key in ("solved_a", "solved_b", "pairs", "families")] == counts
    assert [result["difference"], *result["interval"]] == pytest.approx(points, abs=0.05)
    assert result["sign_flip_p"] == pytest.approx(p, abs=5e-4)
    assert bool(result["confounds"]) == confounded
    assert "not evidence of equivalence" in result["conclusion"]


def test_under_a_null_the_family_test_keeps_its_level_and_mcnemars_does_not():
    random, family_rejects, episode_rejects = np.random.default_rng(0), [], []
    for _ in range(1000):
        a, b = random.random((2, 15, 8)) < random.random((2, 15, 1))  # each has its own good families
        family_rejects.append(sign_flip_test((a.sum(axis=1) - b.sum(axis=1)).tolist()) <= 0.05)
        episode_rejects.append(sign_test(int((a > b).sum()), int((a < b).sum())) <= 0.05)
    assert 0.02 < np.mean(family_rejects) <= 0.05 < 0.1 < np.mean(episode_rejects)


async def test_a_planted_effect_is_found(tmp_path):
    await run_planted(tmp_path / "log", toy.toy_tasks(30), ["branchcredit", "promoted"])
    result = compared(tmp_path / "log", "promoted", "branchcredit")
    assert result.sign_flip_p < 0.001
    assert 0 < result.interval[0] < result.difference < result.interval[1]
    assert result.conclusion.startswith("promoted beats branchcredit")
    assert (result.a.process.calls, result.a.process.input_tokens) == (120, 24_000)
    assert (result.a.process.recoveries, result.confounds) == (result.solved_a, ())


async def test_runs_are_compared_with_what_else_differs(tmp_path):
    log = tmp_path / "log"
    await run_toy(log, toy.toy_tasks(6), name="long")
    await run_toy(log, toy.toy_tasks(4, "errors 3 goals 0"), calls=2)
    result = compared(log, "long", "r2:branchcredit")
    assert (result.pairs, len(result.a.unpaired), result.b.unpaired) == (4, 2, ())
    assert result.confounds[0] == "calls (6 against 2)"
    assert "the text of 4 of the tasks" in result.confounds[1]
    assert "Unpaired: r1-5 (t4, toy, seed 17), r1-6 (t5," in comparison_tables(result)[0].note
    assert [(result.solved_b,)] == ask(log, "SELECT sum(solved::INT) FROM episodes WHERE run = 'r2'")


def test_one_family_gets_no_interval_and_no_verdict(tmp_path):
    rows = outcome_rows("a", [1] * 20, lambda task: 0) + outcome_rows("b", [0] * 20, lambda task: 0)
    result = compared(import_rows(tmp_path, rows), "a", "B")
    assert (result.difference, result.interval, result.sign_flip_p, result.smallest_p) == (100, None, 1, 1)
    assert "too few" in result.conclusion


def test_what_cannot_be_paired_is_refused(tmp_path):
    import_rows(tmp_path, outcome_rows("a", [1, 0]) + outcome_rows("b", [1, 0]))
    import_rows(tmp_path, outcome_rows("c", [1, 0], lambda task: 9))
    log = import_rows(tmp_path, [row | {"seed": 2} for row in outcome_rows("d", [1])])
    for a, b, message in [
        ("a", "a", "both sides"),
        ("a", "z", "no controller 'z'"),
        ("r1", "c", "several controllers"),
        ("a", "c", "the same family in both runs"),
        ("a", "d", "no episode of the same task, model and seed"),
    ]:
        with pytest.raises(RefoldError, match=message):
            compared(log, a, b)
