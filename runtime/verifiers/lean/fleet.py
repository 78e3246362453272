"""The workers of a pool: which one answers a question, and when another is worth starting."""

from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import anyio

from refold.runtime.verifiers.lean.report import ATTEMPTS, CRASHED, Question, Report, exceeded
from refold.runtime.verifiers.lean.text.outline import HEADER, outline, shared_start
from refold.runtime.verifiers.lean.text.tokens import words
from refold.runtime.verifiers.lean.worker import Worker, WorkerDied
from refold.runtime.verifiers.process import LimitExceeded

PATIENCE = 4
LONGEST_SETUP_SECONDS = 15.0  # a first question that took longer may just have held a slow proof
MOST_IDLE_WORKERS = 100


class _Lane:
    """Admits the questions for one header.

    Another worker would have to do the first one's set-up again. So the lane widens only once questions have
    waited beside a free slot for a few times as long as that took, and sooner each time after.
    """

    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._gate = anyio.CapacityLimiter(1)
        self._setup_seconds = 0.0  # of the first question, once it is answered
        self._waited = 0.0
        self._counted_to = 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        await self._enter()
        try:
            async with self._slots:
                began = anyio.current_time()
                yield
                if not self._setup_seconds:
                    self._counted_to = anyio.current_time()
                    self._setup_seconds = min(self._counted_to - began, LONGEST_SETUP_SECONDS)
        finally:
            self._gate.release()

    async def _enter(self) -> None:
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
    header: Hashable
    texts: deque[str] = field(default_factory=lambda: deque(maxlen=16))  # of its latest tasks
    megabytes: float = 0.0  # when it was last weighed; 0 if it has worked since

    def affinity(self, text: str) -> int:
        if text in self.texts:
            return len(text)
        return max((shared_start(text, seen) for seen in self.texts), default=0)


class Fleet:
    def __init__(self, executable: Path, slots: anyio.CapacityLimiter) -> None:
        self._executable = executable
        self._slots = slots
        self._lanes: dict[Hashable, _Lane] = {}
        self._members: set[_Member] = set()
        self._idle: list[_Member] = []  # the longest idle first

    async def ask(self, question: Question) -> Report:
        header = _header(question)
        if header not in self._lanes:
            self._lanes[header] = _Lane(self._slots)
        async with self._lanes[header].turn():
            member = self._take(header, question.edit.source)
            for _ in range(ATTEMPTS):
                member = member or await self._start(header, question)
                try:
                    return await self._ask(member, question)
                except LimitExceeded as error:
                    # If it is memory, what a used worker remembered may be to blame.
                    if error.excess == "time" or not member.worker.answered:
                        return exceeded(error.excess, question.limits)
                except WorkerDied:
                    pass
                member = None
        return CRASHED

    async def aclose(self) -> None:
        for member in list(self._members):
            await self._retire(member)

    async def _ask(self, member: _Member, question: Question) -> Report:
        try:
            report = await member.worker.ask(question)
        except BaseException:
            await self._retire(member)
            raise
        # Work that was cancelled may have left its failure in one of Lean's caches.
        if report.timed_out:
            await self._retire(member)
            return report
        if question.edit.source not in member.texts:
            member.texts.append(question.edit.source)
        self._idle.append(member)
        return report

    def _take(self, header: Hashable, text: str) -> _Member | None:
        fitting = [member for member in self._idle if member.header == header]
        if not fitting:
            return None
        best = max(reversed(fitting), key=lambda member: member.affinity(text))
        self._idle.remove(best)
        best.megabytes = 0.0
        return best

    async def _start(self, header: Hashable, question: Question) -> _Member:
        await self._make_room(question.limits.megabytes)
        member = _Member(await Worker.start(self._executable, question.setting), header)
        self._members.add(member)
        return member

    async def _make_room(self, megabytes: int) -> None:
        """Each header needs a worker of its own. The idle ones may together hold what one check may use."""
        for member in self._idle:
            member.megabytes = member.megabytes or member.worker.child.megabytes()
        while len(self._idle) > MOST_IDLE_WORKERS or sum(each.megabytes for each in self._idle) > megabytes:
            await self._retire(self._idle.pop(0))

    async def _retire(self, member: _Member) -> None:
        self._members.discard(member)
        await member.worker.child.kill()


def _header(question: Question) -> Hashable:
    """What a process cannot change once it has imported. Lean keeps caches of the imports in globals."""
    imports = takewhile(lambda command: command.kind in HEADER, outline(question.edit.source))
    said = tuple(word for command in imports for word in words(command.tokens))
    return question.setting.root, question.setting.options, said
