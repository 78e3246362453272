import numpy as np
import pytest

from refold.analysis.power import families_needed
from refold.analysis.statistics import sign_flip_test


@pytest.mark.parametrize(
    ("gain", "harm", "pairs"), [(0.15, 0.05, 1), (0.3, 0.1, 1), (0.1, 0.0, 1), (0.12, 0.07, 4)]
)
def test_the_families_said_to_be_needed_give_the_exact_test_its_power(gain, harm, pairs):
    random = np.random.default_rng(0)

    def totals(families):
        return (
            random.choice([1, -1, 0], (families, pairs), p=[gain, harm, 1 - gain - harm]).sum(axis=1).tolist()
        )

    needed = families_needed(totals(20_000), [pairs] * 20_000, 100 * (gain - harm)).families
    power = np.mean([sign_flip_test(totals(needed)) <= 0.05 for _ in range(400)])
    assert 0.74 <= power <= 0.9


def test_sides_that_never_disagree_give_only_a_least_number():
    found = families_needed([0] * 12, [6] * 12, 5)
    assert found.at_least
    assert found.families > 12
    assert found.power_now < 0.5
