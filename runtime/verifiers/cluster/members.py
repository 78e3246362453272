"""The workers that can be given checks, as they join and leave."""

import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
import dask
from anyio.abc import TaskGroup, TaskStatus
from dask.utils import parse_timedelta
from distributed import Client

from refold.events.concurrency import side_by_side, task_group
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.notices import notices
from refold.runtime.verifiers.cluster.link import Link

CONNECT_SECONDS = 5.0
ADMIT_SECONDS = 60.0
POLL_SECONDS = 1.0
EMPTY_SECONDS = 20.0  # long enough for Dask to restart a worker that died


class Members:
    def __init__(self, client: Any, trusted: bool) -> None:
        self.links: dict[str, Link] = {}
        self._client = client
        self._trusted = trusted
        self._barred: dict[str, str] = {}
        self._silent = False  # the scheduler did not answer when it was last asked
        self._empty_since: float | None = time.monotonic()
        self._demand: object = None
        client.subscribe_topic("all", self._hear)

    async def present(self) -> list[Link]:
        """The workers, once at least one can be reached."""
        while self._empty_since is not None:
            if self._waited_enough():
                raise Interrupted(
                    "the cluster's scheduler does not answer"
                    if self._silent
                    else "no worker is left in the cluster"
                )
            await anyio.sleep(POLL_SECONDS / 4)
        return list(self.links.values())

    def bar(self, address: str, reason: str) -> None:
        if address not in self._barred:
            notices.warning("worker left out", worker=address, reason=reason)
        self._barred[address] = reason
        self._drop(address)

    async def gather(self, group: TaskGroup) -> None:
        """Meet the first workers. A fault in the set-up of one is an error now, and later only bars it."""

        async def meet(newcomer: tuple[str, int]) -> None:
            if fault := await self._admit(*newcomer, group):
                raise RefoldError(f"worker {newcomer[0]} {fault}.")

        if fault := await _fault_of(self._client.run_on_scheduler(version, "refold")):
            raise RefoldError(f"the scheduler {fault}.")
        while not self.links:
            if listed := await self._listed():
                await side_by_side(meet, list(listed.items()))
            elif self._waited_enough():
                raise RefoldError("the cluster has no worker. Start some with `dask worker ADDRESS`.")
            else:
                await anyio.sleep(POLL_SECONDS / 4)

    async def follow(self, group: TaskGroup) -> None:
        """Keep to the scheduler's list, which also drops a worker that hangs or is cut off."""
        joining: set[str] = set()

        # In a task of its own: a dead worker that is still listed takes Dask half a minute to give up on.
        async def meet(address: str, slots: int) -> None:
            if fault := await self._admit(address, slots, group):
                self.bar(address, fault)
            joining.remove(address)

        while True:
            await anyio.sleep(POLL_SECONDS)
            known = set(self.links)
            listed = await self._listed()
            if listed is None and not self._waited_enough():
                continue
            for address in known.difference(listed or ()):
                self._drop(address)
            for address, slots in (listed or {}).items():
                if address not in self.links and address not in self._barred and address not in joining:
                    joining.add(address)
                    group.start_soon(meet, address, slots)

    async def release(self) -> None:
        """End our checkers on the workers now, and not when their leases run out."""
        if not self._silent and self._client.status == "running":
            self._client.unsubscribe_topic("all")  # or the scheduler logs an error as we leave
            with anyio.move_on_after(CONNECT_SECONDS, shield=True):
                await side_by_side(Link.release, list(self.links.values()))

    async def _hear(self, event: tuple[float, dict[str, Any]]) -> None:
        """The scheduler says at once that a worker has left, before another reply is paid for."""
        if event[1].get("action") == "remove-worker":
            self._drop(event[1]["worker"])

    def _drop(self, address: str) -> None:
        if link := self.links.pop(address, None):
            link.close()
            if address not in self._barred:
                notices.warning("worker lost", worker=address, workers_left=len(self.links))
        self._take_stock()

    def _take_stock(self) -> None:
        if self.links and not self._silent:
            self._empty_since = self._demand = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()

    def _waited_enough(self) -> bool:
        patience = parse_timedelta(
            dask.config.get("distributed.scheduler.no-workers-timeout") or EMPTY_SECONDS
        )
        return self._empty_since is not None and time.monotonic() - self._empty_since > patience

    async def _listed(self) -> dict[str, int] | None:
        """Each worker's slots, or None when the scheduler does not answer."""
        listed = None
        with anyio.move_on_after(CONNECT_SECONDS), suppress(OSError):
            if self._client.status == "running":
                if not self.links and self._demand is None:  # a cluster that scales starts workers for tasks
                    self._demand = self._client.submit(int, pure=False)
                listed = dict(await self._client.nthreads())
        self._silent = listed is None
        self._take_stock()
        return listed

    async def _admit(self, address: str, slots: int, group: TaskGroup) -> str | None:
        """Take on a worker, or say what is wrong with it. One that has left meanwhile is not at fault."""

        async def its_version() -> str:
            return str((await self._client.run(version, "refold", workers=[address]))[address])

        if fault := await _fault_of(its_version()):
            return fault if address in (await self._listed() or {}) else None
        self.links[address] = Link(self._client, address, slots, self._trusted)
        group.start_soon(self.links[address].keep_lease)
        self._take_stock()
        return None


async def _fault_of(their_version: Awaitable[str]) -> str | None:
    """A task names refold's code, so the scheduler and the workers need the same release as we have."""
    try:
        with anyio.fail_after(ADMIT_SECONDS):
            theirs = await their_version
    except ImportError:
        return "does not have refold, which must be installed there"
    except (OSError, RuntimeError) as error:
        return f"cannot be reached: {error}"
    ours = version("refold")
    return None if theirs == ours else f"has refold {theirs}, and this machine has {ours}"


@asynccontextmanager
async def open_members(address: str, trusted: bool) -> AsyncIterator[Members]:
    keeping = anyio.CancelScope()

    async def keep(members: Members, task_status: TaskStatus[None]) -> None:
        with keeping:
            async with task_group() as leases:
                await members.gather(leases)
                keeping.shield = True  # a run that is stopping keeps its workers until it leaves the block
                task_status.started()
                await members.follow(leases)

    async with _open_client(address) as client, task_group() as group:
        members = Members(client, trusted)
        await group.start(keep, members)
        try:
            yield members
        finally:
            keeping.cancel()
            await members.release()


@asynccontextmanager
async def _open_client(address: str) -> AsyncIterator[Any]:
    if not address.strip():  # Dask would start a cluster of its own
        raise RefoldError("--cluster needs a scheduler's address, such as tcp://127.0.0.1:8786.")
    client = Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
    try:
        try:
            await client
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise RefoldError(f"no Dask scheduler answers at {address}: {error.__cause__ or error}") from None
        yield client
    finally:
        with anyio.move_on_after(CONNECT_SECONDS, shield=True), suppress(OSError):
            await client.close()
