import signal
import threading

import pytest
from runs import PATIENCE

from refold.events.queries import _interruptibly


def test_a_query_stops_at_an_interrupt_that_its_own_thread_takes():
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
