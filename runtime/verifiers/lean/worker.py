"""One warm Lean process, and the line protocol that it speaks."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import anyio
import msgspec

from refold.events.checks import Limits
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.edit import Span
from refold.runtime.verifiers.lean.integrity import ADDABLE
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.report import Question, Report
from refold.runtime.verifiers.lean.screening import FORBIDDEN
from refold.runtime.verifiers.lean.text.tokens import Lines, Place
from refold.runtime.verifiers.stopwatch import restart_stopwatch

IMPORT_SECONDS = 600.0
# A worker cancels its own work at the time limit. It is killed if it stays silent for this much longer.
GRACE_SECONDS = 2.0

# Where Lean is built on glibc's allocator, a fifth of its time goes there, and half of that is saved by this.
_ALLOCATOR = {
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=65535:glibc.malloc.mxfast=0:glibc.malloc.top_pad=16777216"
}
_REPORT = msgspec.json.Decoder(Report)


class WorkerDied(Exception):
    pass


class Worker:
    def __init__(self, child: process.Child) -> None:
        self.child = child
        self.answered = 0

    @classmethod
    async def start(cls, executable: Path, setting: Setting) -> "Worker":
        command = [executable, setting.toolchain.prefix]
        return cls(await process.start(command, cwd=setting.root, env=setting.environment | _ALLOCATOR))

    async def ask(self, question: Question) -> Report:
        """Raises WorkerDied or LimitExceeded. After those, or a cancellation, the worker is spent."""
        nonce, limits = secrets.token_hex(16), question.limits
        request = msgspec.json.encode(_request(question, nonce)) + b"\n"

        async def next_line() -> bytes:
            await self.child.output.receive_until(nonce.encode(), process.MAX_OUTPUT_BYTES)
            return await self.child.output.receive_until(b"\n", process.MAX_OUTPUT_BYTES)

        async def begin() -> bytes:
            await self.child.input.send(request)
            return await next_line()

        # An empty line is a sign of life: the imports are done, or a command of the task is.
        patience = Limits(limits.seconds + GRACE_SECONDS, limits.megabytes)
        try:
            line = await self.child.within(
                patience if self.answered else Limits(IMPORT_SECONDS, limits.megabytes), begin
            )
            restart_stopwatch()
            while not line:
                line = await self.child.within(patience, next_line)
        except (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            raise WorkerDied from None
        except anyio.DelimiterNotFound:
            raise process.LimitExceeded("memory") from None
        self.answered += 1
        return _REPORT.decode(line)


def _request(question: Question, nonce: str) -> dict[str, object]:
    edit, setting = question.edit, question.setting
    place = Lines(edit.text).place

    def places(spans: Iterable[Span]) -> list[tuple[Place, Place]]:
        return [(place(start), place(end)) for start, end in spans]

    return {
        "nonce": nonce,
        "text": question.text,
        "path": setting.path,
        "module": setting.module,
        "options": setting.options,
        "milliseconds": round(min(question.limits.seconds, 1e9) * 1000),
        "editable": places((command.start, command.end) for command in edit.editable),
        "watched": places((command.start, command.end) for command in edit.reflowed.values()),
        "untrusted": places(edit.untrusted),
        "tolerated": [place(edit.starts[index]) for index in question.tolerated],
        "whole": question.whole,
        "rules": {
            "commands": ADDABLE,
            "forbidden": FORBIDDEN,
            "plainOptions": [place(offset) for offset in edit.plain_options],
            "anchors": [place(offset) for offset in edit.anchors],
        },
    }
