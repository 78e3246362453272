"""The workers that can be given checks, as they join and leave."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from distributed import Client
from distributed.comm.core import connect

from refold.events.concurrency import side_by_side, task_group
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.notices import notices
from refold.runtime.verifiers.cluster import worker
from refold.runtime.verifiers.cluster.link import Link
from refold.runtime.verifiers.cluster.messages import OPERATION

CONNECT_SECONDS = 5.0
INSTALL_SECONDS = 60.0
POLL_SECONDS = 1.0
EMPTY_SECONDS = 20.0  # long enough for Dask to restart a worker that died


class Members:
    def __init__(self, client: Any) -> None:
        self.links: dict[str, Link] = {}
        self._client = client
        self._barred: dict[str, str] = {}
        self._last_departure = time.monotonic()

    async def present(self) -> list[Link]:
        """The workers, once there is at least one."""
        while not self.links:
            if self._waited_enough():
                raise Interrupted("no worker is left in the cluster")
            await anyio.sleep(POLL_SECONDS / 4)
        return list(self.links.values())

    def bar(self, address: str, reason: str) -> None:
        if address not in self._barred:
            notices.warning("worker left out", worker=address, reason=reason)
        self._barred[address] = reason
        if link := self.links.pop(address, None):
            link.close()

    async def gather(self, group: TaskGroup) -> None:
        """Meet the first workers. A fault in the set-up of one is an error now, and later only bars it."""

        async def meet(newcomer: tuple[str, int]) -> None:
            if fault := await self._admit(*newcomer, group):
                raise RefoldError(f"worker {newcomer[0]} {fault}.")

        while not self.links:
            if listed := await self._listed():
                await side_by_side(meet, list(listed.items()))
            elif self._waited_enough():
                raise RefoldError("the cluster has no worker. Start some with `dask worker ADDRESS`.")
            else:
                await anyio.sleep(POLL_SECONDS / 4)

    async def follow(self, group: TaskGroup) -> None:
        """Keep to the scheduler's list, which also drops a worker that hangs."""
        joining: set[str] = set()

        # In a task of its own: a dead worker that is still listed takes Dask half a minute to give up on.
        async def meet(address: str, slots: int) -> None:
            if fault := await self._admit(address, slots, group):
                self.bar(address, fault)
            joining.remove(address)

        while True:
            await anyio.sleep(POLL_SECONDS)
            known = set(self.links)
            if (listed := await self._listed()) is None:
                continue
            for address in (known & self.links.keys()) - listed.keys():
                self.links[address].close()
            for address in listed.keys() - self.links.keys() - self._barred.keys() - joining:
                joining.add(address)
                group.start_soon(meet, address, listed[address])

    def _waited_enough(self) -> bool:
        return time.monotonic() - self._last_departure > EMPTY_SECONDS

    async def _listed(self) -> dict[str, int] | None:
        """Each worker's slots, or None when the scheduler does not answer."""
        if self._client.status == "running":
            with suppress(OSError):
                return dict(await self._client.nthreads())
        return None

    async def _admit(self, address: str, slots: int, group: TaskGroup) -> str | None:
        """Link to a worker, or say what is wrong with it. One that has left meanwhile is not at fault."""
        try:
            with anyio.fail_after(INSTALL_SECONDS):
                theirs = (await self._client.run(worker.install, workers=[address]))[address]
            if theirs != version("refold"):
                return f"has refold {theirs}, and this machine has {version('refold')}"
            comm = await connect(address, CONNECT_SECONDS, **self._client.connection_args)
            await comm.write({"op": OPERATION, "slots": slots, "reply": False})
        except ImportError as error:
            return f"cannot import refold, which must be installed there: {error}"
        except (OSError, RuntimeError) as error:
            still_listed = address in (await self._listed() or {})
            return f"cannot be reached from this machine: {error}" if still_listed else None
        self.links[address] = Link(address, slots, comm)
        group.start_soon(self._listen, self.links[address])
        return None

    async def _listen(self, link: Link) -> None:
        await link.listen()
        self._last_departure = time.monotonic()
        if self.links.pop(link.address, None):
            notices.warning("worker lost", worker=link.address, workers_left=len(self.links))


@asynccontextmanager
async def open_members(address: str) -> AsyncIterator[Members]:
    keeping = anyio.CancelScope()

    async def keep(members: Members, task_status: TaskStatus[None]) -> None:
        with keeping:
            async with task_group() as listeners:
                await members.gather(listeners)
                keeping.shield = True  # a run that is stopping keeps its workers until it leaves the block
                task_status.started()
                await members.follow(listeners)

    async with _open_client(address) as client, task_group() as group:
        members = Members(client)
        await group.start(keep, members)
        try:
            yield members
        finally:
            keeping.cancel()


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
