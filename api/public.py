"""The names that `import refold` offers."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from anyio.from_thread import start_blocking_portal

import refold.aio as aio
from refold.analysis.judging.regimes import Target
from refold.certifying import certify
from refold.checking import Planned, plan_check
from refold.events.checks import Check, Diagnostic, Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings
from refold.events.runs import Caps, Outcome, Sampling
from refold.events.waiting import result_of
from refold.experiments import estimate
from refold.extending import register_model, register_score, register_verifier
from refold.projections.judging import Refold
from refold.reading import Log, certify_file
from refold.repairing import repair_result
from refold.runtime.judge.problems import Problem
from refold.runtime.models.base import Reply, Request, TransientError
from refold.runtime.runs.execution import Facilities
from refold.runtime.service.warm import Pool

__all__ = [
    "Caps",
    "Check",
    "Diagnostic",
    "Facilities",
    "JudgeSettings",
    "Limits",
    "Log",
    "Outcome",
    "Pool",
    "Problem",
    "Refold",
    "RefoldError",
    "Reply",
    "Request",
    "Sampling",
    "Stage",
    "Target",
    "Task",
    "TransientError",
    "aio",
    "certify",
    "certify_file",
    "check",
    "check_rows",
    "decide",
    "demo",
    "doctor",
    "estimate",
    "fork",
    "import_file",
    "judge",
    "judge_demo",
    "label",
    "learn",
    "mcp",
    "merge",
    "mine",
    "register_model",
    "register_score",
    "register_verifier",
    "repair",
    "repair_result",
    "resume",
    "run",
    "serve",
    "setup",
    "upgrade",
]

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(act: Callable[P, Awaitable[T]]) -> Callable[P, T]:
    """On an event loop in another thread, since a notebook's own thread already runs one.

    An interrupt cancels the work and waits for it to wind down, so calls in flight are recorded.
    """

    @wraps(act)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        with start_blocking_portal() as portal:
            return result_of(portal.start_task_soon(partial(act, *arguments, **keywords)))

    return call


def _waiting(plan: Callable[P, Planned]) -> Callable[P, list[Check]]:
    """Warm workers have an event loop already, and another would add a millisecond to each call."""

    @wraps(plan, assigned=("__doc__",))
    def check(*arguments: P.args, **keywords: P.kwargs) -> list[Check]:
        planned = plan(*arguments, **keywords)
        return planned.pool.wait_for(planned.work) if planned.pool else _blocking(planned.run)()

    return check


setup = _blocking(aio.setup)
doctor = _blocking(aio.doctor)
check = _waiting(plan_check)
check_rows = _blocking(aio.check_rows)
serve = _blocking(aio.serve)
mcp = _blocking(aio.mcp)
mine = _blocking(aio.mine)
merge = _blocking(aio.merge)
repair = _blocking(aio.repair)
upgrade = _blocking(aio.upgrade)
run = _blocking(aio.run)
resume = _blocking(aio.resume)
import_file = _blocking(aio.import_file)
fork = _blocking(aio.fork)
learn = _blocking(aio.learn)
judge = _blocking(aio.judge)
decide = _blocking(aio.decide)
label = _blocking(aio.label)
demo = _blocking(aio.demo)
judge_demo = _blocking(aio.judge_demo)
