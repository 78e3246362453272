"""From a brief to a checked candidate. Coupled arms share one `Proposals`, and so every equal request."""

from collections.abc import Mapping
from contextlib import suppress

from refold.events.base import Record, digest
from refold.events.repair import Miss, RepairSettings
from refold.events.runs import ModelOptions
from refold.runtime.episodes.candidates import Candidates, Checked
from refold.runtime.episodes.prompts import shrinking_prompts
from refold.runtime.models.base import Brief, PromptTooLong, Reply, Request
from refold.runtime.models.limits import fit_context
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.runs.execution import Execution
from refold.runtime.sharing import Once
from refold.runtime.verifiers.languages import language

_MISSES: dict[str, Miss] = {"length": "truncated", "refused": "refused"}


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
        model: str,
        recorded: Mapping[str, Reply],
        scope: str = "",
        reuse: bool = False,
    ) -> None:
        """`recorded` has the replies paid for earlier. Requests of different `scope`s are never equal."""
        self.execution = execution
        self.settings = settings
        self.candidates = candidates
        self._model = model
        self._recorded = recorded
        self._reuse = reuse
        options = execution.run.started.model_options.get(model, ModelOptions())
        sampling = settings.sampling.updated(options.sampling)
        self._identity = digest(candidates.task.id, model, sampling.identity, scope)
        self._context_chars = fit_context(model, options, sampling, settings.context_chars)
        self._made: Once[Proposal] = Once()

    async def get(self, brief: Brief, episode: str) -> Proposal:
        # The prompt is a function of the brief, so the key names the brief and no arm renders a prompt twice.
        tried = [attempt.id or "" for attempt in brief.tried]
        call = f"{brief.seed} {brief.replicate} {brief.j} {brief.strategy} {brief.parent.id}"
        key = digest(self._identity, call, *tried)
        return await self._made.get(key, lambda: self._propose(key, brief, episode))

    async def _propose(self, key: str, brief: Brief, episode: str) -> Proposal:
        try:
            reply = self._recorded.get(key) or await self._ask(key, brief, episode)
        except PromptTooLong:
            return Proposal(key, 0, 0, "too_long")
        outcome = _MISSES.get(reply.stop) or await self._check(brief, reply.text, episode)
        return Proposal(key, reply.input_tokens, reply.output_tokens, outcome)

    async def _ask(self, key: str, brief: Brief, episode: str) -> Reply:
        if self._reuse and (paid := await self.execution.log.log.reply_to(key)):
            event, text = paid
            return Reply(text, event.stop, event.input_tokens, event.output_tokens)
        for system, prompt in shrinking_prompts(brief, self._context_chars):
            with suppress(PromptTooLong):  # a prompt that is turned away costs nothing
                request = Request(key, system, prompt, self.settings.sampling, brief)
                return await self.execution.gateway.ask(self._model, request, episode)
        raise PromptTooLong

    async def _check(self, brief: Brief, reply: str, episode: str) -> Checked | Miss:
        task, execution = brief.task, self.execution
        parent = brief.parent.text(task)
        broken = task.text if brief.parent.check.verdict == "solved" else parent
        code = extract_code(reply, task.language, task.required, parent=parent, broken=broken)
        text = code and language(task.language).syntax.splice(task, parent, code)
        if not text:
            return "empty"
        return await self.candidates.check(
            text, execution.checker, self.settings.limits, execution.log, episode
        )
