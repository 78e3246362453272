import signal
import threading

import pytest
from runs import PATIENCE

from refold.events.queries import _interruptibly


@pytest.fixture
def interrupts():
    """A process that a shell starts in the background inherits SIGINT as ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_query_stops_at_an_interrupt_that_its_own_thread_takes(interrupts):
    released, outcomes = threading.Event(), []

    class Connection:
        interrupt = released.set

    def query():
        released.wait(0.2)  # so that the caller is asleep
        signal.raise_signal(signal.SIGINT)
        outcomes.append(released.wait(PATIENCE))

    with pytest.raises(KeyboardInterrupt):
        _interruptibly(Connection(), query)
    assert outcomes == [True]
