"""One task's checks: a worker elaborates the candidate, and a process that has seen none audits its terms."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from refold.events.checks import Check, Limits
from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean import verdict
from refold.runtime.verifiers.lean.imports import Imported
from refold.runtime.verifiers.lean.messages import Guard, Report, Request
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.tail import could_notice
from refold.runtime.verifiers.lean.text.header import Header
from refold.runtime.verifiers.lean.text.outline import named_outside_proofs, shared_start
from refold.runtime.verifiers.lean.workers import Workers


@dataclass(frozen=True)
class Subject:
    """A task, with the Lean that is to check it. Its text is empty where a candidate stands alone."""

    name: str
    text: str
    header: Header
    setting: Setting
    limits: Limits
    workers: Workers
    imported: Imported | None = None

    async def survey(self, required: tuple[str, ...]) -> Report:
        """With nothing required, every proof of the file is elaborated, to find those that fail."""
        report, _ = await self._ask(self._request("survey", required, exact=not required))
        if report.in_doubt and required:
            report, _ = await self._ask(self._request("survey", required, exact=True))
        return report

    async def check(
        self,
        required: tuple[str, ...],
        candidate: str,
        guard: Guard,
        was_proved: Callable[[], Awaitable[bool]],
        *,
        exact: bool = False,
    ) -> Check:
        """A quick check skips proofs that the candidate does not rest on, and the rest of the file.

        It stands if it passes, or fails by itself. In any other case the check is done again, exactly.
        """
        ours, theirs = self.text.encode(), candidate.encode()
        shared = {
            "same_prefix": shared_start(ours, theirs),
            "same_suffix": shared_start(ours[::-1], theirs[::-1]),
        }
        request = self._request("attempt", required, exact=exact, candidate=candidate, guard=guard, **shared)
        attempt, terms = await self._ask(request)
        if attempt.bad_imports:
            raise RefoldError(f"{self.name}: {self.about_imports(attempt.bad_imports)}")
        if attempt.objections:
            return verdict.refused(*attempt.objections)
        if exact or not attempt.in_doubt:
            if fault := verdict.fault_in(attempt):
                return fault
            tail = "" if exact else ours[attempt.through :].decode(errors="replace").strip()
            if not (tail and await self._must_read_on(tail, required, attempt, was_proved)):
                # With no task, the text only tells a new process what to import.
                keep = (
                    None if exact or attempt.noticeable or not self.text else named_outside_proofs(self.text)
                )
                covered = {"since": attempt.since, "through": attempt.through, "keep": keep}
                asked = self._request("audit", required, exact=exact, candidate=self.header.text, **covered)
                audit, _ = await self._ask(asked, terms)
                if exact or not audit.objections:
                    return verdict.decided(attempt, audit)
        return await self.check(required, candidate, guard, was_proved, exact=True)

    async def _must_read_on(
        self, tail: str, required: tuple[str, ...], attempt: Report, was_proved: Callable[[], Awaitable[bool]]
    ) -> bool:
        # A later proof may have needed the kernel to unfold the one that was there.
        return could_notice(self.text, tail, required, attempt) or (attempt.unfoldable and await was_proved())

    def about_imports(self, complaint: str) -> str:
        cause = complaint.splitlines()[0]
        if self.setting.root:
            return f"its imports are not built ({cause}). Run `lake build` in {self.setting.root}."
        return f"its imports cannot be found ({cause}). Name its Lake project with --project."

    def _request(self, kind: Any, required: tuple[str, ...], **more: Any) -> Request:
        setting, milliseconds = self.setting, round(min(self.limits.seconds, 1e9) * 1000)
        loaded = (setting.path, setting.module, setting.options, setting.libraries, setting.plugins)
        return replace(Request(kind, self.text, required, *loaded, milliseconds), **more)

    async def _ask(self, request: Request, terms: bytes = b"") -> tuple[Report, bytes]:
        report, terms = await self.workers.ask(self.setting, self.header, self.limits, request, terms)
        if report.bad_name:
            raise RefoldError(f"{self.name}: {report.bad_name}.")
        if self.imported and report.modules:
            self.imported.add(self.setting, report.modules)
        return report, terms
