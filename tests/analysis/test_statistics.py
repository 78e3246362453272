from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from refold.analysis.statistics import auc, cluster_bootstrap, sign_flip_test, sign_test, smallest_p, wilson

COUNTS = st.integers(0, 40) | st.integers(0, 3000)


def test_the_papers_fork_figures():
    assert wilson(3, 5) == pytest.approx((0.231, 0.882), abs=5e-4)
    assert sign_test(2, 1) == 1.0


@given(COUNTS, COUNTS.filter(bool), st.booleans())
def test_wilson_and_the_sign_test_agree_with_scipy(a, b, swap):
    a, b = (b, a) if swap else (a, b)
    reference = stats.binomtest(a, a + b)
    assert wilson(a, a + b) == pytest.approx(tuple(reference.proportion_ci(method="wilson")))
    assert sign_test(a, b) == pytest.approx(reference.pvalue, rel=1e-7, abs=1e-290)


@given(st.lists(st.integers(-9, 9), max_size=10))
def test_the_sign_flip_test_equals_a_count_of_every_flip(differences):
    sums = [abs(np.dot(signs, differences)) for signs in product((1, -1), repeat=len(differences))]
    assert sign_flip_test(differences) == np.mean(np.array(sums) >= abs(sum(differences)))
    assert sign_flip_test(differences) >= smallest_p(len(differences))


def test_the_sign_flip_test_stays_exact_for_thousands_of_families():
    assert sign_flip_test([3] * 1300 + [-3] * 1200) == pytest.approx(stats.binomtest(1300, 2500).pvalue)


def test_the_bootstrap_agrees_with_scipys_on_unequal_clusters():
    random = np.random.default_rng(1)
    sizes = random.integers(1, 30, 40)
    totals = random.binomial(sizes, 0.3)

    def ratio(totals, sizes, axis):
        return totals.sum(axis) / sizes.sum(axis)

    reference = stats.bootstrap((totals, sizes), ratio, paired=True, method="percentile", rng=random)
    assert cluster_bootstrap(totals, sizes) == pytest.approx(tuple(reference.confidence_interval), abs=0.003)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), max_size=25))
def test_auc_equals_a_count_of_every_pair(cases):
    pairs = [(a > b) + (a == b) / 2 for a, won in cases if won for b, other in cases if not other]
    expected = pytest.approx(np.mean(pairs)) if pairs else None
    assert auc([score for score, _ in cases], [won for _, won in cases]) == expected


def test_too_little_data_gives_no_figure():
    assert wilson(0, 0) is None
    assert cluster_bootstrap([1], [4]) is None
    assert cluster_bootstrap([], []) is None
    assert sign_test(0, 0) == sign_flip_test([0, 0]) == smallest_p(1) == 1.0
