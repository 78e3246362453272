"""Whether a candidate is solved. One cold run of Dafny must show all of these:

1. its log calls every required, edited and newly used member correct;
2. the contract holds on its own print of the task and of the candidate;
3. its ghost-free print of the code that runs is unchanged;
4. it gives no new warning.

Forms from which a release proves `false` are refused, or verified again with the checks that it omits.
"""

import re
from collections import Counter
from collections.abc import Set
from dataclasses import replace

from msgspec.structs import replace as amended

from refold.events.checks import Check, Stage
from refold.runtime.verifiers.dafny.assumptions import (
    SPECIFYING,
    attribute_name,
    gaps,
    is_abstract,
    is_trusted,
    is_unfinished,
    lacks_body,
)
from refold.runtime.verifiers.dafny.attribution import unlogged
from refold.runtime.verifiers.dafny.backends.base import Purpose
from refold.runtime.verifiers.dafny.baseline import described, names, replaceable, warnings_fail
from refold.runtime.verifiers.dafny.code import changed_code, changed_specifications, compiled
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.excerpt import affected, left_out
from refold.runtime.verifiers.dafny.guards.refusals import unsound_additions
from refold.runtime.verifiers.dafny.holes import given_stubs, holes
from refold.runtime.verifiers.dafny.inference import changed_types, is_in_code, steerable
from refold.runtime.verifiers.dafny.integrity import Review, review
from refold.runtime.verifiers.dafny.limits import restored_limits
from refold.runtime.verifiers.dafny.members import FUNCTIONS, TYPES, Member
from refold.runtime.verifiers.dafny.prints import read_prints
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.reliance import ambient, borrowed, definitions, is_closed, silenced
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.session import Session, Text
from refold.runtime.verifiers.dafny.verdicts import conclude, refusal, resource_counts

_ENDLESS = re.compile("terminat|decreas")


class Decided(Exception):
    """The candidate is not solved."""

    def __init__(self, check: Check) -> None:
        super().__init__(check.verdict)
        self.check = check


def refuse(reasons: list[str]) -> None:
    if reasons:
        raise Decided(refusal(reasons))


def fail(reason: str) -> Decided:
    return Decided(Check("failed", Stage.UNCHECKED, (reason,)))


class Decision:
    def __init__(self, session: Session, task: Program, required: list[Member], candidate: Program) -> None:
        self._session = session
        self._version = session.backend.toolchain.version
        self._task = task
        self._asked = required  # the task's own
        self._holes = set(names(holes(task, required)))
        self._given_stubs = set(names(given_stubs(task)))
        self._program = candidate
        self._text = Text(candidate, edits=tuple(restored_limits(task, candidate)))
        self._required: list[Member] = []
        self._own: set[Member] = set()  # required or edited
        self._leaned_on: set[Member] = set()  # newly used. To edit a member does not prove it
        self._excused: set[Member] = set()
        self._silenced: set[Member] = set()
        self._resolvable = Text(task)  # less the hints that do not resolve

    async def check(self, *, plain: bool) -> Check:
        """`plain` leaves no member out, and asks no server."""
        try:
            await self._screen(plain=plain)
            report = await self._verify(warm=not plain)
            if report.provisional:
                report = await self._verify(warm=False)
            await self._verify_hardened(warm=not plain)
            if report.printed is None:
                raise fail("Dafny did not print the file, so refold cannot tell what it read")
            axioms = await self._compare_prints(report.printed)
            await self._compare_warnings(report)
            await self._resolve_as_written()
        except Decided as decided:
            return decided.check
        check = conclude(self._program, report, self._required, self._own)
        counts = resource_counts(self._program, report, self._own)
        return amended(check, axioms=tuple(sorted(axioms)), diagnostics=(*check.diagnostics, *counts))

    async def _screen(self, *, plain: bool) -> None:
        """The contract on the text as it was written, which costs no run and gives line numbers."""
        program = self._program
        edits = review(self._task, program, self._holes)
        refuse(edits.reasons)
        if edits.unreadable:
            await self._explain_syntax(edits)
        self._required = [program.callables[member.name] for member in self._asked]
        refuse(unsound_additions(self._version, program, edits.edited, self._required))
        self._own = {*self._required, *edits.edited}
        self._leaned_on = borrowed(self._task, program, edits) - {*self._required}
        proofs = {member for member in self._required if member.is_lemma}
        circular = (
            new
            for new, old in edits.edited.items()
            if not old and is_closed(program, new) and proofs & program.reach([new])
        )
        refuse(
            [f"{new.name} is new, has no parameters and rests on what is to be proved" for new in circular]
        )
        refuse(self._contradictions())
        if not plain and (touched := affected(program, edits, self._required)) is not None:
            self._text = replace(
                self._text, checked=touched | self._leaned_on | program.reach(ambient(program))
            )

    def _contradictions(self) -> list[str]:
        """A function's new body could contradict what the task assumes of it, and so prove anything."""
        program = self._program
        filled = [each for each in self._required if each.name in self._holes and each.kind in FUNCTIONS]
        reached = program.reach([*self._required, *ambient(program)]) if filled else set()
        assuming = (each for each in program.users(filled, among=reached) if is_trusted(each))
        unfinished = {each for each in self._required if gaps(each) or not each.body}  # a later step says so
        return sorted(
            f"{each.name} assumes something of a function that the candidate defines, so it must be proved"
            for each in assuming
            if each not in unfinished and not is_abstract(program, each)
        )

    async def _explain_syntax(self, edits: Review) -> None:
        """Dafny words the syntax error. What it can read and refold cannot is refused."""
        report = await self._session.resolve("print", self._text)
        if not any(problem.kind == "syntax" for problem in report.problems):
            refuse([f"{where}, so refold cannot tell what changed" for where in edits.unreadable])
        raise Decided(conclude(self._program, report, required=(), own=edits.edited))

    async def _verify(self, *, warm: bool) -> Report:
        """Condition 1. A member that fails in the task is excused, unless the proof starts to use it."""
        program = self._program
        report, self._text, excused = await self._run(self._text, warm=warm)
        self._excused |= excused  # one that an earlier run left out does not fail again
        while not report.problems and (doubtful := self._doubtful() - self._silenced):
            self._silenced |= doubtful
            report, self._text, excused = await self._run(self._without(doubtful), warm=warm)
            self._excused |= excused
        # Any variable or constant of a type whose witness fails is a proof of `false`.
        types = {each for each in program.reach(self._own | ambient(program)) if each.kind in TYPES}
        _refuse_unproved({member.name for member in self._leaned_on | types if self._is_unproved(member)})
        if not (report.provisional or report.stopped):
            missing = unlogged(report, program, self._own | {each for each in self._leaned_on if each.body})
            report = replace(report, findings=(*report.findings, *missing))
        check = conclude(program, report, self._required, self._own)
        if check.verdict != "solved":
            raise Decided(check)
        return report

    def _is_unproved(self, member: Member) -> bool:
        """It fails or is a stub. Beside a hole, so is code with no body, unless it is meant to have none."""
        if member in self._excused or member.name in self._given_stubs:
            return member in self._excused
        is_meant = any(attribute_name(each) in ("axiom", "extern") for each in member.node.all("attribute"))
        is_empty = not member.is_lemma and lacks_body(self._program, member) and is_trusted(member)
        return bool(
            gaps(member)
            or (self._holes and is_empty and not (is_meant or is_abstract(self._program, member)))
        )

    def _doubtful(self) -> set[Member]:
        """The closed members that the proof does not use, and that rest on something unproved."""
        program = self._program
        unused = ambient(program) - {*self._required} - self._leaned_on - definitions(program, self._required)
        reached = program.reach(unused)
        unproved = {member for member in reached - {*self._required} if self._is_unproved(member)}
        return unused & program.users(unproved, among=reached)

    def _without(self, doubtful: set[Member]) -> Text:
        """Their claims are taken away. What needs those is left out, unless the proof rests on it."""
        program, text = self._program, self._text
        needy = program.users(doubtful, among=program.members) - self._own - self._leaned_on
        checked = {*(program.members if text.checked is None else text.checked)} - needy
        return replace(text, checked=checked, edits=(*text.edits, *map(silenced, doubtful)))

    async def _run(self, text: Text, *, warm: bool) -> tuple[Report, Text, set[Member]]:
        """Dafny's report less what is excused, the text that it is about, and the excused members."""
        report, text = await self._session.verify(text, self._own, warm=warm)
        broken = {problem.member for problem in report.problems if problem.member and not problem.stops}
        named = self._program.named
        inherited = {name for name in broken if name not in named and name.rpartition(".")[0] in named}
        broken -= {*names(self._own), *self._circular(report), *inherited}
        excused = broken and broken & {each.member for each in (await self._survey_task(broken)).problems}
        findings = tuple(each for each in report.findings if each.stops or each.member not in excused)
        members = {member for name, member in self._program.named.items() if name in excused}
        return replace(report, findings=findings), text, members

    def _circular(self, report: Report) -> set[str]:
        """Those on a call cycle with the proof that may not end. A measure can shift that error onto them."""
        endless = {
            each.member for each in report.problems if each.kind == "limit" or _ENDLESS.search(each.message)
        }
        reached = self._program.reach(self._own) if endless else set()
        return endless & {member.name for member in self._program.users(self._own, among=reached)}

    async def _survey_task(self, members: Set[str], *, warm: bool = True) -> Report:
        """Of some of its members, unless the candidate is verified whole."""
        checked = {member for member in self._task.members if member.name in members}
        return await self._session.survey(
            self._task, None if self._text.checked is None else checked, warm=warm
        )

    async def _verify_hardened(self, *, warm: bool) -> None:
        program, text = self._program, self._text
        unasked = ambient(program) - self._excused - self._silenced
        claimed = self._own | unasked if self._required else {*program.members}
        hardening = self._session.backend.hardening(program, claimed, is_lone=self._session.workspace.is_lone)
        if not hardening.is_needed:
            return
        own = claimed | hardening.members
        edits = (*text.edits, *hardening.edits())
        text = replace(text, checked=None if text.checked is None else own, edits=edits, hardened=True)
        report, _, _ = await self._run(text, warm=warm)
        if report.provisional and not report.problems:
            report, _, _ = await self._run(text, warm=False)
        worded = tuple(
            replace(each, message=hardening.in_the_users_terms(each.message)) for each in report.problems
        )
        check = conclude(program, replace(report, findings=worded), required=(), own=own)
        if check.verdict != "solved":
            why = (
                f"Dafny {self._version} accepts this proof, but not with the checks that it is known to omit"
            )
            raise Decided(amended(check, reasons=(*check.reasons, why)))

    async def _compare_prints(self, printed: str) -> set[str]:
        """Conditions 2 and 3. Gives what the proof takes on trust."""
        task, candidate, libraries = read_prints(await self._print_task(printed), printed)
        skipped = set(names(left_out(self._program, self._text.checked)))
        # refold itself took the body or the claim of these away, and the candidate has them as the task does.
        altered = set(names(self._text.hollow | self._silenced))
        edits = review(task, candidate, self._holes, libraries, skipped, ignored=altered)
        refuse(edits.reasons + [f"{where}, so refold cannot tell what changed" for where in edits.unreadable])
        own = set(names(self._own))
        refuse([f"as Dafny reads it: {new.name} has changed" for new in edits.edited if new.name not in own])
        required = self._printed_required(candidate)
        refuse(unsound_additions(self._version, candidate, edits.edited, required))
        await self._compare_resolved(task, edits)
        foreign = {each for each in candidate.members if each.name not in self._program.named}
        unasked = candidate.reach(
            each for each in ambient(candidate) & foreign if self._sees(candidate, each)
        )
        await self._verify_elsewhere(foreign & (borrowed(task, candidate, edits) | unasked))
        rests_on = self._program.reach([*self._required, *(ambient(self._program) - self._silenced)])
        rests_on |= foreign & (candidate.reach(required) | unasked)
        return {member.name for member in rests_on if is_trusted(member)}

    def _sees(self, printed: Program, member: Member) -> bool:
        """Whether the file names the module of a member of another file."""
        module = printed.module_of(member).rpartition(".")[2]
        return not module or module in self._program.words

    def _printed_required(self, candidate: Program) -> list[Member]:
        wanted = names(self._required)
        refuse(
            [f"as Dafny reads it: {name} is missing" for name in wanted if name not in candidate.callables]
        )
        return [candidate.callables[name] for name in wanted]

    async def _print_task(self, candidates: str) -> str:
        """A name that does not resolve, outside its proofs, could be defined to suit the candidate."""
        text = Text(self._task)
        if self._task is self._program and self._text == text:
            return candidates
        report = first = await self._session.resolve("print", text, remember=True)
        while report.problems and not report.fault:
            parts = {each: replaceable(self._task, each, self._asked) for each in report.problems}
            fresh = {_removal(node.start, node.end, node.kind) for node in parts.values() if node} - {
                *text.edits
            }
            if not fresh:
                problem = next((each for each, node in parts.items() if node is None), report.problems[0])
                refuse([f"the task itself does not compile: {described(self._task, problem)}"])
            text = replace(text, edits=(*text.edits, *sorted(fresh)))
            report = await self._session.resolve("print", text, remember=True)
        if report.fault or first.printed is None:
            raise fail(report.fault or "Dafny did not print the task, so refold cannot tell what it read")
        self._resolvable = text
        return first.printed

    async def _compare_resolved(self, task: Program, edits: Review) -> None:
        """Condition 3, and the types and clauses that Dafny infers. The ghost-free print has most types."""
        variables = steerable(task, edits, self._holes)
        if compiled(edits.edited, self._holes):
            before, after = await self._print_both("code")
            refuse(changed_code(before, after, edits.edited, self._holes))
            in_code = [each for each in variables if is_in_code(before, each)]
            refuse(changed_types(before, after, in_code))
            variables = [each for each in variables if each not in in_code]
        is_specified_by_dafny = bool(edits.edited and SPECIFYING & task.words)
        if variables or is_specified_by_dafny:
            before, after = await self._print_both("types")
            refuse(changed_types(before, after, variables))
            refuse(changed_specifications(before, after) if is_specified_by_dafny else [])

    async def _print_both(self, purpose: Purpose) -> tuple[str, str]:
        printed = []
        for text in (self._resolvable, replace(self._text, checked=None)):
            report = await self._session.resolve(purpose, text, remember=text is self._resolvable)
            if report.fault or report.problems or report.printed is None:
                raise fail(
                    report.fault or f"Dafny did not print the {purpose}, so refold cannot tell what changed"
                )
            printed.append(report.printed)
        return printed[0], printed[1]

    async def _verify_elsewhere(self, used: set[Member]) -> None:
        """Condition 1 for what the proof newly uses of other files. Libraries are taken as verified."""
        workspace = self._session.workspace
        for path, text in workspace.sources.items():
            if not any(member.simple in text for member in used):
                continue
            other = read(text)
            members = {other.named[member.name] for member in used if member.name in other.named}
            _refuse_unproved(
                {member.name for member in members if gaps(member) and is_unfinished(other, member)}
            )
            if members:
                there = workspace.turned_to(path, self._program.source.text)
                session = replace(self._session, workspace=there, paid_for=bool, whole_project=False)
                report = await session.survey(other, None if other.has_implicit_uses else members)
                failing = {problem.member for problem in report.problems}
                _refuse_unproved({m.name for m in members if report.stopped or m.name in failing})

    async def _resolve_as_written(self) -> None:
        """Dafny has not yet seen what refold took out of the text, such as the argument of a time limit."""
        program = self._program
        if any(restored_limits(self._task, program)) or self._session.backend.respells(program):
            report = await self._session.resolve("verbatim", Text(program, hollow=self._text.hollow))
            if report.stopped:
                raise Decided(conclude(program, report, required=(), own=self._own))

    async def _compare_warnings(self, report: Report) -> None:
        """Condition 4. Most warnings come from resolution, so the task is verified only for the rest."""
        skipped = set(names([*left_out(self._program, self._text.checked), *self._text.hollow]))
        new = [each for each in report.warnings if not each.file and each.member not in skipped]
        if not warnings_fail(self._session) or not new:
            return
        new = await self._new_warnings(new)
        if new:
            errors = tuple(replace(each, kind="error") for each in new)
            check = conclude(self._program, replace(report, findings=errors), (), self._own)
            reason = "the proof holds, but adds a warning, on which `dafny verify` fails"
            raise Decided(amended(check, stage=Stage.CONTEXT, reasons=(reason,)))

    async def _new_warnings(self, warnings: list[Finding]) -> list[Finding]:
        new = _beyond(warnings, await self._session.resolve("print", self._resolvable, remember=True))
        owners = {each.member for each in new} & self._task.named.keys()
        return _beyond(warnings, await self._survey_task(owners, warm=False)) if owners else new


def _refuse_unproved(members: Set[str]) -> None:
    refuse([f"the proof rests on {name}, which the task has yet to prove" for name in sorted(members)])


def _removal(start: int, end: int, kind: str) -> Edit:
    return start, end, ";" if kind == "by" else " "


def _beyond(warnings: list[Finding], task: Report) -> list[Finding]:
    def key(warning: Finding) -> tuple[str, str]:
        return warning.member, re.sub(r"\d+", "", warning.message)  # some name a line

    given = Counter(map(key, set(task.warnings)))
    found = Counter(map(key, set(warnings)))
    return [warning for warning in warnings if found[key(warning)] > given[key(warning)]]
