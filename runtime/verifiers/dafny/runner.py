"""Running Dafny on a text, and telling its faults and ours from those of the text."""

import re
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.verifiers.dafny.backends.base import LOG, PRINT, Backend, Output, Request
from refold.runtime.verifiers.dafny.processes import start_dafny, supervised
from refold.runtime.verifiers.dafny.report import Finding, Report, is_summed_up
from refold.runtime.verifiers.dafny.servers import Servers
from refold.runtime.verifiers.process import MAX_OUTPUT_BYTES, LimitExceeded

STARTUP_SECONDS = 10  # for Dafny to start and read the file, beyond the solver's time
ATTEMPTS = 3  # at a run in which Dafny or Z3 was killed

_KILLED = (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGKILL, 128 + signal.SIGTERM)
_SOLVER_DIED = re.compile(
    r"^\S.*(Prover died|ProverDied|Broken pipe|Write fault on path|SKIPPED due to I/O)", re.M
)
_CRASH = re.compile(
    r"^(?:Encountered internal compilation exception|Unhandled [Ee]xception|Stack overflow"
    r"|\[ERROR\] FATAL UNHANDLED EXCEPTION)[:.]?\s*(.*)",
    re.MULTILINE,
)


class Runner:
    def __init__(self, backend: Backend, capacity: int) -> None:
        self.backend = backend
        self._servers = Servers(backend, capacity)
        self._verified = 0

    async def run(self, request: Request, *, warm: bool = False) -> Report:
        """With `warm`, a server is asked first, and the command runs unless that finds a problem."""
        seconds = max(request.limits.seconds, self.backend.seconds(request))
        deadline = Limits(STARTUP_SECONDS + seconds * max(request.members, 1), request.limits.megabytes)
        self._verified += warm
        warm &= self._verified > self.backend.cold_runs
        try:
            report = await self._servers.verify(request, deadline) if warm else None
            if report and (not report.provisional or _fails(report)):
                return report
            return await self._cold(request, deadline)
        except LimitExceeded as error:
            return _stopped(f"Dafny was stopped at its {error.excess} limit")

    async def aclose(self) -> None:
        await self._servers.aclose()

    async def _cold(self, request: Request, deadline: Limits) -> Report:
        for _ in range(ATTEMPTS):
            output = await self.execute(request, deadline)
            if output.status not in _KILLED and not _SOLVER_DIED.search(output.text):
                return self._read(request, output)
        return _stopped(
            f"Dafny or Z3 was killed in each of {ATTEMPTS} runs. The machine may be short of memory"
        )

    def _read(self, request: Request, output: Output) -> Report:
        crash = _CRASH.search(output.text)
        if not crash and (output.status in (-signal.SIGINT, 128 + signal.SIGINT) or _ends_in_silence(output)):
            raise Interrupted("Dafny was interrupted, as by Ctrl-C")
        if crash or output.status not in (0, 1, 2, 3, 4):
            cause = crash.group(1).strip().rstrip(".:") if crash else f"it ended with status {output.status}"
            return Report(fault=f"Dafny crashed on this file: {cause[:200] or 'a stack overflow'}")
        if output.status == 1:
            said = " ".join(output.text.split())[:300]
            raise RefoldError(f"Dafny {self.backend.toolchain.version} cannot run: {said}")
        report = self.backend.report(request, output)
        finished = request.purpose != "verify" or (report.outcomes is not None and is_summed_up(output.text))
        failed = report.problems or any(outcome.result != "correct" for outcome in report.outcomes or ())
        if report.stopped or (finished and (output.status == 0 or failed)):
            return report
        return replace(report, fault="Dafny stopped before it gave a result")

    async def execute(self, request: Request, deadline: Limits) -> Output:
        toolchain, said = self.backend.toolchain, bytearray()
        with tempfile.TemporaryDirectory(prefix="refold-dafny-") as name:
            folder = Path(name).resolve()
            start = request.workspace.copy_to(folder, request.text)
            command = [str(toolchain.dafny), *self.backend.arguments(request, folder)]
            child = await start_dafny(
                toolchain, command, request.workspace.originals(request.text), folder, start
            )

            async def finish() -> int:
                await child.input.aclose()
                async for chunk in child.output:
                    said.extend(chunk)
                    if len(said) > MAX_OUTPUT_BYTES:
                        raise LimitExceeded("memory")
                return await child.wait()

            try:
                status = await supervised(child, deadline, finish)
            finally:
                await child.kill()
            text = said.decode(errors="replace").replace(f"{start}/", "").replace(str(folder), "")
            return Output(status, text, _written(start / PRINT), _written(start / LOG))


def _fails(report: Report) -> bool:
    return bool(report.problems) or any(outcome.result != "correct" for outcome in report.outcomes or ())


def _ends_in_silence(output: Output) -> bool:
    """Dafny 4 exits with 1 on Ctrl-C, as on a bad argument, but names no bad argument."""
    return output.status == 1 and (
        not output.text.strip() or "Cancel" in output.text or "cancel" in output.text
    )


def _written(path: Path) -> str | None:
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


def _stopped(why: str) -> Report:
    return Report((Finding("limit", None, why),), fault=why)
