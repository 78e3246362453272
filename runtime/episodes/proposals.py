"""From a brief to a checked candidate. Coupled arms share one `Proposals`, and so every equal request."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from refold.events.base import Record, digest
from refold.events.repair import Miss, RepairSettings
from refold.runtime.episodes.asking import Asking
from refold.runtime.episodes.candidates import Candidates, Checked
from refold.runtime.episodes.help.giving import Help
from refold.runtime.episodes.prompts import Prompter
from refold.runtime.models.base import Brief, PromptTooLong, Reply, Request
from refold.runtime.models.routes import TACTICS
from refold.runtime.runs.execution import Execution
from refold.runtime.sharing import Once
from refold.runtime.verifiers.languages import language

Paid = Callable[[str], Awaitable[Reply | None]]
"""From a request's key, the reply that was paid for earlier."""

_MISSES: dict[str, Miss] = {"end": "empty", "length": "truncated", "refused": "refused"}


class Proposal(Record, frozen=True):
    request: str
    input_tokens: int
    output_tokens: int
    outcome: Checked | Miss


class Proposals:
    def __init__(
        self,
        execution: Execution,
        settings: RepairSettings,
        candidates: Candidates,
        asking: Asking,
        prompter: Prompter,
        paid: Paid,
        scope: str = "",
    ) -> None:
        """Requests of different `scope`s are never equal."""
        self.execution = execution
        self.settings = settings
        self.candidates = candidates
        self.help = (
            Help(execution, settings, candidates) if settings.help and asking.model != TACTICS else None
        )
        self._asking = asking
        self._prompter = prompter
        self._paid = paid
        self._identity = digest(candidates.task.id, asking.model, asking.identity, scope)
        self._made: Once[Proposal] = Once()

    async def get(self, brief: Brief, episode: str) -> Proposal:
        if self.help and not brief.draw:
            brief = replace(brief, facts=await self.help.facts(brief.parent, episode))
        # The prompt is a function of the brief, so the key names the brief and no arm renders a prompt twice.
        tried = [attempt.id or "" for attempt in brief.tried]
        purpose = "draw" if brief.draw else brief.strategy
        call = f"{brief.seed} {brief.replicate} {brief.j} {purpose} {brief.parent.id}{brief.facts}"
        key = digest(self._identity, call, *tried)
        return await self._made.get(key, lambda: self._propose(key, brief, episode))

    async def _propose(self, key: str, brief: Brief, episode: str) -> Proposal:
        try:
            reply = await self._paid(key) or await self._ask(key, brief, episode)
        except PromptTooLong:
            return Proposal(key, 0, 0, "too_long")
        outcome = await self._check(brief, reply, episode)
        return Proposal(key, reply.input_tokens, reply.output_tokens, outcome)

    async def _ask(self, key: str, brief: Brief, episode: str) -> Reply:
        asking = self._asking
        for prompt in self._prompter.prompts(brief):
            with suppress(PromptTooLong):  # a prompt that is turned away costs nothing
                request = Request(
                    key, prompt.system, prompt.text, asking.sampling, brief, prompt.stable, asking.raw
                )
                return await self.execution.gateway.ask(asking.model, request, episode)
        raise PromptTooLong

    async def _check(self, brief: Brief, reply: Reply, episode: str) -> Checked | Miss:
        task, execution = brief.task, self.execution
        code = self._prompter.code(brief, reply)
        text = code and language(task.language).syntax.splice(task, brief.parent.text(task), code)
        if not text:
            return _MISSES[reply.stop]
        return await self.candidates.check(
            text, execution.checker, self.settings.limits, execution.log, episode
        )
