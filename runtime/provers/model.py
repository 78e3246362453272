"""A program behind the interface of a hosted model."""

from collections.abc import Callable
from functools import partial
from random import Random

from anyio import to_thread

from refold.events.base import digest
from refold.runtime.models.base import Brief, ModelUnusable, Reply, Request


class Tactics:
    """Each language's `propose` gives code, or nothing when it has no idea left. It is loaded when needed."""

    name = "tactics"

    async def complete(self, request: Request) -> Reply:
        brief = request.brief
        propose: Callable[[Brief, Random], str | None]
        if brief and brief.task.language == "lean":
            from refold.runtime.provers import lean
            from refold.runtime.verifiers.lean.library import library_if_any

            propose = partial(lean.propose, library=await library_if_any(brief.task))
        elif brief and brief.task.language == "dafny":
            from refold.runtime.provers import dafny

            propose = dafny.propose
        else:
            raise ModelUnusable(
                "`tactics` only repairs Lean and Dafny proofs. Name a hosted model with --model."
            )
        code = await to_thread.run_sync(propose, brief, _seeded(brief))
        return Reply(f"```{brief.task.language}\n{code}\n```" if code else "")


def _seeded(brief: Brief) -> Random:
    place = (brief.task.id, brief.seed, brief.replicate, brief.j, brief.strategy)
    return Random(digest(*map(str, place)))
