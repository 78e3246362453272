"""When a reply nearly works: the free prover tries each step that fails, and holes mark what is left.

The method is APOLLO's. Every text is checked as any candidate is, so a wrong guess costs only a check.
"""

from collections.abc import Sequence
from random import Random

from anyio import to_thread

from refold.events.checks import Stage
from refold.events.concurrency import side_by_side
from refold.events.repair import Strategy
from refold.runtime.episodes.help.base import Round
from refold.runtime.models.base import Attempt
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.effort import is_cut_short, uncapping
from refold.runtime.provers.lean.faults import Proof, rewritten, unfinished
from refold.runtime.provers.lean.mending import mended
from refold.runtime.provers.lean.planning import Plan
from refold.runtime.provers.lean.settling import changed, choices, marked, settled
from refold.runtime.provers.lean.sketching import holes, is_only_a_hole
from refold.runtime.verifiers.lean.library import Library, library_if_any

METHOD = "holes"
# The prover's turns. A mend can uncover the next error, which the next turn takes up.
TURNS: Sequence[tuple[Strategy, int]] = (("local", 1), ("rewrite", 5), ("multi_error", 6))
SKETCHINGS = 3  # a hole, too, can uncover the next error
MOST_DECLARATIONS = 8


async def derive(round: Round) -> Sequence[Attempt]:
    library = await library_if_any(round.task)
    return await side_by_side(lambda reply: _Helped(round, reply, library).best(), round.replies)


class _Helped:
    def __init__(self, round: Round, reply: Attempt, library: Library | None) -> None:
        self._round = round
        self._task = round.task
        self._reply = reply
        self._library = library

    async def best(self) -> Attempt:
        """A proof, else the reply with holes where the prover failed too, else the reply as it is."""
        if not _is_workable(self._reply) or not 0 < len(self._unfinished(self._reply)) <= MOST_DECLARATIONS:
            return self._reply
        tried = await self._prove()
        plain = await self._settle(tried) if tried is not self._reply else tried
        for attempt in (plain, tried):
            if attempt.check.verdict == "solved":
                return attempt
        return await self._sketch(plain if _is_workable(plain) else self._reply)

    async def _prove(self) -> Attempt:
        tried = [self._reply]
        best = self._reply
        for turn in range(len(TURNS)):
            text = await to_thread.run_sync(self._with_portfolios, best, tried, turn)
            if text == best.text(self._task):
                break
            tried.insert(0, await self._check(text))
            if tried[0].check.verdict == "solved":
                return tried[0]
            if _is_workable(tried[0]) and not any(map(is_cut_short, self._unfinished(tried[0]))):
                best = tried[0]
        return best

    def _with_portfolios(self, draft: Attempt, tried: Sequence[Attempt], turn: int) -> str:
        proofs = [proof for attempt in tried for proof in rewritten(self._task, attempt)]
        changes = []
        for proof in self._unfinished(draft):
            command = proof.command
            context = Context(self._reply.text(self._task), command.name, self._library)
            history = [each for each in proofs if each.command.name == command.name]
            plan = Plan(*TURNS[turn], context, history, Random(turn))
            changes.append((command.start, command.end, mended(proof, plan)))
        return changed(draft.text(self._task), changes)

    async def _settle(self, attempt: Attempt) -> Attempt:
        """Each portfolio gives way to the move that worked, or to the step that was there."""
        text, proofs = attempt.text(self._task), rewritten(self._task, attempt)
        steps = [step for proof in proofs for step in choices(proof.blocks)]
        announced = await self._check(marked(text, steps)) if steps else attempt
        uncapped = uncapping(text, (proof.command for proof in proofs))
        return await self._check(changed(text, [*uncapped, *settled(text, steps, announced.check)]))

    async def _sketch(self, attempt: Attempt) -> Attempt:
        for _ in range(SKETCHINGS):
            if not (changes := [each for proof in self._unfinished(attempt) for each in holes(proof)]):
                break
            attempt = await self._check(changed(attempt.text(self._task), changes))
        proofs = rewritten(self._task, attempt)
        is_sound = attempt.check.only_placeholders and not attempt.check.errors
        return attempt if is_sound and not all(map(is_only_a_hole, proofs)) else self._reply

    def _unfinished(self, attempt: Attempt) -> list[Proof]:
        return unfinished(self._task, attempt)

    async def _check(self, text: str) -> Attempt:
        return await self._round.check(text, METHOD, [self._reply])


def _is_workable(attempt: Attempt) -> bool:
    """Lean read it, and said where it fails. A refused reply gets no help."""
    check = attempt.check
    is_refused = check.verdict == "rejected" and not check.only_placeholders
    return not is_refused and Stage.SYNTAX <= check.stage <= Stage.GOALS
