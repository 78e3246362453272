"""What a task asks for, and whether any proof could give it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches

from refold.events.checks import Diagnostic, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.base import Baseline
from refold.runtime.verifiers.dafny.assumptions import (
    assumptions,
    attribute_name,
    gaps,
    is_bodiless,
    is_unfinished,
    placeholders,
    skips,
)
from refold.runtime.verifiers.dafny.holes import holes, marked
from refold.runtime.verifiers.dafny.members import CALLABLES, Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.project import CONFIG
from refold.runtime.verifiers.dafny.proofs import Proofs
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.session import Session, unresolved_body
from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.verdicts import conclude, diagnostic_of

MAX_CHARACTERS = 8 * 1024**2


def read_task(task: Task) -> Program:
    if len(task.text) > MAX_CHARACTERS:
        raise RefoldError(f"{task.path or task.id}: longer than the limit of {MAX_CHARACTERS:,} characters.")
    return read(task.text)


def named_members(task: Task, program: Program) -> list[Member]:
    """The members that the task names, in full or by an ending that only one has."""
    found = set()
    for name in task.required:
        endings = [member for full, member in program.callables.items() if full.endswith(f".{name}")]
        matches = [program.callables[name]] if name in program.callables else endings
        if len(matches) != 1:
            options = [member.name for member in matches] or get_close_matches(name, program.callables)
            cause = (
                "could be several members" if matches else "is not a method, lemma or function of the file"
            )
            hint = f" Did you mean {' or '.join(options)}?" if options else ""
            raise RefoldError(f"{task.path or task.id}: {name} {cause}.{hint}")
        found.add(matches[0])
    return [member for member in program.callables.values() if member in found]


def asked_for(task: Task, program: Program) -> list[Member]:
    """The members that the task names, or that its file marks for writing. Empty: those that fail."""
    asked = marked(program)
    return named_members(task, program) or (asked if holes(program, asked) else [])


async def examine(session: Session, program: Program, named: list[Member]) -> Baseline:
    """With `named`, only those are verified, so `failing` has no other member's errors."""
    report = await session.survey(program, set(named) if named and not program.has_implicit_uses else None)
    if report.fault and not report.problems:
        return Baseline(names(named), conclude(program, report, (), ()), unrepairable=report.fault)
    broken = {problem.member for problem in report.problems}
    asked = marked(program)
    unfinished = {member for member in asked or program.callables.values() if is_unfinished(program, member)}
    failing = [each for each in program.callables.values() if each.name in broken or each in unfinished]
    required = named or [member for member in failing if member.name in broken] or failing
    # With nothing else wrong, an error outside every proof is the obstacle.
    elsewhere = [*(_errors_elsewhere(program, report) if required else ()), *_skips(program, required)]
    if session.workspace.project and warnings_fail(session) and not named:
        elsewhere += _warnings(program, report, broken | {member.name for member in failing})
    if required:
        concerning = {"", *names(required)}
        report = replace(
            report, findings=tuple(f for f in report.findings if f.stops or f.member in concerning)
        )
    return Baseline(
        required=names(required),
        check=conclude(program, report, required, own=required),
        failing=names(failing),
        unrepairable=_obstacle(program, report, required),
        elsewhere=tuple(elsewhere),
        holes=names(holes(program, required)),
    )


def warnings_fail(session: Session) -> bool:
    """Whether the user's own command would fail on a warning."""
    return session.backend.fails_on_warnings and not session.workspace.options.is_on("allow-warnings")


def names(members: Collection[Member]) -> tuple[str, ...]:
    return tuple(member.name for member in members)


def _errors_elsewhere(program: Program, report: Report) -> Iterator[Diagnostic]:
    """Those in what has no proof to repair, such as a constant or a subset type."""
    for problem in report.problems:
        if problem.member and problem.member not in program.callables and not problem.stops:
            yield diagnostic_of(program, problem)


def _skips(program: Program, required: list[Member]) -> Iterator[Diagnostic]:
    for node in skips(program):
        member = program.member_at(node.start)
        if member and member not in required:
            skipped = "the rest of the file" if "only" in attribute_name(node) else member.name
            message = f"`{node.text}` on {member.name} keeps {skipped} from being verified"
            yield Diagnostic("error", *program.source.place(node.start), message)


def _warnings(program: Program, report: Report, reported: set[str]) -> Iterator[Diagnostic]:
    for warning in dict.fromkeys(report.warnings):
        if warning.file == CONFIG or (not warning.file and warning.member not in reported):
            message = f"the project does not allow warnings: {warning.message}"
            yield diagnostic_of(program, replace(warning, kind="error", message=message))


def _obstacle(program: Program, report: Report, required: list[Member]) -> str:
    """Why no proof could make the required members verify; empty if one might."""
    for problem in report.problems:
        member = program.named.get(problem.member)
        unresolved = problem.kind in ("syntax", "resolution")
        if (unresolved and not replaceable(program, problem, required)) or (
            member and member.kind not in CALLABLES
        ):
            return described(program, problem)
    if report.problems and not required:
        return report.problems[0].message
    for member in required:
        if member.problem:
            return f"line {program.source.place(member.problem.offset)[0]}: {member.problem.why}"
        for node, what in placeholders(program, member):
            if program.member_at(node.start) not in program.callables.values():
                line, _ = program.source.place(node.start)
                return f"line {line}: {what} keeps {member.name} from being verified"
    return ""


def described(program: Program, problem: Finding) -> str:
    place = "" if problem.offset is None else f"line {program.source.place(problem.offset)[0]}: "
    return place + problem.message


def replaceable(program: Program, problem: Finding, required: Collection[Member]) -> Node | None:
    """The part of a proof or a hole in which a name does not resolve. Anywhere else, the task is at fault.

    That includes all that the task assumes, since a candidate could keep it and define the name.
    """
    member = program.callables.get(problem.member)
    if problem.kind == "syntax" or problem.offset is None or member is None:
        return None
    is_free = (member.is_lemma and member.node.one("ensures")) or member in holes(program, required)
    assumed = {node for node, _ in assumptions(member.body)} - {*gaps(member)} if member.body else set()
    if is_free and unresolved_body(program, problem) and all(node.kind == "attribute" for node in assumed):
        return member.body
    for node in member.node.walk():
        if node.start <= problem.offset < node.end:
            if is_bodiless(node):
                return None
            is_call = node.kind == "invoke" and Proofs(program, member).is_proof(node)
            if is_call or node.kind in ("invariant", "decreases", "by", "reveal", "attribute"):
                return None if any(assumptions(node)) else node
    return None
