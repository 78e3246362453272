"""A finished file with no task: its members must be proved, and may take nothing on trust."""

import re
from collections.abc import Iterator
from dataclasses import replace

from refold.runtime.verifiers.dafny.assumptions import (
    SPECIFYING,
    UNSEEN_CYCLE,
    assumption,
    assumptions,
    attribute_name,
    may_prove_itself,
    placeholders,
)
from refold.runtime.verifiers.dafny.decision import Decision, refuse
from refold.runtime.verifiers.dafny.excerpt import left_out
from refold.runtime.verifiers.dafny.guards.refusals import unsound_additions
from refold.runtime.verifiers.dafny.integrity import MAX_REASONS, Review, where
from refold.runtime.verifiers.dafny.members import CALLABLES, Member
from refold.runtime.verifiers.dafny.prints import read_prints
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.reliance import is_closed
from refold.runtime.verifiers.dafny.report import Finding
from refold.runtime.verifiers.dafny.session import Session
from refold.runtime.verifiers.dafny.tree import Node
from refold.runtime.verifiers.dafny.written import is_scalar_type

_HARMLESS = frozenset(
    """opaque transparent extern compile main print test testentry testinline concurrent id priority
    abstemious autocontracts disablenonlineararithmetic""".split()
)
_SYNTAX_OPTION = re.compile(r'"(\s*(--?|/)(function|quantifier)-?syntax[:= ]\w+)+"', re.IGNORECASE)


class Audit(Decision):
    def __init__(self, session: Session, program: Program, required: list[Member]) -> None:
        super().__init__(session, program, required, program)

    async def _screen(self, *, plain: bool) -> None:
        program = self._program
        if problems := [member.problem for member in program.members if member.problem]:
            unreadable = [f"{where(program, problem.offset)}: {problem.why}" for problem in problems]
            await self._explain_syntax(Review(unreadable=unreadable[:MAX_REASONS]))
        refuse(["it has no method, lemma or function"] * (not program.callables))
        self._required = self._asked or [each for each in program.callables.values() if each.body]
        closed = [member for member in program.members if is_closed(program, member)]
        self._own = program.reach([*self._asked, *closed]) if self._asked else set(program.members)
        if self._asked and not (plain or program.has_implicit_uses):
            self._text = replace(self._text, checked=self._own)
        refuse(self._objections(program, self._own, self._required))

    async def _compare_prints(self, printed: str) -> set[str]:
        _, program, _ = read_prints(printed, printed)
        own = {member.name for member in self._own}
        skipped = {member.name for member in left_out(self._program, self._text.checked)}
        reached = program.reach(member for member in program.members if member.name in own)
        reached = {member for member in reached if member.name not in skipped}
        refuse(self._objections(program, reached, self._printed_required(program)))
        await self._verify_elsewhere({each for each in reached if each.name not in self._program.named})
        return set()

    async def _new_warnings(self, warnings: list[Finding]) -> list[Finding]:
        return warnings

    def _objections(self, program: Program, members: set[Member], required: list[Member]) -> list[str]:
        ordered = [member for member in program.members if member in members]
        unfinished = {member for member in required if placeholders(program, member)}  # a later step says so
        reasons = [
            f"{where(program, offset)}: {member.name} {what}"
            for member in ordered
            if program.source.printed or member not in unfinished
            for offset, what in _taken_on_trust(program, member)
        ]
        reasons += unsound_additions(self._version, program, dict.fromkeys(ordered), required)
        return reasons[:MAX_REASONS]


def _is_implemented_elsewhere(program: Program, member: Member) -> bool:
    """Whether another declaration must prove what this one, which has no body, claims."""
    outer = program.containers(member)
    if outer and outer[-1].kind == "trait":
        return not member.has_modifier("static")
    module = outer[-1] if outer else None
    if module is None:
        return False
    bases = [each for each in program.members if _refines(program, module, each)]
    return any(_has_body_in(program, base, member) for base in bases) or _is_refined(program, module, member)


def _is_refined(program: Program, module: Member, member: Member) -> bool:
    """Whether the module is abstract and has refinements, and each of them gives the member a body."""
    heirs = [each for each in program.members if each.kind == "module" and "refines" in each.node.tokens]
    heirs = [each for each in heirs if module.simple.split(".")[-1] in each.node.children[-1].tokens]
    if not all(_refines(program, heir, module) and heir.node.start > module.node.start for heir in heirs):
        return False
    proved = (_has_body_in(program, heir, member) or _is_refined(program, heir, member) for heir in heirs)
    return module.has_modifier("abstract") and bool(heirs) and all(proved)


def _refines(program: Program, heir: Member, base: Member) -> bool:
    """Surely so: the name that it refines can stand for no other module."""
    if not (heir.kind == base.kind == "module" and "refines" in heir.node.tokens):
        return False
    name = heir.node.children[-1].tokens[-1]
    modules = [each for each in program.members if each.kind == "module" and each.name.split(".")[-1] == name]
    is_alias = any(
        each.kind == "import" and "=" in each.node.tokens for each in program.declared.get(name, [])
    )
    return modules == [base] and not is_alias


def _has_body_in(program: Program, module: Member, member: Member) -> bool:
    namesake = program.callables.get(f"{module.name}.{member.simple}")
    return namesake is not None and namesake.body is not None


def _is_axiom(program: Program, member: Member) -> bool:
    """With no body, a postcondition is taken on trust, and so is that the result type has a value."""
    if member.kind not in CALLABLES or member.body or _is_implemented_elsewhere(program, member):
        return False
    results = (*member.node.all("type"), *(at for each in member.node.all("results") for at in each.walk()))
    kinds = (node for node in results if node.kind == "type")
    around = (at.name for outer in program.containers(member) for at in outer.node.all("attribute"))
    is_specified = member.node.one("ensures") is not None or not SPECIFYING.isdisjoint(around)
    return is_specified or not all(map(is_scalar_type, kinds))


def _taken_on_trust(program: Program, member: Member) -> Iterator[tuple[int, str]]:
    claims = member.node.one("ensures") is not None
    if member.problem:
        yield member.problem.offset, f"cannot be read: {member.problem.why}"
    if _is_axiom(program, member):
        yield member.node.start, "has no body, so it is an axiom"
    if member.kind in CALLABLES and may_prove_itself(program, member):
        yield member.node.start, UNSEEN_CYCLE
    asserts = claims or "assert" in member.node.tokens
    for node, what in assumptions(member.node):
        is_harmless = {
            "attribute": _is_harmless(node),
            "expect": not claims,
            "decreases": not asserts,
            "...": True,
        }
        if not is_harmless.get(node.kind):
            yield node.start, f"has {what}"
    for outer in program.containers(member):
        doubtful = (
            node for node in outer.node.all("attribute") if assumption(node) and not _is_harmless(node)
        )
        yield from ((node.start, f"is under `{node.text}`") for node in doubtful)


def _is_harmless(attribute: Node) -> bool:
    """Any other goes on to Boogie, which has attributes that turn a check off."""
    name = attribute_name(attribute)
    if name == "options":
        return all(_SYNTAX_OPTION.fullmatch(argument.text) for argument in attribute.children)
    return name in _HARMLESS or name.startswith("native")
