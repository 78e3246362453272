"""The checker over HTTP. It runs until it is cancelled, and records every check as an event."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

import anyio
import msgspec
from aiohttp import web
from cachetools import LRUCache
from yarl import URL

from refold.events.base import Record
from refold.events.checks import Limits, Task
from refold.events.concurrency import task_group
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.runs import RunEnded, RunStarted
from refold.runtime.interruption import Interrupted
from refold.runtime.notices import notices
from refold.runtime.service.access import Access
from refold.runtime.service.kimina import CheckRequest, VerifyRequest
from refold.runtime.service.recorder import Recorder, recording
from refold.runtime.service.submissions import Attempt, Listening, Submission, attempt
from refold.runtime.verifiers.base import Checker

MAX_REQUEST_BYTES = 16 * 1024**2
MAX_QUEUED_BYTES = 512 * 1024**2
LISTEN_BACKLOG = 4096
CHECKPOINT_BYTES = 2 * 1024**2  # DuckDB holds in memory all that came since the last checkpoint

_ROUTES: dict[str, type[CheckRequest | VerifyRequest]] = {
    "/api/check": CheckRequest,
    "/verify": VerifyRequest,
    "/one_pass_verify_batch": VerifyRequest,
}


class ServerSettings(Record, frozen=True):
    host: str
    port: int  # 0: any that is free
    project: str | None
    limits: Limits  # a request may ask for less time, and not for more
    max_queue: int  # proofs that wait or are being checked

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise RefoldError(f"--port must be from 0 to 65535, not {self.port}.")
        if self.max_queue < 1:
            raise RefoldError(f"--max-queue must be at least 1, not {self.max_queue}.")


class _Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class _Server:
    def __init__(self, settings: ServerSettings, access: Access, checker: Checker) -> None:
        self._settings = settings
        self._access = access
        self._checker = checker
        self._queued = self._queued_bytes = 0
        self._reported: LRUCache[str, bool] = LRUCache(256)
        self._has_log = anyio.Event()

    def record_with(self, recorder: Recorder) -> None:
        """Checks wait for this."""
        self._recorder = recorder
        self._has_log.set()

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES, middlewares=[self._guard])
        app.add_routes(web.get(path, self._health) for path in ("/", "/health", "/health/"))
        for path, shape in _ROUTES.items():
            app.add_routes(web.post(path + end, partial(self._check, shape)) for end in ("", "/"))
        return app

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            if fault := self._access.foreign_header(request):
                raise _Refusal(403, fault)
            return await handler(request)
        except _Refusal as refusal:
            return _json({"detail": str(refusal)}, refusal.status)
        except Interrupted as interruption:
            return _json({"detail": str(interruption)}, 503)

    async def _health(self, request: web.Request) -> web.Response:
        return _json({"status": "ok"})

    async def _check(self, shape: type[CheckRequest | VerifyRequest], request: web.Request) -> web.Response:
        if not self._access.has_key(request):
            raise _Refusal(401, "the key is missing or wrong. Send it as `Authorization: Bearer KEY`.")
        body, size = await _read(request, shape)
        submissions, most = body.submissions(self._settings.project), self._settings.limits
        limits = Limits(min(body.timeout or most.seconds, most.seconds), most.megabytes)
        attempts: dict[int, Attempt] = {}
        waiting = enumerate(submissions)

        async def work() -> None:
            for position, submission in waiting:
                attempts[position] = await self._attempt(submission, limits)

        with self._queueing(len(submissions), size):
            await self._has_log.wait()
            async with task_group() as group:  # which aiohttp cancels if the client leaves
                for _ in range(1, min(len(submissions), 2 * self._checker.capacity)):
                    group.start_soon(work)
                await work()
        return _json({"results": [body.result(attempts[each], limits) for each in sorted(attempts)]})

    async def _attempt(self, submission: Submission, limits: Limits) -> Attempt:
        made = await attempt(submission, self._checker, limits)
        if made.unusable and (cause := made.check.reasons[0]) not in self._reported:
            self._reported[cause] = True
            notices.warning("a proof could not be checked at all", id=submission.task.id, reason=cause)
        await self._recorder.add(made)
        return made

    @contextmanager
    def _queueing(self, proofs: int, size: int) -> Iterator[None]:
        most = self._settings.max_queue
        if proofs > most:
            raise _Refusal(413, f"{proofs} proofs in one request, and the limit is {most}. Send fewer.")
        if self._queued + proofs > most or self._queued_bytes + size > MAX_QUEUED_BYTES:
            raise _Refusal(429, f"the queue is full, with {self._queued} proofs. Try again soon.")
        self._queued, self._queued_bytes = self._queued + proofs, self._queued_bytes + size
        try:
            yield
        finally:
            self._queued, self._queued_bytes = self._queued - proofs, self._queued_bytes - size


async def serve(
    settings: ServerSettings,
    access: Access,
    checker: Checker,
    log: Path,
    ready: Callable[[Listening], object],
) -> None:
    toolchain = await checker.toolchain(Task("", "", "lean", "", project=settings.project))
    started = RunStarted(
        "serve", version("refold"), msgspec.to_builtins(settings), toolchains={"lean": toolchain}
    )
    server = _Server(settings, access, checker)
    # The port is taken first, so that a server which cannot start leaves the log alone.
    async with (
        _listening(server.application(), settings) as (url, stop),
        open_log(log, checkpoint_bytes=CHECKPOINT_BYTES) as writer,
    ):
        run = await writer.start_run(started)
        try:
            async with recording(run) as recorder:
                server.record_with(recorder)
                try:
                    ready(Listening(url, run.run, toolchain, settings.project))
                    await anyio.sleep_forever()
                finally:
                    await stop()
        finally:
            run.post(None, RunEnded(complete=True))


@asynccontextmanager
async def _listening(
    app: web.Application, settings: ServerSettings
) -> AsyncIterator[tuple[str, Callable[[], Awaitable[None]]]]:
    """The server's address, and what stops it. Stopping cancels the checks under way."""
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)

    async def stop() -> None:
        with anyio.CancelScope(shield=True):
            if runner.server:
                await runner.cleanup()

    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=LISTEN_BACKLOG).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise RefoldError(
                f"cannot listen on {settings.host}:{settings.port}: {cause}. Try another --port or --host."
            ) from None
        host, port, *_ = runner.addresses[0]
        yield str(URL.build(scheme="http", host=host, port=port)), stop
    finally:
        await stop()


async def _read(
    request: web.Request, shape: type[CheckRequest | VerifyRequest]
) -> tuple[CheckRequest | VerifyRequest, int]:
    try:
        data = await request.read()
        return msgspec.json.decode(data, type=shape, strict=False), len(data)
    except web.HTTPRequestEntityTooLarge:
        raise _Refusal(
            413, f"the request is over {MAX_REQUEST_BYTES // 1024**2} MiB. Send fewer proofs."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, web.RequestPayloadError) as error:
        raise _Refusal(422, f"the body cannot be read: {error}.") from None


def _json(document: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), status=status, content_type="application/json")
