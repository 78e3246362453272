"""The demonstration: real theorems from Lean's own library, repaired with no key under three controllers."""

from pathlib import Path

from msgspec.structs import replace

from refold.events.errors import RefoldError
from refold.events.runs import Outcome
from refold.runtime.experiments.file import stated_experiment
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.runs.execution import Facilities
from refold.runtime.tasks.mining import mine
from refold.runtime.verifiers.lean.toolchain import install_lean
from refold.runtime.verifiers.pool import open_pool

FILES = (
    "Init/Data/Prod.lean",
    "Init/Data/Char/Lemmas.lean",
    "Init/Data/Nat/Div/Lemmas.lean",
    "Init/Data/List/Count.lean",
)
TASKS = 16
DESIGN = {"name": "demo", "controllers": ["branchcredit", "creditfree", "promoted"]}


async def run_demo(log: Path, facilities: Facilities = Facilities()) -> Outcome:
    """Install Lean if there is none, mine tasks from its sources, and run them."""
    toolchain = await install_lean()
    files = [file for name in FILES if (file := toolchain.sources / name).is_file()]
    async with open_pool(facilities.workers) as pool:
        tasks = await mine(files, pool, TASKS) if files else []
        if not tasks:
            raise RefoldError(
                f"{toolchain.sources}: this Lean's own sources gave no task to demonstrate with."
            )
        return await run_experiment(stated_experiment(tasks, DESIGN), log, replace(facilities, checker=pool))
