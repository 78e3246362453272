"""Checker processes. They get no credentials, keep to their limits and never outlive refold."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers import sandbox

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")
Command = sandbox.Command
Excess = Literal["time", "memory"]

INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "ELAN_HOME", "DOTNET_ROOT")
MAX_OUTPUT_BYTES = 64 * 1024**2
MEMORY_POLL_SECONDS = 0.4


class LimitExceeded(Exception):
    def __init__(self, excess: Excess) -> None:
        super().__init__(excess)
        self.excess: Excess = excess


class Finished(Record, frozen=True):
    status: int  # negative: the signal that ended it
    output: str  # standard output and standard error, as they came
    exceeded: Excess | None = None  # the limit for which it was killed

    @property
    def cause(self) -> str:
        """The one line that best says what went wrong."""
        lines = self.output.strip().splitlines() or [f"it ended with status {self.status}"]
        return next((line for line in lines if "error" in line), lines[-1])


class _Reaper:
    """A shell that kills our process groups, and removes their folders, when its input closes.

    Not even `kill -9` can prevent that.
    """

    SCRIPT = """while read -r line; do groups=$line; done
        [ -z "$groups" ] || kill -s KILL -- $groups; rm -rf -- "$0"
    """

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._disown)

    def _reset(self) -> None:
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None
        self._folder = ""
        self._lock = threading.Lock()

    def _disown(self) -> None:
        """A forked child must neither keep its parent's checkers alive nor end them."""
        if self._shell and self._shell.stdin:
            self._shell.stdin.close()
        self._reset()

    def new_folder(self) -> Path:
        with self._lock:
            self._tell()
            Path(self._folder).mkdir(0o700, exist_ok=True)  # a cleaner of old files may have removed it
            return Path(tempfile.mkdtemp(dir=self._folder))

    def watch(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            self._tell()

    def forget(self, group: int) -> None:
        with self._lock:
            self._groups.discard(group)
            self._tell()

    def _tell(self) -> None:
        if self._shell is None or self._shell.poll() is not None:
            self._folder = self._folder or tempfile.mkdtemp(prefix="refold-")
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", self.SCRIPT, self._folder],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                start_new_session=True,
            )
        assert self._shell.stdin
        with suppress(BrokenPipeError):
            self._shell.stdin.write(" ".join(f"-{group}" for group in self._groups).encode() + b"\n")


_REAPER = _Reaper()


def _private_bytes(process: "psutil.Process") -> int:
    if sys.platform == "linux":
        usage = process.memory_info()
        return usage.rss - usage.shared
    return process.memory_full_info().uss  # slower, and the only figure on macOS without mapped files


class Child:
    """A process with its own group. Whoever starts one must `kill` it."""

    def __init__(self, process: Process, folder: Path | None) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._killed = False
        self.pid = process.pid
        self.folder = folder  # its own temporary folder, if it is confined
        self.input = process.stdin
        self.output = BufferedByteReceiveStream(process.stdout)  # standard error included

    @property
    def status(self) -> int | None:
        return self._process.returncode

    async def wait(self) -> int:
        return await self._process.wait()

    def megabytes(self, *, with_children: bool = True) -> float:
        """The memory of the whole tree, less the files that it maps, which other workers share."""
        import psutil

        total = 0
        with suppress(psutil.Error):
            root = psutil.Process(self.pid)
            for process in (root, *(root.children(recursive=True) if with_children else ())):
                total += _private_bytes(process)
        return total / 1024**2

    async def within(self, limits: Limits, work: Callable[[], Awaitable[T]]) -> T:
        """Await `work`, or raise LimitExceeded. The process is left running either way."""
        loop = asyncio.get_running_loop()  # a timer costs far less than a task, and this is at every request
        excess: Excess = "time"

        timer: asyncio.TimerHandle

        def weigh() -> None:
            nonlocal timer, excess
            if self.megabytes() <= limits.megabytes:
                timer = loop.call_later(MEMORY_POLL_SECONDS, weigh)
            else:
                excess = "memory"
                scope.cancel()

        timer = loop.call_later(MEMORY_POLL_SECONDS, weigh)
        with anyio.move_on_after(limits.seconds) as scope:
            try:
                return await work()
            finally:
                timer.cancel()
        raise LimitExceeded(excess)

    async def kill(self) -> None:
        """End the whole group, and wait for the process so that its CPU time is counted."""
        if self._killed:
            return
        self._killed = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        _REAPER.forget(self.pid)
        with anyio.CancelScope(shield=True), suppress(OSError, anyio.BrokenResourceError):
            await self._process.aclose()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


async def start(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    access: sandbox.Access | None = None,
) -> Child:
    """Start a process whose environment is `env` and the few variables of INHERITED.

    With `access` it is confined to that, and to a temporary folder of its own, where it starts by default.
    """
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    program, folder = command[0], None
    if access:
        folder = _REAPER.new_folder()
        command = sandbox.confined(command, sandbox.Access(access.read, (*access.write, folder)))
        inherited |= {"TMPDIR": str(folder), "HOME": str(folder)}
        cwd = cwd or folder
    try:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                command, stderr=subprocess.STDOUT, cwd=cwd, env={**inherited, **env}, start_new_session=True
            )
            _REAPER.watch(process.pid)
    except OSError as error:
        if folder:
            folder.rmdir()
        raise RefoldError(f"cannot start {program}: {error.strerror}.") from None
    return Child(process, folder)


async def run(
    command: Command,
    limits: Limits,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    access: sandbox.Access | None = None,
) -> Finished:
    """Run a process to its end, or to a limit. Output past MAX_OUTPUT_BYTES counts as too much memory."""
    child = await start(command, cwd=cwd, env=env, access=access)
    output = bytearray()

    async def finish() -> int:
        await child.input.aclose()
        async for chunk in child.output:
            output.extend(chunk)
            if len(output) > MAX_OUTPUT_BYTES:
                raise LimitExceeded("memory")
        return await child.wait()

    try:
        return Finished(await child.within(limits, finish), output.decode(errors="replace"))
    except LimitExceeded as error:
        return Finished(-signal.SIGKILL, output.decode(errors="replace"), error.excess)
    finally:
        await child.kill()
