import random
from itertools import permutations

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from runs import run_toy
from scipy import stats

from refold.analysis.prediction import entropy, predict, prediction_tables
from refold.analysis.splits import hold_out
from refold.analysis.statistics import auc, cluster_permutation_test
from refold.events.reader import open_reader


async def predicted(log, tasks, answer):
    await run_toy(log, toy.toy_tasks(tasks), toy.ToyModel(answer=answer), calls=4)
    with open_reader(log) as reader:
        return predict(reader)


async def test_a_first_call_that_tells_is_found_on_held_out_families(tmp_path):
    def answer(brief):
        errors = random.Random(brief.task.id).choice([0, 1, 1, 3, 3])
        return "qed" if errors == 0 or (errors == 1 and brief.j > 2) else f"errors {errors} goals 0"

    result = await predicted(tmp_path / "log", 75, answer)
    _, everything, _, hard = result.samples
    assert (everything.families, len(result.split.development)) == (25, 50)
    assert hard.episodes < everything.episodes
    assert hard.features["error_reduction"].auc == 1
    assert hard.features["progress"].auc == 0.5
    assert "a solve is related to error_reduction, credit by more than chance" in result.conclusion


async def test_one_class_gets_no_auc(tmp_path):
    result = await predicted(tmp_path / "log", 4, lambda brief: "qed")
    assert {(skill.auc, skill.p) for each in result.samples for skill in each.features.values()} == {
        (None, None)
    }
    assert "nothing can be tested" in prediction_tables(result)[-1].note


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=2, max_size=2), min_size=2, max_size=4
    )
)
def test_the_family_test_equals_a_count_of_every_swap(families):
    scores = [score for family in families for score, _ in family]
    swaps = [[won for family in order for _, won in family] for order in permutations(families)]
    areas = np.array([auc(scores, swap) or 0 for swap in swaps])
    expected = min(1, 2 * min(np.mean(areas >= areas[0]), np.mean(areas <= areas[0])))
    labels = np.repeat(range(len(families)), 2)
    assert cluster_permutation_test(np.array([scores]), swaps[0], labels) == [pytest.approx(expected)]


def test_under_a_null_the_family_test_keeps_its_level_on_unequal_families():
    rng, rejects = np.random.default_rng(0), []
    for _ in range(100):
        family = np.repeat(range(12), rng.integers(1, 10, 12))
        scores = rng.normal(size=(10, 12))[:, family] + rng.normal(size=(10, len(family))) / 2
        solved = rng.random(len(family)) < rng.beta(0.5, 0.5, 12)[family]
        rejects += [p <= 0.05 for p in cluster_permutation_test(scores, solved, family)]
    assert 0.02 < np.mean(rejects) < 0.065  # 0.05, and two standard errors of the simulation


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=12, unique=True), st.integers())
def test_one_family_of_every_three_by_size_is_held_out(sizes, seed):
    families = {f"f{size}-{copy}": size for size in sizes for copy in range(3)}
    held_out = hold_out(families, 1 / 3, seed)
    assert sorted(families[name] for name in held_out) == sorted(sizes)
    assert hold_out(dict(reversed(families.items())), 1 / 3, seed) == held_out


def test_entropy_is_of_words_and_symbols():
    assert entropy("simp [foo, foo]") == pytest.approx(stats.entropy([1, 1, 2, 1, 1], base=2))
    assert entropy("") == 0
