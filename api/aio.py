"""All that acts, as coroutines. Cancelling one is safe: calls in flight are recorded first."""

from refold.checking import check
from refold.experiments import fork, learn, resume, run
from refold.importing import import_file, mine
from refold.judging import judge, label
from refold.repairing import repair
from refold.runtime.service.installation import set_up as setup

__all__ = [
    "check",
    "fork",
    "import_file",
    "judge",
    "label",
    "learn",
    "mine",
    "repair",
    "resume",
    "run",
    "setup",
]
