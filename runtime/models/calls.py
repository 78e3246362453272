"""What the gateway keeps about one model and about one request, and the events that they become."""

import time
from collections.abc import Callable

import anyio
from msgspec.structs import replace

from refold.events.base import TextId
from refold.events.runs import CallFailed, CallSent, ModelOptions, ModelReplied
from refold.runtime.models.base import Model, Reply, Request, TimedOut
from refold.runtime.models.budget import Spend, prompt_bytes, worst_case
from refold.runtime.models.limits import reply_limit
from refold.runtime.models.pacing import Health, Retries, Slots
from refold.runtime.models.prices import tariff_of
from refold.runtime.models.routes import TACTICS, is_hosted

DEFAULT_CONCURRENCY = 32
HOSTED_TIMEOUT_SECONDS = 900.0
SLOWEST_TOKENS_A_SECOND = 10  # a long reply is given the time that it takes at this rate

Store = Callable[[str], TextId]


class ModelState:
    def __init__(self, name: str, model: Model, options: ModelOptions) -> None:
        self.name = name
        self.model = model
        self.tariff = tariff_of(name, options)
        self.hosted = is_hosted(name)
        self.options = options
        self.known_limit: int | None = None  # the longest reply that the server turned out to allow
        self.slots = Slots(options.concurrency or (1 if name == TACTICS else DEFAULT_CONCURRENCY))
        self.health = Health()
        self.in_flight: set[Call] = set()
        self.halted: str | None = None
        self.halting = anyio.Event()


class Call:
    """One request on its way through its attempts."""

    def __init__(self, state: ModelState, request: Request, episode: str) -> None:
        self.state = state
        self.episode = episode
        self._stated = request.sampling.updated(state.options.sampling)
        self._size(request)
        self.retries = Retries()
        self.attempt = 0
        self.started = self._started_before = 0.0

    def _size(self, request: Request) -> None:
        state = self.state
        limit = reply_limit(state.name, state.options, self._stated)
        if state.known_limit and not self._stated.max_tokens:
            limit = min(limit, state.known_limit)
        self.request: Request = replace(request, sampling=replace(self._stated, max_tokens=limit))
        most = worst_case(state.tariff, prompt_bytes(request), limit)
        self.worst = Spend(1, 0, 0.0) if state.name == TACTICS else most  # it uses no tokens

    def follow_known_limit(self) -> None:
        """Before a reservation: another call may have found the model's limit meanwhile."""
        if self.state.known_limit:
            self._size(self.request)

    def learns_limit(self, fitting: int | None) -> bool:
        """Take a server's word for the model's limit, unless the user set one or it is no lower."""
        if self._stated.max_tokens or not fitting or fitting >= self.request.sampling.reply_tokens:
            return False
        self.state.known_limit = min(fitting, self.state.known_limit or fitting)
        return True

    async def make_attempt(self) -> Reply:
        state = self.state
        self.attempt += 1
        self._started_before, self.started = self.started, time.monotonic()
        state.in_flight.add(self)
        try:
            if (timeout := self._timeout()) is None:
                return await state.model.complete(self.request)
            with anyio.move_on_after(timeout):
                return await state.model.complete(self.request)
            raise TimedOut(timeout)
        finally:
            state.in_flight.remove(self)

    def _timeout(self) -> float | None:
        if self.state.options.timeout_seconds or not self.state.hosted:
            return self.state.options.timeout_seconds
        return max(HOSTED_TIMEOUT_SECONDS, self.request.sampling.reply_tokens / SLOWEST_TOKENS_A_SECOND)

    def is_outlasted(self) -> bool:
        """Whether another call has been in flight through two of our attempts, and so is being answered."""
        return any(other.started < self._started_before for other in self.state.in_flight)

    def about_to_be_sent(self, store: Store) -> CallSent:
        return CallSent(
            request=self.request.key,
            model=self.state.name,
            system=store(self.request.system),
            prompt=store(self.request.prompt),
            attempt=self.attempt + 1,
            reserved_tokens=self.worst.tokens,
            reserved_dollars=self.worst.dollars,
        )

    def replied(self, reply: Reply, dollars: float | None, presumed: Spend, store: Store) -> ModelReplied:
        return ModelReplied(
            request=self.request.key,
            model=self.state.name,
            system=store(self.request.system),
            prompt=store(self.request.prompt),
            reply=store(reply.text),
            stop=reply.stop,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            dollars=None if presumed.dollars else dollars,
            seconds=time.monotonic() - self.started,
            attempt=self.attempt,
            reasoning=store(reply.reasoning) if reply.reasoning else None,
            provider_stop=reply.provider_stop,
            presumed_tokens=presumed.tokens,
            presumed_dollars=presumed.dollars,
            cache_read_tokens=reply.cache_read_tokens,
            cache_write_tokens=reply.cache_write_tokens,
            max_tokens=self.request.sampling.max_tokens,
        )

    def failed(self, error: str, will_retry: bool, presumed: Spend, store: Store) -> CallFailed:
        return CallFailed(
            request=self.request.key,
            model=self.state.name,
            prompt=store(self.request.prompt),
            attempt=self.attempt,
            error=error,
            seconds=time.monotonic() - self.started,
            will_retry=will_retry,
            presumed_tokens=presumed.tokens,
            presumed_dollars=presumed.dollars,
        )
