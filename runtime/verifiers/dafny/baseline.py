"""What a task asks for, and whether any proof could give it."""

from difflib import get_close_matches

from refold.events.checks import Diagnostic, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.dafny.assumptions import lacks_body, placeholders
from refold.runtime.verifiers.dafny.members import CALLABLES, Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.report import Finding, Report
from refold.runtime.verifiers.dafny.verdicts import diagnostic_of, owner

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


def concerns(program: Program, finding: Finding, required: list[Member]) -> bool:
    """Whether a finding is in a required member, or stops Dafny before it verifies any."""
    member = owner(program, finding)
    return member is None or member in required or finding.stops


def errors_elsewhere(program: Program, report: Report) -> tuple[Diagnostic, ...]:
    """Those in what has no proof to repair, such as a constant or a subset type."""
    owned = ((problem, owner(program, problem)) for problem in report.problems if not problem.stops)
    return tuple(
        diagnostic_of(program, problem)
        for problem, member in owned
        if member and member.kind not in CALLABLES
    )


def unresolved_body(program: Program, finding: Finding) -> Member | None:
    member = owner(program, finding)
    if finding.kind != "resolution" or finding.offset is None or member is None or member.body is None:
        return None
    return member if member.body.start <= finding.offset else None


def obstacle(program: Program, report: Report, required: list[Member]) -> str:
    """Why no proof could make the required members verify; empty if one might."""
    for problem in report.problems:
        member = owner(program, problem)
        unresolved = problem.kind in ("syntax", "resolution")
        if (unresolved and not _in_proof(program, problem)) or (member and member.kind not in CALLABLES):
            return f"line {program.source.place(problem.offset or 0)[0]}: {problem.message}"
    if report.problems and not required:
        return report.problems[0].message
    for member in required:
        if member.problem:
            return f"line {program.source.place(member.problem.offset)[0]}: {member.problem.why}"
        if lacks_body(program, member) and not member.is_lemma:
            return f"{member.name} has no body, and only a lemma may be given one"
        for node, what in placeholders(program, member):
            if program.member_at(node.start) not in program.callables.values():
                line, _ = program.source.place(node.start)
                return f"line {line}: {what} keeps {member.name} from being verified"
    return ""


def _in_proof(program: Program, problem: Finding) -> bool:
    member = owner(program, problem)
    if problem.kind == "syntax" or problem.offset is None or member is None:
        return False
    if member.is_lemma and unresolved_body(program, problem):
        return True
    replaceable = ("invariant", "decreases", "by", "invoke", "reveal", "attribute")
    return any(n.kind in replaceable and n.start <= problem.offset < n.end for n in member.node.walk())
