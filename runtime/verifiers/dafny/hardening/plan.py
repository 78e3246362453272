"""Which members of a program are hardened, and the declarations and axioms that go with them."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.resources import files

from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.hardening.rewriting import Rewriting
from refold.runtime.verifiers.dafny.hardening.written import FileTypes, Types
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program

_CELLS = (files(__package__) / "Checked.dfy").read_text(encoding="utf-8")
_CELL_TYPE = re.compile(r"'(?:\w+\.)*(?:Checked|Cell)_refold_*\d+<(.*)>'")
_OF_ANY_TYPE = re.compile(r"(\$Is\((?:Seq#Empty\(\): Seq T|Seq#Append\(s0,s1\)|s0|s1), ?)t\)")


class Hardening:
    """The edits for some members of a program, and for all that they rest on."""

    def __init__(self, program: Program, members: Iterable[Member]) -> None:
        self._program = program
        self._types = FileTypes(program)
        longest = max(re.findall(r"_refold_*", program.source.text), key=len, default=None)
        self._stem = f"{longest}_" if longest else "_refold"
        self._suffixes: dict[Member | None, str] = {}  # by module
        self._edits: dict[Member, list[Edit]] = {}
        reached = program.reach(members)
        for member in program.members:
            if member in reached or program.has_implicit_uses:
                rewriting = Rewriting(member, Types(self._types, member), partial(self._suffix, member))
                if edits := list(rewriting.edits(member.node)):
                    self._edits[member] = edits

    @property
    def members(self) -> set[Member]:
        """Those that it changes."""
        return set(self._edits)

    @property
    def is_needed(self) -> bool:
        """A subset type of the file's own needs the corrected axioms, even if no text changes."""
        return bool(self._edits) or self._types.may_be_its_own

    def edits(self) -> Iterator[Edit]:
        for edits in self._edits.values():
            yield from edits
        for module, suffix in self._suffixes.items():
            first = next(member for member in self._program.members if member.kind != "include")
            offset = module.node.end if module else first.node.start  # the file may end inside a comment
            yield offset, offset, "\n" + _CELLS.replace("NAME", suffix)
        for export in (member for member in self._program.members if member.kind == "export"):
            if used := self._suffixes.get(self._module_of(export)):
                yield export.node.end, export.node.end, f" reveals Checked{used}, Cell{used}"

    def _suffix(self, member: Member) -> str:
        """A module sees nothing of the one around it, so each has types of its own."""
        return self._suffixes.setdefault(self._module_of(member), f"{self._stem}{len(self._suffixes)}")

    def _module_of(self, member: Member) -> Member | None:
        around = reversed(self._program.containers(member))
        return next((outer for outer in around if outer.kind == "module"), None)


def in_the_users_terms(message: str) -> str:
    return _CELL_TYPE.sub(r"'\1'", message)


def corrected(prelude: str) -> str:
    """2.3's axioms put `[]` in every type, and `a + b` in any type of both. That holds only of `seq<T>`."""
    return _OF_ANY_TYPE.sub(r"\1TSeq(t))", prelude)


def contradiction(programs: Iterable[Program]) -> str:
    """Why 2.3 would prove anything about these files, whatever the edits; empty if it would not."""
    for member in (member for program in programs for member in program.members):
        if member.kind == "class" and len(member.node.all("type")) > 1:
            return f"class {member.name} extends several traits, from which Dafny 2.3 proves `false`"
    return ""
