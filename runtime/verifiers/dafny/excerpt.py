"""The text that Dafny is given: as little of a candidate as decides its verdict."""

from collections.abc import Collection, Iterable, Iterator, Set
from pathlib import Path

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.assumptions import attribute_name
from refold.runtime.verifiers.dafny.edits import Edit, Edited
from refold.runtime.verifiers.dafny.hardening.rewriting import untyped_patterns
from refold.runtime.verifiers.dafny.hardening.written import returns_any_scalar
from refold.runtime.verifiers.dafny.integrity import Review
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Included, Program, read
from refold.runtime.verifiers.dafny.tree import Node


def borrowed(task: Program, candidate: Program, review: Review) -> set[Member]:
    """The task's members on which the edits newly rest. Dafny trusts them, so they must verify too."""
    found: set[Member] = set()
    for new, old in review.edited.items():
        if old:
            direct = task.uses(old)
            given = {used.name for used in task.reach([old]) if used in direct or not used.is_lemma}
            trusted = {member for member in candidate.reach([new]) if member.name in given}
            found |= candidate.reach(candidate.uses(new), avoiding=trusted)
    return found - set(review.edited)


def affected(candidate: Program, review: Review, required: Collection[Member]) -> set[Member] | None:
    """The members whose own proofs the edits can touch. None: any may be."""
    if candidate.has_implicit_uses or any(member.problem for member in candidate.members):
        return None
    edited = set(review.edited)
    # A new call can close a cycle, and then every member on it has termination to prove.
    cyclic = candidate.users(edited, among=candidate.reach(edited))
    exposed = [new for new, old in review.edited.items() if old and old.interface != new.interface]
    dependents = candidate.users(exposed, among=candidate.members) if exposed else set()
    return {*required, *cyclic, *dependents}


def unconditional(program: Program) -> set[Member]:
    """The constants, and functions like them, whose claims the solver has even where nothing names them."""
    found = set()
    for member in program.members:
        outer = program.containers(member)[-1:]
        static = not outer or outer[0].kind == "module" or member.has_modifier("static")
        closed = not any(formals.children for formals in member.node.all("parameters"))
        claims = member.kind in FUNCTIONS and (member.node.one("ensures") or not returns_any_scalar(member))
        if static and closed and (member.kind == "const" or (claims and member.body)):
            found.add(member)
    return found


def silenced(member: Member) -> Edit:
    """What takes away the claim of an unconditional member."""
    if member.body:
        return member.body.start, member.body.start, " requires false "
    return member.node.all("binder")[0].end, member.node.end, " "


def excerpt(
    program: Program, folder: Path, checked: Set[Member] | None, changes: Iterable[Edit], *, legacy: bool
) -> Edited:
    """The file with `changes` made, and only `checked` to verify (None: everything)."""
    edits = [*_portable(program, folder, legacy), *changes]
    if legacy and "match" in program.words:
        edits += [edit for member in program.members for edit in untyped_patterns(member.node)]
    if checked is not None:
        # They are not cut out: the solver would get other axioms, and a brittle proof another verdict.
        others = (member for member in program.callables.values() if member not in checked)
        edits += [_unverified(member) for member in others if member.body]
    return Edited(program.source.text, edits)


def hollowed(member: Member) -> Edit:
    assert member.body
    return member.body.start, member.body.end, " "


def _unverified(member: Member) -> Edit:
    tokens, keyword = member.node.source.tokens, member.node.first
    while tokens[keyword] != member.kind:
        keyword += 1
    offset = member.node.source.end(keyword + (tokens[keyword + 1] == "method"))
    return offset, offset, " {:verify false}"


def _portable(program: Program, folder: Path, legacy: bool) -> Iterator[Edit]:
    """What lets the text be checked away from its folder."""
    if program.source.text.startswith("\ufeff"):
        yield 0, 1, ""
    for literal, path in _includes(program, folder):
        yield literal.start, literal.end, '@"' + str(path).replace('"', '""') + '"'
    if legacy and "rlimit" in program.words:  # 2.3 crashes on it, or passes what it could not prove
        nodes = (node for member in program.members for node in member.node.all("attribute"))
        yield from ((node.start, node.end, " ") for node in nodes if attribute_name(node) == "rlimit")


def _includes(program: Program, folder: Path) -> Iterator[tuple[Node, Path]]:
    for member in program.members:
        if member.kind == "include" and (literal := member.node.one("literal")):
            yield literal, (folder / literal.name.lstrip("@").strip('"')).resolve()


def folder_of(task: Task) -> Path:
    """Where the task's `include` directives start from."""
    return Path(task.path).parent if task.path else Path(task.project or ".")


def included(program: Program, folder: Path) -> Included:
    found: dict[Path, Program] = {}
    pending = [path for _, path in _includes(program, folder)]
    while pending:
        path = pending.pop()
        if path not in found:
            try:
                found[path] = read(read_text(path))
            except RefoldError:
                return None
            pending += [nested for _, nested in _includes(found[path], path.parent)]
    return tuple(found.values())
