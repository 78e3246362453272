import pytest

from refold.runtime.models.base import TransientError
from refold.runtime.models.pacing import Health

DOWN = TransientError("down")
THROTTLED = TransientError("429", throttled=True)


@pytest.mark.parametrize(
    ("working", "error", "waited", "given_up"),
    [(0, DOWN, 10, 20), (0, THROTTLED, 100, 130), (300, DOWN, 290, 310), (30_000, DOWN, 1700, 1900)],
)
def test_a_model_is_waited_for_about_as_long_as_it_had_been_working(working, error, waited, given_up):
    health = Health()
    if working:
        health.answered(0)
        health.answered(working)
    health.failed(working)
    health.failed(working + 5)
    assert health.worth_waiting(error, working + waited)
    assert not health.worth_waiting(error, working + given_up)


def test_one_reply_ends_an_outage():
    health = Health()
    health.failed(0)
    health.answered(100)
    health.failed(90)
    assert health.worth_waiting(DOWN, 110)
