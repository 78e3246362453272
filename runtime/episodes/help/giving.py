"""Gives a language's help to one task's episodes, and records it."""

from collections.abc import Sequence
from importlib import import_module
from itertools import groupby

from refold.events.errors import RefoldError
from refold.events.help import CandidateDerived, FactsRetrieved
from refold.events.repair import Miss, RepairSettings
from refold.runtime.episodes.candidates import Candidates, Checked
from refold.runtime.episodes.help.base import DERIVERS, RETRIEVERS, Deriver, Fact, Retriever, Round
from refold.runtime.models.base import Attempt
from refold.runtime.notices import notices
from refold.runtime.runs.execution import Execution
from refold.runtime.sharing import Once

FACTS_CHARS = 4_000  # the most that facts add to a prompt
SIGNATURE_CHARS = 400  # a longer one is left out


class Help:
    def __init__(self, execution: Execution, settings: RepairSettings, candidates: Candidates) -> None:
        self._execution = execution
        self._limits = settings.limits
        self._candidates = candidates
        self._task = candidates.task
        self._facts: Once[str] = Once()

    async def facts(self, parent: Attempt, episode: str) -> str:
        """The text for a prompt that starts from `parent`. Empty when there is nothing to tell."""
        return await self._facts.get(parent.id or "", lambda: self._retrieve(parent, episode))

    async def improve(
        self, outcomes: Sequence[Checked | Miss], earlier: Sequence[Attempt], episode: str
    ) -> list[Checked | Miss]:
        """A round's outcomes, with whatever was derived from a reply in its place."""
        task, log = self._task, self._execution.log
        checked = {each.id: each for each in outcomes if isinstance(each, Checked)}
        replies = tuple(each.attempt for each in checked.values())
        is_solved = any(each.check.verdict == "solved" for each in (*replies, *earlier))
        if is_solved or not replies or task.language not in DERIVERS:
            return list(outcomes)

        async def check(text: str, method: str, sources: Sequence[Attempt]) -> Attempt:
            made = await self._candidates.check(text, self._execution.checker, self._limits, log, episode)
            if made.id not in checked:
                checked[made.id] = made
                names = tuple(each.id for each in sources if each.id)
                log.post(episode, CandidateDerived(made.id, task.id, method, names))
            return made.attempt

        deriver: Deriver = import_module(DERIVERS[task.language])
        derived = await deriver.derive(Round(task, replies, tuple(earlier), check))
        better = {reply.id: checked[new.id or ""] for reply, new in zip(replies, derived, strict=True)}
        return [better[each.id] if isinstance(each, Checked) else each for each in outcomes]

    async def _retrieve(self, parent: Attempt, episode: str) -> str:
        task, log = self._task, self._execution.log
        if task.language not in RETRIEVERS or parent.check.verdict == "solved":
            return ""
        retriever: Retriever = import_module(RETRIEVERS[task.language])
        try:
            facts = _fitting(await retriever.retrieve(task, parent))
        except RefoldError as error:  # such as on a cluster's client, which need not have the toolchain
            notices.warning("no facts for the prompt", task=task.id, reason=str(error))
            return ""
        text = "\n\n".join(
            "\n".join([f"{heading}:", *(f"- `{fact.signature}`" for fact in group)])
            for heading, group in groupby(facts, key=lambda fact: fact.heading)
        )
        if facts:
            names = tuple(fact.name for fact in facts)
            log.post(episode, FactsRetrieved(task.id, parent.id, names, log.store(text)))
        return text


def _fitting(facts: Sequence[Fact]) -> list[Fact]:
    kept: list[Fact] = []
    room = FACTS_CHARS
    for fact in facts:
        heading = 0 if kept and kept[-1].heading == fact.heading else len(fact.heading) + 3
        size = heading + len(fact.signature) + 5
        if len(fact.signature) <= SIGNATURE_CHARS and size <= room:
            kept.append(fact)
            room -= size
    return kept
