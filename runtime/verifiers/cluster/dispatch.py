"""Which worker gets a check, and what happens when that worker is lost."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from refold.events.checks import Check, Limits, Task
from refold.events.concurrency import side_by_side
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.sharing import Once
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.cluster.link import UNCHANGED, Link, NoVerdict, setting_of
from refold.runtime.verifiers.cluster.members import Members, open_members
from refold.runtime.verifiers.cluster.messages import Method, Splice
from refold.runtime.verifiers.edits import smallest_edit

PREFIX_CHARS = 2048
IMBALANCE = 1.25  # how much more than its share a worker may be given, for the sake of what it has cached
MOST_LOSSES = 4  # a check that brings down its worker must not go on to bring down all of them

T = TypeVar("T")


class Dispatcher:
    def __init__(self, members: Members) -> None:
        self._members = members
        self._toolchains: Once[str] = Once()

    @property
    def capacity(self) -> int:
        return sum(link.slots for link in self._members.links.values()) or 1

    async def wait_for_worker(self) -> None:
        await self._members.present()

    async def toolchain(self, task: Task) -> str:
        return await self._toolchains.get(setting_of(task), lambda: self._agree_on_toolchain(task))

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        return await self._ask("examine", task, limits, Baseline)

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._ask("check", task, limits, Check, smallest_edit(task.text, candidate))

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._ask("confirm", task, limits, Check, smallest_edit(task.text, candidate))

    async def _agree_on_toolchain(self, task: Task) -> str:
        found: dict[str, str] = {}

        async def look(link: Link) -> None:
            with suppress(NoVerdict):
                found[await link.toolchain(task)] = link.address

        await side_by_side(look, await self._members.present())
        if not found:
            raise RefoldError(f"no worker could name its {task.language} toolchain. See the workers' logs.")
        if len(found) > 1:
            each = ", ".join(f"{address} has {name!r}" for name, address in sorted(found.items()))
            raise RefoldError(f"the workers' {task.language} toolchains differ: {each}.")
        return next(iter(found))

    async def _ask(
        self, method: Method, task: Task, limits: Limits, shape: type[T], candidate: Splice = UNCHANGED
    ) -> T:
        toolchain = await self.toolchain(task)
        losses: list[tuple[Link, str]] = []
        while len(losses) < MOST_LOSSES:
            links = await self._members.present()
            untried = [link for link in links if all(link is not lost for lost, _ in losses)]
            link = choose(untried or links, task)
            link.load += 1
            try:
                if await self._has_toolchain(link, task, toolchain):
                    return await link.ask(method, task, limits, shape, candidate)
            except NoVerdict as loss:
                losses.append((link, str(loss)))
            finally:
                link.load -= 1
        raise Interrupted(f"task {task.id}: a check got no verdict in {MOST_LOSSES} tries: {losses[-1][1]}")

    async def _has_toolchain(self, link: Link, task: Task, agreed: str) -> bool:
        """A worker that joined later is held to what the others agreed on."""
        try:
            theirs = await link.toolchain(task)
        except RefoldError as error:
            theirs = str(error)
        if theirs != agreed:
            self._members.bar(link.address, f"it must have {agreed!r}, and says {theirs!r}")
        return theirs == agreed


def choose(links: Sequence[Link], task: Task) -> Link:
    """Tasks whose files begin alike rank the workers alike, and take the first that is not overloaded."""
    mean = sum(link.load for link in links) / sum(link.slots for link in links)
    prefix = hash((task.project, task.text[:PREFIX_CHARS]))
    with_room = (link for link in links if link.load <= (IMBALANCE * mean + 1) * link.slots)
    return max(with_room, key=lambda link: hash(f"{prefix}{link.address}"))


@asynccontextmanager
async def open_dispatcher(address: str, trusted: bool) -> AsyncIterator[Dispatcher]:
    async with open_members(address, trusted) as members:
        yield Dispatcher(members)
