"""The two demonstrations. Each needs no key, and installs Lean if there is none."""

from pathlib import Path

from refold.analysis.judging.certification import Certification
from refold.analysis.status import Status
from refold.arguments import LOG, Place
from refold.events.base import Record
from refold.events.runs import Outcome
from refold.projections.funnel import Audit
from refold.projections.replay import Replay
from refold.replaying import Replays
from refold.runtime.experiments.demo import run_demo
from refold.runtime.runs.execution import Facilities


class Demonstration(Record, frozen=True):
    status: Status
    replay: Replay  # of branchcredit's episodes under promoted's rule
    audit: Audit


async def demo(
    *, log: Place = LOG, facilities: Facilities = Facilities()
) -> tuple[Demonstration | None, Outcome]:
    """Prove theorems of Lean's library under three controllers. A run that stops early has no findings."""
    outcome = await run_demo(Path(log), facilities)
    if not outcome.complete:
        return None, outcome
    asked, run = Replays(log), outcome.run
    replayed = asked.replay("promoted", run=run, controllers=["branchcredit"])
    return Demonstration(asked.status(run), replayed, asked.audit(run=run)), outcome


async def judge_demo(
    *, log: Place = LOG, facilities: Facilities = Facilities()
) -> tuple[Certification, Outcome]:
    """Judge generated maths problems, whose answers are simulated, and certify a bound."""
    from refold.runtime.judge import demo  # which loads the judge

    return await demo.judge_demo(Path(log), facilities=facilities)
