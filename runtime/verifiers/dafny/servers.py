"""Warm servers. One that hangs, grows or answers in an unknown way is replaced, and the command decides."""

import shutil
from dataclasses import dataclass
from itertools import count

import anyio

from refold.events.checks import Limits
from refold.runtime.verifiers.dafny.backends.base import Backend, Conversation, Request, Unexpected
from refold.runtime.verifiers.dafny.processes import start_dafny, supervised
from refold.runtime.verifiers.dafny.report import Report
from refold.runtime.verifiers.process import Child, LimitExceeded

MAX_CHECKS = 200  # a server keeps some of every program
MAX_MEGABYTES = 1024
MAX_FAILURES = 3  # in a row, after which no more servers are started
_WEIGHED_EVERY = 10  # checks
_LOST = (
    *(Unexpected, OSError, anyio.IncompleteRead, anyio.DelimiterNotFound),
    *(anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream),
)


@dataclass(eq=False)
class _Server:
    command: list[str]
    child: Child
    conversation: Conversation
    checks: int = 0


class Servers:
    def __init__(self, backend: Backend, capacity: int) -> None:
        self._backend = backend
        self._capacity = capacity
        self._all: set[_Server] = set()
        self._idle: list[_Server] = []
        self._failures = 0
        self._documents = count(1)

    async def verify(self, request: Request, deadline: Limits) -> Report | None:
        """None if the command must decide. LimitExceeded if the server worked until the deadline."""
        command = self._backend.server(request)
        if command is None or self._failures >= MAX_FAILURES or request.workspace.originals(request.text):
            return None
        server = await self._take(command)
        assert server.child.folder
        folder = server.child.folder.resolve() / f"check-{next(self._documents)}"
        report = None
        try:
            file = request.workspace.copy_to(folder, request.text) / request.workspace.name
            report = await supervised(
                server.child, deadline, lambda: server.conversation.verify(request, file)
            )
            self._failures = 0
        except LimitExceeded as error:
            if error.excess == "time":  # the memory may be what earlier checks left
                raise
        except _LOST:
            self._failures += 1
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            await self._release(server, is_healthy=report is not None)
        return report

    async def _take(self, command: list[str]) -> _Server:
        if server := next((each for each in reversed(self._idle) if each.command == command), None):
            self._idle.remove(server)
            return server
        if self._idle and len(self._all) >= self._capacity:
            await self._release(self._idle.pop(0), is_healthy=False)
        child = await start_dafny(self._backend.toolchain, command)
        self._all.add(server := _Server(command, child, self._backend.converse(child)))
        return server

    async def _release(self, server: _Server, *, is_healthy: bool) -> None:
        server.checks += 1
        has_grown = server.checks % _WEIGHED_EVERY == 0 and server.child.megabytes() > MAX_MEGABYTES
        if is_healthy and server.checks < MAX_CHECKS and not has_grown:
            self._idle.append(server)
        else:
            self._all.discard(server)
            await server.child.kill()

    async def aclose(self) -> None:
        self._idle.clear()
        for server in list(self._all):
            await self._release(server, is_healthy=False)
