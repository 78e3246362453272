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
        while not self.links:
            if faults := await self._refresh(group):
                raise RefoldError(f"worker {min(faults)} {faults[min(faults)]}.")
            if not self.links:
                if self._waited_enough():
                    raise RefoldError("the cluster has no worker. Start some with `dask worker ADDRESS`.")
                await anyio.sleep(POLL_SECONDS / 4)

    async def follow(self, group: TaskGroup) -> None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            for address, fault in (await self._refresh(group)).items():
                self.bar(address, fault)

    def _waited_enough(self) -> bool:
        return time.monotonic() - self._last_departure > EMPTY_SECONDS

    async def _refresh(self, group: TaskGroup) -> dict[str, str]:
        """Follow the scheduler's list, which also drops a worker that hangs. Gives the newcomers' faults."""
        if self._client.status != "running":
            return {}
        try:
            listed: dict[str, int] = await self._client.nthreads()
        except OSError:
            return {}
        for address in self.links.keys() - listed.keys():
            self.links[address].close()
        newcomers = sorted(listed.keys() - self.links.keys() - self._barred.keys())
        faults = await side_by_side(lambda address: self._admit(address, listed[address], group), newcomers)
        return {address: fault for address, fault in zip(newcomers, faults, strict=True) if fault}

    async def _admit(self, address: str, slots: int, group: TaskGroup) -> str | None:
        try:
            with anyio.fail_after(INSTALL_SECONDS):
                theirs = (await self._client.run(worker.install, workers=[address]))[address]
            if theirs != version("refold"):
                return f"has refold {theirs}, and this machine has {version('refold')}"
            comm = await connect(address, CONNECT_SECONDS, **self._client.connection_args)
            await comm.write({"op": OPERATION, "slots": slots, "reply": False})
        except ImportError as error:
            return f"cannot import refold, which must be installed there: {error}"
        except OSError as error:
            return f"cannot be reached from this machine: {error}"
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
