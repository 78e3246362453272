"""A program behind the interface of a hosted model."""

from collections.abc import Callable
from importlib import import_module
from random import Random

from anyio import to_thread

from refold.events.base import digest
from refold.runtime.models.base import Brief, ModelUnusable, Reply, Request

# Each is a module whose `propose(brief, rng)` gives code, or nothing when it has no idea left.
PROPOSERS = {
    "lean": "refold.runtime.provers.lean",
    "dafny": "refold.runtime.provers.dafny",
}


class Tactics:
    name = "tactics"

    async def complete(self, request: Request) -> Reply:
        brief = request.brief
        if brief is None or brief.task.language not in PROPOSERS:
            raise ModelUnusable(
                "`tactics` only repairs Lean and Dafny proofs. Name a hosted model with --model."
            )
        propose: Callable[[Brief, Random], str | None] = import_module(PROPOSERS[brief.task.language]).propose
        code = await to_thread.run_sync(propose, brief, _seeded(brief))
        return Reply(f"```{brief.task.language}\n{code}\n```" if code else "")


def _seeded(brief: Brief) -> Random:
    place = (brief.task.id, brief.seed, brief.replicate, brief.j, brief.strategy)
    return Random(digest(*map(str, place)))
