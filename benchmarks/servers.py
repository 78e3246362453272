"""Starting a server on loopback, asking it as Kimina's client does, and weighing its processes."""

import asyncio
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from measuring import REFOLD

START_SECONDS = 600

Launch = Callable[
    [int], tuple[Sequence[object], Mapping[str, str] | None]
]  # a port's command and environment


def refold_server(*options: object) -> Launch:
    return lambda port: ([*REFOLD, "serve", "--port", port, *options], None)


@asynccontextmanager
async def running(
    launch: Launch, folder: Path
) -> AsyncIterator[tuple[psutil.Process, aiohttp.ClientSession]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, environment = launch(port)
    with (folder / "server.txt").open("w") as said:
        server = psutil.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=said, stderr=subprocess.STDOUT
        )
    try:
        async with aiohttp.ClientSession(
            f"http://127.0.0.1:{port}", timeout=aiohttp.ClientTimeout()
        ) as session:
            async with asyncio.timeout(START_SECONDS):
                while not await _is_healthy(session):
                    if server.poll() is not None:
                        raise RuntimeError((folder / "server.txt").read_text())
                    await asyncio.sleep(0.2)
            yield server, session
    finally:
        with suppress(psutil.NoSuchProcess):
            server.terminate()
        server.wait()


async def ask(
    session: aiohttp.ClientSession, snippets: list[dict[str, str]], timeout: int
) -> list[dict[str, Any]]:
    async with session.post("/api/check", json={"snippets": snippets, "timeout": timeout}) as reply:
        reply.raise_for_status()
        return (await reply.json())["results"]


def is_rewarded(result: dict[str, Any]) -> bool:
    if (response := result.get("response")) is None or "message" in response or response.get("sorries"):
        return False
    return all(message["severity"] != "error" for message in response.get("messages", ()))


def tree_cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children(recursive=True)))


def private_megabytes(process: psutil.Process) -> float:
    try:
        usage = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return (usage.rss - usage.shared) / 1024**2


async def _is_healthy(session: aiohttp.ClientSession) -> bool:
    with suppress(aiohttp.ClientConnectionError):
        async with session.get("/health") as reply:
            return reply.ok
    return False
