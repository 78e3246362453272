"""All that acts, as coroutines. Cancelling one is safe: calls in flight are recorded first."""

from refold.certifying import decide
from refold.checking import check, check_rows
from refold.demonstrating import demo, judge_demo
from refold.experiments import fork, learn, resume, run
from refold.importing import import_file, mine
from refold.judging import judge, label
from refold.merging import merge
from refold.repairing import repair, upgrade
from refold.runtime.service.installation import doctor
from refold.runtime.service.installation import set_up as setup
from refold.serving import mcp, serve

__all__ = [
    "check",
    "check_rows",
    "decide",
    "demo",
    "doctor",
    "fork",
    "import_file",
    "judge",
    "judge_demo",
    "label",
    "learn",
    "mcp",
    "merge",
    "mine",
    "repair",
    "resume",
    "run",
    "serve",
    "setup",
    "upgrade",
]
