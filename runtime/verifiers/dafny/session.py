"""The runs of Dafny that one check makes, on texts made from a task's file or from a candidate."""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, replace

from cachetools import LRUCache

from refold.events.base import digest
from refold.events.checks import Limits
from refold.runtime.sharing import Once
from refold.runtime.verifiers.dafny.attribution import attributed
from refold.runtime.verifiers.dafny.backends.base import Backend, Purpose, Request
from refold.runtime.verifiers.dafny.edits import Edit, Edited
from refold.runtime.verifiers.dafny.excerpt import hollowed, left_out, unverified
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.workspace import Workspace

REMEMBERED_CHARACTERS = 64 * 1024**2


def remembered_reports() -> Once[Report]:
    reports: Once[Report] = Once()
    reports.known = LRUCache(
        REMEMBERED_CHARACTERS, lambda report: min(len(report.printed or ""), 2**24) + 10_000
    )  # type: ignore[assignment]
    return reports


@dataclass(frozen=True)
class Text:
    """A program, and how it is changed before Dafny sees it."""

    program: Program
    checked: Set[Member] | None = None  # None: every member
    edits: tuple[Edit, ...] = ()
    hollow: frozenset[Member] = frozenset()  # their bodies do not resolve
    hardened: bool = False


@dataclass(frozen=True)
class Session:
    runner: Runner
    remembered: Once[Report]  # reports on tasks, which every candidate would ask for again
    workspace: Workspace
    limits: Limits
    paid_for: Callable[[str], bool] = bool  # the members that each have the time of `limits`, by name
    whole_project: bool = False

    @property
    def backend(self) -> Backend:
        return self.runner.backend

    async def verify(
        self, text: Text, own: Set[Member] = frozenset(), *, warm: bool, remember: bool = False
    ) -> tuple[Report, Text]:
        """One body that does not resolve stops Dafny, so those that are not `own` are set aside."""
        aside: list[Finding] = []
        while True:
            report = await self._run("verify", text, warm=warm, remember=remember)
            bodies = {unresolved_body(text.program, problem) for problem in report.problems}
            fresh = {member for member in bodies if member and member not in own} - text.hollow
            if not fresh or bodies != fresh:
                return replace(report, findings=(*report.findings, *aside)), text
            text = replace(text, hollow=text.hollow | fresh)
            aside += [replace(problem, aside=True) for problem in report.problems]

    async def survey(self, program: Program, checked: Set[Member] | None, *, warm: bool = True) -> Report:
        """What fails in a file that is no candidate."""
        return (await self.verify(Text(program, checked), warm=warm, remember=True))[0]

    async def resolve(self, purpose: Purpose, text: Text, *, remember: bool = False) -> Report:
        return await replace(self, whole_project=False)._run(purpose, text, warm=False, remember=remember)

    async def _run(self, purpose: Purpose, text: Text, *, warm: bool, remember: bool) -> Report:
        program, skipped = text.program, left_out(text.program, text.checked)
        request = Request(
            purpose, self.workspace, "", program, self.limits, 1, self.whole_project, text.hardened
        )
        edits = [
            *self.backend.adapted(request),
            *text.edits,
            *map(hollowed, text.hollow),
            *unverified(skipped),
        ]
        sent = Edited(program.source.text, edits + [(0, 1, "")] * program.source.text.startswith("\ufeff"))
        members = self._members(program.callables.keys() - {member.name for member in skipped})
        request = replace(request, text=sent.text.encode(errors="replace").decode(), members=members)

        async def run() -> Report:
            report = await self.runner.run(request, warm=warm)
            placed = replace(report, findings=tuple(_in_original(each, sent) for each in report.findings))
            report = attributed(program, placed)
            if remember and purpose == "verify" and report.printed and not (skipped or report.stopped):
                self.remembered.known[self._key("print False", request)] = replace(
                    report, findings=(*report.warnings,)
                )
            return report

        return (
            await self.remembered.get(self._key(f"{purpose} {warm}", request), run)
            if remember
            else await run()
        )

    def _members(self, names: Iterable[str]) -> int:
        """New lemmas share the time of the task's members, so a candidate cannot buy more."""
        others = (
            self.workspace.sources.get(path, "") for path in self.workspace.siblings if self.whole_project
        )
        return sum(map(self.paid_for, names)) + sum(1 + text.count("ensures") for text in others)

    def _key(self, purpose: str, request: Request) -> str:
        settings = repr((self.limits, self.whole_project, self.backend.toolchain))
        return digest(purpose, request.program.source.text, request.text, self.workspace.digest, settings)


def unresolved_body(program: Program, finding: Finding) -> Member | None:
    member = None if finding.offset is None else program.member_at(finding.offset)
    if finding.kind != "resolution" or finding.offset is None or member is None or member.body is None:
        return None
    return member if member.body.start <= finding.offset else None


def _in_original(finding: Finding, sent: Edited) -> Finding:
    offset = None if finding.offset is None else sent.origin(finding.offset)
    return replace(finding, offset=offset, related=tuple(map(sent.origin, finding.related)))
