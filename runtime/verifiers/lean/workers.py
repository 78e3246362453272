"""The Lean processes of a pool: which one answers a request, and when another is worth starting."""

from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from cachetools import LRUCache

from refold.events.checks import Limits
from refold.runtime.verifiers.lean.messages import Report, Request, Work
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.header import Header
from refold.runtime.verifiers.lean.text.outline import shared_start
from refold.runtime.verifiers.lean.worker import Worker, WorkerDied
from refold.runtime.verifiers.process import Excess, LimitExceeded

ATTEMPTS = 3  # a process that dies may have been killed from outside
PATIENCE = 4
LONGEST_SETUP_SECONDS = 15.0  # a first request that took longer may just have held a slow proof
SAME_FILE = 600  # characters: tasks that begin alike for so long are taken to come from one file
MOST_IDLE_WORKERS = 200

CRASHED = Report(crash=f"Lean crashed on it {ATTEMPTS} times")


def exceeded(excess: Excess, limits: Limits) -> Report:
    if excess == "time":
        return Report(Work(timed_out=True))
    return Report(crash=f"the check needs more than {limits.megabytes} MB of memory")


class _Lane:
    """Admits the requests for one kind of process.

    Another worker would have to do the first one's set-up again: its imports, and its reading of a file,
    which goes on with each new task from that file. So the lane widens only once requests have waited beside
    a free slot for a few times as long as all that took, and sooner each time after.
    """

    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._gate = anyio.CapacityLimiter(1)
        self._setup_seconds = 0.0  # once the first request is answered
        self._latest = ""  # task
        self._waited = 0.0
        self._counted_to = 0.0

    @asynccontextmanager
    async def turn(self, task: str) -> AsyncIterator[None]:
        await self._enter()
        try:
            async with self._slots:
                began, previous, self._latest = anyio.current_time(), self._latest, task
                yield
                if not self._setup_seconds:
                    self._counted_to = anyio.current_time()
                elif task == previous or task[:SAME_FILE] != previous[:SAME_FILE]:
                    return
                took = anyio.current_time() - began
                self._setup_seconds = min(self._setup_seconds + took, LONGEST_SETUP_SECONDS)
        finally:
            self._gate.release()

    async def _enter(self) -> None:
        if not self._may_widen():
            await self._gate.acquire()
            return
        entered = False
        while not entered:
            since = anyio.current_time()
            with anyio.move_on_after(1 + self._setup_seconds if self._may_widen() else None):
                await self._gate.acquire()
                entered = True
            self._count(since)

    def _may_widen(self) -> bool:
        return self._gate.total_tokens < self._slots.total_tokens

    def _count(self, since: float) -> None:
        now = anyio.current_time()
        if self._setup_seconds and self._may_widen() and self._slots.available_tokens:
            self._waited += now - max(since, self._counted_to)
            if self._waited > PATIENCE * self._setup_seconds / self._gate.total_tokens:
                self._gate.total_tokens = min(2 * self._gate.total_tokens, self._slots.total_tokens)
                self._waited = 0.0
        self._counted_to = now


@dataclass(eq=False)
class _Member:
    worker: Worker
    kind: Hashable
    root: Path | None
    texts: deque[str] = field(default_factory=lambda: deque(maxlen=16))  # of its latest tasks
    megabytes: float = 0.0  # when it was last weighed; 0 if it has worked since
    is_outdated: bool = False

    def affinity(self, text: str) -> int:
        if text in self.texts:
            return len(text)
        return max((shared_start(text, seen) for seen in self.texts), default=0)


class Workers:
    """A process serves one header for life. One that elaborates candidates decides nothing."""

    def __init__(self, executable: Path, slots: anyio.CapacityLimiter) -> None:
        self.executable = executable
        self._slots = slots
        self._lanes: LRUCache[Hashable, _Lane] = LRUCache(4 * MOST_IDLE_WORKERS)
        self._members: set[_Member] = set()
        self._idle: list[_Member] = []  # the longest idle first

    async def ask(
        self, setting: Setting, header: Header, limits: Limits, request: Request, terms: bytes = b""
    ) -> tuple[Report, bytes]:
        loaded = (setting.root, setting.options, setting.libraries, setting.plugins, header)
        kind = (*loaded, request.decides)
        if kind not in self._lanes:
            self._lanes[kind] = _Lane(self._slots)
        async with self._lanes[kind].turn(request.task):
            member = self._take(kind, request.task)
            for _ in range(ATTEMPTS):
                member = member or await self._start(kind, setting, limits)
                try:
                    return await self._ask(member, request, terms, limits)
                except LimitExceeded as error:
                    # If it is memory, what a used worker remembered may be to blame.
                    if error.excess == "time" or not member.worker.answered:
                        return exceeded(error.excess, limits), b""
                except WorkerDied:
                    pass
                member = None
        return CRASHED, b""

    async def forget(self, root: Path | None) -> None:
        """What the processes of a project imported has changed."""
        for member in self._members:
            member.is_outdated |= member.root == root
        outdated = [member for member in self._idle if member.is_outdated]
        self._idle = [member for member in self._idle if not member.is_outdated]
        for member in outdated:
            await self._retire(member)

    async def aclose(self) -> None:
        for member in list(self._members):
            await self._retire(member)

    async def _ask(
        self, member: _Member, request: Request, terms: bytes, limits: Limits
    ) -> tuple[Report, bytes]:
        try:
            report, terms = await member.worker.ask(request, terms, limits)
        except BaseException:
            await self._retire(member)
            raise
        # Work that was cancelled may have left its failure in one of Lean's caches.
        was_cancelled = report.work.timed_out and not request.decides
        if was_cancelled or report.spent or report.crash or report.bad_imports or member.is_outdated:
            await self._retire(member)
        else:
            if request.task not in member.texts:
                member.texts.append(request.task)
            self._idle.append(member)
        return report, terms

    def _take(self, kind: Hashable, text: str) -> _Member | None:
        fitting = [member for member in reversed(self._idle) if member.kind == kind]
        if not fitting:
            return None
        best = max(fitting, key=lambda member: member.affinity(text)) if fitting[1:] else fitting[0]
        self._idle.remove(best)
        best.megabytes = 0.0
        return best

    async def _start(self, kind: Hashable, setting: Setting, limits: Limits) -> _Member:
        await self._make_room(limits.megabytes)
        member = _Member(await Worker.start(self.executable, setting), kind, setting.root)
        self._members.add(member)
        return member

    async def _make_room(self, megabytes: int) -> None:
        """The idle processes may together hold what one check may use."""
        for member in self._idle:
            member.megabytes = member.megabytes or member.worker.child.megabytes(with_children=False)
        while len(self._idle) > MOST_IDLE_WORKERS or sum(each.megabytes for each in self._idle) > megabytes:
            await self._retire(self._idle.pop(0))

    async def _retire(self, member: _Member) -> None:
        self._members.discard(member)
        await member.worker.child.kill()
