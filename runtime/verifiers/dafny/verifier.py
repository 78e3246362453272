"""Dafny's checks: the contract first, then Dafny on what the candidate can have changed."""

from collections.abc import Set
from dataclasses import dataclass, replace

import anyio
from msgspec.structs import replace as amended

from refold.events.base import digest
from refold.events.checks import Check, Limits, Task
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.dafny.assumptions import gaps, is_unfinished
from refold.runtime.verifiers.dafny.baseline import (
    MAX_CHARACTERS,
    concerns,
    errors_elsewhere,
    named_members,
    obstacle,
    read_task,
    unresolved_body,
)
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.excerpt import (
    affected,
    borrowed,
    excerpt,
    folder_of,
    hollowed,
    included,
    silenced,
    unconditional,
)
from refold.runtime.verifiers.dafny.hardening.plan import Hardening, contradiction, in_the_users_terms
from refold.runtime.verifiers.dafny.integrity import Review, review
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Included, Program, read
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.dafny.verdicts import conclude, owner, refusal

_REMEMBERED = 4096  # tasks whose failing members are kept
_OMITTED = "Dafny 2.3 accepts this proof, but not with the checks that it is known to omit"


@dataclass(frozen=True)
class _Job:
    task: Task
    program: Program  # the task's own file, or a candidate
    limits: Limits
    plain: bool = False
    changes: tuple[Edit, ...] = ()  # to the text that Dafny is given
    hardened: bool = False


class DafnyVerifier:
    def __init__(self, slots: anyio.CapacityLimiter) -> None:
        self._slots = slots
        self._starting = anyio.Lock()
        self._runner: Runner | None = None
        self._failing: dict[str, frozenset[str]] = {}

    async def toolchain(self, task: Task) -> str:
        return (await self._ready()).toolchain.name

    async def examine(self, task: Task, limits: Limits) -> Baseline:
        program = read_task(task)
        named = named_members(task, program)
        if why := await self._unsupported(program, included(program, folder_of(task))):
            return Baseline(_names(named), refusal([why]), unrepairable=why)
        report = await self._survey(_Job(task, program, limits))
        broken = {owner(program, problem) for problem in report.problems}
        members = list(program.callables.values())
        failing = [member for member in members if member in broken or is_unfinished(program, member)]
        required = named or [member for member in failing if member in broken] or failing
        elsewhere = errors_elsewhere(program, report) if required else ()  # alone, they are the obstacle
        if required:
            report.findings = [f for f in report.findings if concerns(program, f, required)]
        check = conclude(program, report, required, own=required)
        unrepairable = obstacle(program, report, required)
        return Baseline(_names(required), check, _names(failing), unrepairable, elsewhere)

    async def check(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=False)

    async def confirm(self, task: Task, candidate: str, limits: Limits) -> Check:
        return await self._check(task, candidate, limits, plain=True)

    async def aclose(self) -> None:
        if self._runner:
            await self._runner.aclose()

    async def _ready(self) -> Runner:
        async with self._starting:
            self._runner = self._runner or Runner(await find_toolchain())
        return self._runner

    async def _unsupported(self, program: Program, others: Included) -> str:
        if program.source.directive is not None:
            return "preprocessor directives such as `#if` are not supported"
        why = contradiction([program, *(others or ())])
        return why if why and (await self._ready()).toolchain.legacy else ""

    async def _check(self, task: Task, candidate: str, limits: Limits, *, plain: bool) -> Check:
        original = read_task(task)
        names = _names(named_members(task, original)) or (await self.examine(task, limits)).required
        if len(candidate) > MAX_CHARACTERS:
            return refusal([f"the candidate is longer than the limit of {MAX_CHARACTERS:,} characters"])
        job = _Job(task, read(candidate), limits, plain)
        others = included(original, folder_of(task))
        edits = review(original, job.program, others)
        if edits.reasons:
            return refusal(edits.reasons)
        if why := await self._unsupported(original, others):
            return refusal([why])
        if edits.unreadable:
            return await self._check_unreadable(job, edits)
        required = [job.program.callables[name] for name in names]
        return await self._check_proofs(job, edits, required)

    async def _check_unreadable(self, job: _Job, edits: Review) -> Check:
        """Dafny words the syntax error. What it can read and refold cannot is refused."""
        report = await self._run(replace(job, plain=True), checked=None, hollow=set())
        if not any(problem.kind == "syntax" for problem in report.problems):
            return refusal([f"{where}, so refold cannot tell what changed" for where in edits.unreadable])
        return conclude(job.program, report, required=(), own=edits.edited)

    async def _check_proofs(self, job: _Job, edits: Review, required: list[Member]) -> Check:
        program, own = job.program, {*required, *edits.edited}
        leaned_on = borrowed(read(job.task.text), program, edits) - own
        touched = None if job.plain else affected(program, edits, required)
        axioms = unconditional(program)
        checked = None if touched is None else touched | leaned_on | axioms
        report, excused = await self._verify(job, checked, own)
        if false_axioms := (excused & axioms) - program.reach(own):
            job = replace(job, changes=tuple(map(silenced, false_axioms)))
            report, _ = await self._verify(job, checked, own)
        unproved = sorted(member.name for member in leaned_on if member in excused or gaps(member))
        if unproved:
            return refusal(
                [f"the proof rests on {name}, which the task has yet to prove" for name in unproved]
            )
        check = conclude(program, report, required, own)
        if check.verdict == "solved" and (await self._ready()).toolchain.legacy:
            claimed = own | (axioms - excused) if required else set(program.members)
            return await self._check_hardened(job, claimed, everything=checked is None) or check
        return check

    async def _check_hardened(self, job: _Job, own: Set[Member], *, everything: bool) -> Check | None:
        """What Dafny 2.3 finds with the checks that it omits put in; None if nothing."""
        program = job.program
        hardening = Hardening(program, own)
        if not hardening.is_needed:
            return None
        job = replace(job, changes=(*job.changes, *hardening.edits()), hardened=True)
        report, _ = await self._verify(job, None if everything else own | hardening.members, own)
        for finding in report.findings:
            finding.message = in_the_users_terms(finding.message)
        check = conclude(program, report, required=(), own=own | hardening.members)
        return None if check.verdict == "solved" else amended(check, reasons=(*check.reasons, _OMITTED))

    async def _verify(
        self, job: _Job, checked: Set[Member] | None, own: Set[Member]
    ) -> tuple[Report, set[Member]]:
        """Dafny's report less what is excused, and the members that are."""
        report = await self._resolve(job, checked, own)
        broken = {owner(job.program, problem) for problem in report.problems} - own - {None}
        given = await self._failing_in_task(job) if broken else frozenset()
        excused = {member for member in broken if member and member.name in given}
        report.findings = [f for f in report.findings if f.stops or owner(job.program, f) not in excused]
        return report, excused

    async def _failing_in_task(self, job: _Job) -> frozenset[str]:
        if _key(job) not in self._failing:
            await self._survey(_Job(job.task, read(job.task.text), job.limits))
        return self._failing[_key(job)]

    async def _survey(self, job: _Job) -> Report:
        """Verify the task's whole file, and remember what fails."""
        report = await self._resolve(job, checked=None, own=set())
        if len(self._failing) >= _REMEMBERED:
            del self._failing[next(iter(self._failing))]
        owners = (owner(job.program, problem) for problem in report.problems)
        self._failing[_key(job)] = frozenset(member.name for member in owners if member)
        return report

    async def _resolve(self, job: _Job, checked: Set[Member] | None, own: Set[Member]) -> Report:
        """One body that does not resolve stops Dafny, so those of other members are set aside."""
        hollow: set[Member] = set()
        aside: list[Finding] = []
        while True:
            report = await self._run(job, checked, hollow)
            bodies = {unresolved_body(job.program, problem) for problem in report.problems}
            fresh = {member for member in bodies if member and member not in own} - hollow
            if not fresh or bodies != fresh:
                report.findings += aside
                return report
            hollow |= fresh
            aside += [replace(problem, aside=True) for problem in report.problems]

    async def _run(self, job: _Job, checked: Set[Member] | None, hollow: Set[Member]) -> Report:
        runner = await self._ready()
        changes = (*job.changes, *map(hollowed, hollow))
        sent = excerpt(job.program, folder_of(job.task), checked, changes, legacy=runner.toolchain.legacy)
        # New lemmas share the time of the task's members, so a candidate cannot buy more.
        given = read(job.task.text).callables
        members = len(given) if checked is None else sum(member.name in given for member in checked)
        async with self._slots:
            report = await runner.verify(
                sent.text, job.limits, members, plain=job.plain, hardened=job.hardened
            )
        for finding in report.findings:
            finding.offset = None if finding.offset is None else sent.origin(finding.offset)
            finding.related = [sent.origin(offset) for offset in finding.related]
        return report


def _key(job: _Job) -> str:
    return digest(job.task.text, str(folder_of(job.task)), repr(job.limits))


def _names(members: list[Member]) -> tuple[str, ...]:
    return tuple(member.name for member in members)
