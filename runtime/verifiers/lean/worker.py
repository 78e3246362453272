"""One warm Lean process, in the sandbox, and the line protocol that it speaks."""

import math
import secrets
from pathlib import Path

import anyio
import msgspec
from msgspec.structs import replace

from refold.events.checks import Limits
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.messages import Report, Request
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.sandbox import Access
from refold.runtime.verifiers.stopwatch import restart_stopwatch

IMPORT_SECONDS = 600.0
# A worker cancels its own work at the time limit. It is killed if it stays silent for this much longer.
GRACE_SECONDS = 2.0
MAX_TERM_BYTES = 512 * 1024**2

# Where Lean is built on glibc's allocator, a fifth of its time goes there, and half of that is saved by this.
_TUNABLES = {"tcache_count": 2048, "mxfast": 0, "top_pad": 16 * 1024**2, "hugetlb": 1, "arena_max": 1}
ALLOCATOR = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _TUNABLES.items())}
_REPORT = msgspec.json.Decoder(Report)
_BROKEN = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class WorkerDied(Exception):
    pass


class Worker:
    def __init__(self, child: process.Child) -> None:
        self.child = child
        self.answered = 0

    @classmethod
    async def start(cls, executable: Path, setting: Setting) -> "Worker":
        command, access = [executable, setting.toolchain.prefix], Access((*setting.access.read, executable))
        environment = setting.environment | ALLOCATOR
        return cls(await process.start(command, cwd=setting.root, env=environment, access=access))

    async def ask(self, request: Request, terms: bytes, limits: Limits) -> tuple[Report, bytes]:
        """Raises WorkerDied or LimitExceeded. After those, or a cancellation, the worker is spent."""
        nonce, output = secrets.token_hex(16), self.child.output
        importing = not self.answered

        async def converse(deadline: anyio.CancelScope) -> tuple[Report, bytes]:
            sent = replace(request, nonce=nonce, size=len(terms))
            if request.kind == "attempt":
                restart_stopwatch()
            await self.child.input.send(msgspec.json.encode(sent) + b"\n" + terms)
            is_first = importing
            while True:
                await output.receive_until(nonce.encode(), process.MAX_OUTPUT_BYTES)
                if line := await output.receive_until(b"\n", process.MAX_OUTPUT_BYTES):
                    break
                # An empty line is a sign of life: the imports are done, or a command of the task is.
                deadline.deadline = anyio.current_time() + limits.seconds + GRACE_SECONDS
                if is_first and request.kind == "attempt":
                    restart_stopwatch()
                is_first = False
            report = _REPORT.decode(line)
            if not 0 <= report.size <= MAX_TERM_BYTES:
                raise process.LimitExceeded("memory")
            return report, await output.receive_exactly(report.size) if report.size else b""

        try:
            with anyio.move_on_after(
                IMPORT_SECONDS if importing else limits.seconds + GRACE_SECONDS
            ) as scope:
                answer = await self.child.within(replace(limits, seconds=math.inf), lambda: converse(scope))
                self.answered += 1
                return answer
        except (*_BROKEN, msgspec.DecodeError):
            raise WorkerDied from None
        except anyio.DelimiterNotFound:
            raise process.LimitExceeded("memory") from None
        raise process.LimitExceeded("time")
