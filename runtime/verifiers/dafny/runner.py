"""Running Dafny on a text: through its command line, or on a warm server under 2.3."""

import base64
import math
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import anyio
import msgspec

from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.hardening.plan import corrected
from refold.runtime.verifiers.dafny.report import FILE, Finding, Report, read_report
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.toolchain import Toolchain
from refold.runtime.verifiers.process import MAX_OUTPUT_BYTES, Child, Excess, LimitExceeded, run, start

STARTUP_SECONDS = 10  # for Dafny to start and read the file, beyond the solver's time
SERVER_CHECKS = 100  # a server keeps some of every program, so it is replaced after this many
_PRELUDE = "DafnyPrelude.bpl"
_SERVER_END = "[[DAFNY-SERVER: EOM]]"
_LOST = (anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError, anyio.EndOfStream, OSError)


class Runner:
    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self._server = toolchain.server
        self._idle: list[Child] = []
        self._served: dict[Child, int] = {}
        self._files = ExitStack()

    async def verify(
        self, text: str, limits: Limits, members: int, *, plain: bool = False, hardened: bool = False
    ) -> Report:
        """The solver has `limits.seconds` for a member, and the whole run has `members` times that."""
        options = self.toolchain.options(math.ceil(limits.seconds))
        if hardened:
            options.append(f"/dprelude:{self._prelude}")
        overall = Limits(STARTUP_SECONDS + limits.seconds * max(members, 1), limits.megabytes)
        text = text.encode(errors="replace").decode()
        # The server echoes parts of a program, so one that holds its end mark could cut its own report short.
        if self._server and not plain and "DAFNY-SERVER" not in text:
            report = await self._warm(self._server, text, options, overall)
            if report:
                return report
        return await self._cold(text, options, overall)

    @cached_property
    def _prelude(self) -> Path:
        """A corrected copy of the axioms that Dafny 2.3 gives the solver."""
        original = self.toolchain.installed(_PRELUDE)
        if original is None:
            raise RefoldError(
                f"{self.toolchain.dafny}: no {_PRELUDE} beside it. Set REFOLD_DAFNY to Dafny itself."
            )
        path = Path(self._files.enter_context(tempfile.TemporaryDirectory(prefix="refold-dafny-")), _PRELUDE)
        path.write_text(corrected(read_text(original)), encoding="utf-8")
        return path

    async def _cold(self, text: str, options: list[str], limits: Limits) -> Report:
        command = [str(self.toolchain.dafny), *options, FILE]
        with tempfile.TemporaryDirectory(prefix="refold-dafny-") as folder:
            Path(folder, FILE).write_bytes(text.encode())
            finished = await run(command, limits, cwd=Path(folder))
            if finished.status < 0 and not finished.exceeded:  # killed from outside: no fault of the text
                finished = await run(command, limits, cwd=Path(folder))
        if finished.exceeded:
            return _stopped(finished.exceeded)
        output = finished.output.replace(f"{folder}/", "")
        if (finished.status == 1 and "exception" not in output.lower()) or "Z3 is not found" in output:
            raise RefoldError(f"{self.toolchain.dafny} cannot run: {' '.join(output.split())[:300]}")
        report = read_report(output, Source(text), legacy=self.toolchain.legacy)
        report.concluded &= finished.status == 0 or (finished.status in (2, 4) and bool(report.problems))
        return report

    async def _warm(self, command: list[str], text: str, options: list[str], limits: Limits) -> Report | None:
        """None if the server failed, or did not say enough: then the command line decides."""
        server = self._idle.pop() if self._idle else await start(command)
        self._served[server] = self._served.get(server, 0) + 1
        request = {"args": [*options, "/verifySnapshots:0"], "filename": FILE, "source": text}
        payload = base64.b64encode(msgspec.json.encode(request | {"sourceIsFile": False}))

        async def exchange() -> bytes:
            await server.input.send(b"verify\n" + payload + b"\n[[DAFNY-CLIENT: EOM]]\n")
            return await server.output.receive_until(_SERVER_END.encode(), MAX_OUTPUT_BYTES)

        output = ""
        try:
            output = (await server.within(limits, exchange)).decode(errors="replace")
        except LimitExceeded as error:
            return _stopped(error.excess)
        except _LOST:
            return None
        finally:
            succeeded = output.endswith("\n[SUCCESS] ")
            await self._release(server, healthy=succeeded)
        report = read_report(output, Source(text), legacy=True)
        if "\nVerifying " not in output and report.problems:
            report.classify("resolution")
        report.concluded = True
        return report if succeeded else None

    async def _release(self, server: Child, *, healthy: bool) -> None:
        if healthy and self._served[server] < SERVER_CHECKS:
            self._idle.append(server)
        else:
            self._served.pop(server, None)
            await server.kill()

    async def aclose(self) -> None:
        self._files.close()
        self._idle.clear()
        for server in list(self._served):
            await self._release(server, healthy=False)


def _stopped(excess: Excess) -> Report:
    return Report([Finding("limit", None, f"Dafny was stopped at its {excess} limit")])
