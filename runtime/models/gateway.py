"""The one way to a model: it paces, retries, keeps to the caps, and records every attempt."""

import time
from collections.abc import Awaitable, Callable, Mapping

import anyio

from refold.events.log import RunLog
from refold.events.runs import NOTABLE_SHARE_CUT, Caps, ModelOptions
from refold.runtime.interruption import Interrupted
from refold.runtime.models.base import (
    Model,
    ModelUnusable,
    PromptTooLong,
    Reply,
    Request,
    RequestRejected,
    TimedOut,
    TooLarge,
    TransientError,
)
from refold.runtime.models.budget import NOTHING, Budget, Spend, require_prices
from refold.runtime.models.calls import Call, ModelState
from refold.runtime.models.replies.recording import storable
from refold.runtime.models.replies.redaction import Redactor
from refold.runtime.notices import notices

WARNING_SECONDS = 60.0


class Gateway:
    def __init__(
        self,
        log: RunLog,
        models: Mapping[str, Model],
        options: Mapping[str, ModelOptions],
        caps: Caps,
        spent: Spend,
        wait_for_worker: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`wait_for_worker` returns when a reply could be checked, or raises Interrupted."""
        require_prices(models, options, caps)
        self.unusable: dict[str, str] = {}  # models whose set-up is at fault, and how
        self._log = log
        self._wait_for_worker = wait_for_worker
        self._models = {
            name: ModelState(name, models[name], options.get(name, ModelOptions())) for name in models
        }
        self.budget = Budget(caps, spent)
        self._redactor = Redactor()
        self._quiet_until: dict[tuple[str, str], float] = {}

    def concurrency(self, model: str) -> int:
        """The most calls that this model is ever sent at once."""
        return self._models[model].slots.most

    def halted(self, model: str) -> str | None:
        """Why no new call to this model can be made."""
        return self._models[model].halted or self._log.log.trouble

    def stop(self, reason: str) -> None:
        """Make no new attempt. Calls in flight land and are recorded."""
        for state in self._models.values():
            self._halt(state, reason)

    async def drained(self) -> None:
        """Return when no attempt is in flight."""
        while self.budget.in_flight:
            await self.budget.changes.wait()

    async def ask(self, model: str, request: Request, episode: str) -> Reply:
        """A reply, posted to the log but not yet durable. Raises Interrupted or PromptTooLong."""
        call = Call(self._models[model], request, episode)
        slots = call.state.slots
        while True:
            await slots.acquire(first=call.attempt > 0)
            try:
                call.follow_known_limit()
                await self._require_worker()
                await self._reserve(call)
                if call.state.hosted:
                    await self._record_request(call)
                outcome = await self._attempt(call)
                if isinstance(outcome, Reply):
                    return outcome
                # The slot is held meanwhile, or every request in the queue would meet the same failure.
                with anyio.move_on_after(outcome):
                    await call.state.halting.wait()
            finally:
                slots.release()

    async def _require_worker(self) -> None:
        try:
            if self._wait_for_worker:
                await self._wait_for_worker()
        except Interrupted as interruption:
            self.stop(str(interruption))
            raise

    async def _reserve(self, call: Call) -> None:
        while not (reason := self.halted(call.state.name)):
            if self.budget.reserve(call.worst):
                return
            if refusal := self.budget.refusal(call.worst):
                self._halt(call.state, refusal)
            else:
                await self.budget.changes.wait()
        raise Interrupted(reason)

    async def _attempt(self, call: Call) -> Reply | float:
        """The reply, or the seconds to wait before trying again."""
        try:
            reply = storable(await call.make_attempt(), self._redactor)
        except Exception as error:
            failure = error
        except BaseException:
            self._record_failure(call, "abandoned in flight", maybe_billed=True, will_retry=False)
            raise
        else:
            self._record_reply(call, reply)
            return reply
        # Out here, nothing that is raised is chained to the provider's own exception, which may hold a key.
        outcome = self._after_failure(call, failure)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _after_failure(self, call: Call, error: Exception) -> float | Exception:
        expected = isinstance(error, TransientError | ModelUnusable | PromptTooLong)
        message = self._redactor.error(str(error) if expected else f"raised {type(error).__name__}: {error}")
        outcome: float | Exception
        if isinstance(error, TransientError):
            outcome = self._back_off(call, error, message)
        elif isinstance(error, TooLarge) and call.learns_limit(error.fitting_limit):
            self._warn(call.state.name, "lowering the reply limit to the model's", tokens=error.fitting_limit)
            outcome = 0.0
        elif isinstance(error, PromptTooLong):
            self._warn(call.state.name, "a prompt does not fit the model", error=message)
            outcome = PromptTooLong(message)
        elif isinstance(error, RequestRejected) and call.state.health.replies:
            outcome = Interrupted(f"{call.state.name}: {message}")
        else:
            reason = self.unusable.setdefault(call.state.name, f"{call.state.name}: {message}")
            self._halt(call.state, reason)
            outcome = Interrupted(reason)
        maybe_billed = isinstance(error, TransientError) and error.maybe_billed
        self._record_failure(call, message, maybe_billed, will_retry=not isinstance(outcome, Exception))
        return outcome

    def _back_off(self, call: Call, error: TransientError, message: str) -> float | Interrupted:
        state, now = call.state, time.monotonic()
        state.health.failed(call.started)
        if call.is_outlasted():
            state.health.seems_alive(now)
        delay = call.retries.delay_after(error, state.health)
        gave_up = f"{state.name}: gave up after attempt {call.attempt}: {message}"
        if delay is None:
            return Interrupted(gave_up)
        # A first attempt may itself have outlasted our patience, and still earns a second.
        if not state.health.worth_waiting(error, now + delay) and (call.attempt > 1 or error.retry_after):
            self._halt(state, gave_up)
        if state.halted:
            return Interrupted(state.halted)
        if error.throttled or isinstance(error, TimedOut):
            state.slots.narrow(call.started)
        if call.attempt > 1:
            self._warn(state.name, "retrying", error=message)
        return delay

    def _halt(self, state: ModelState, reason: str) -> None:
        if state.halted is None:
            state.halted = reason
            state.halting.set()
            state.slots.lift()
            self.budget.changes.announce()

    def _warn(self, model: str, event: str, **details: object) -> None:
        now = time.monotonic()
        if now >= self._quiet_until.get((model, event), now):
            self._quiet_until[model, event] = now + WARNING_SECONDS
            notices.warning(event, model=model, **details)

    async def _record_request(self, call: Call) -> None:
        try:
            with anyio.CancelScope(shield=True):  # a request that is recorded must also get an outcome
                await self._log.append(call.episode, call.about_to_be_sent(self._log.store))
        except Exception:
            self.budget.settle(call.worst, NOTHING)
            raise

    def _record_reply(self, call: Call, reply: Reply) -> None:
        state = call.state
        tokens = reply.input_tokens + reply.output_tokens
        dollars = state.tariff.dollars(reply) if state.tariff else None
        presumed = NOTHING if tokens else call.worst
        cost = Spend(1, tokens + presumed.tokens, (dollars or 0.0) + presumed.dollars)
        self.budget.settle(call.worst, cost)
        state.health.answered(time.monotonic())
        state.slots.widen()
        self._log.post(call.episode, call.replied(reply, dollars, presumed, self._log.store))
        if reply.stop == "length":
            self._note_truncation(call)

    def _note_truncation(self, call: Call) -> None:
        health = call.state.health
        health.truncated += 1
        if health.truncated >= NOTABLE_SHARE_CUT * health.replies:
            self._warn(
                call.state.name,
                "replies are being cut at the token limit, and give no candidate; raise --output-tokens",
                truncated=f"{health.truncated} of {health.replies}",
                limit=call.request.sampling.max_tokens,
            )

    def _record_failure(self, call: Call, error: str, maybe_billed: bool, *, will_retry: bool) -> None:
        presumed = call.worst if maybe_billed else NOTHING
        self.budget.settle(call.worst, presumed)
        self._log.post(call.episode, call.failed(error, will_retry, presumed, self._log.store))
