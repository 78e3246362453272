"""The declarations and axioms that go with the edits of Dafny 2.3's second run."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.resources import files

from refold.runtime.verifiers.dafny.backends.dafny2.rewriting import Rewriting2
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.guards.hardening import Hardening
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.written import Types

_CELLS = (files(__package__) / "Checked.dfy").read_text(encoding="utf-8")
_CELL_TYPE = re.compile(r"'(?:\w+\.)*(?:Checked|Cell)_refold_*\d+<(.*)>'")
_OF_ANY_TYPE = re.compile(r"(\$Is\((?:Seq#Empty\(\): Seq T|Seq#Append\(s0,s1\)|s0|s1), ?)t\)")


class Hardening2(Hardening):
    def __init__(self, program: Program, members: Iterable[Member], version: str, *, is_lone: bool) -> None:
        self._suffixes: dict[Member | None, str] = {}  # by module
        super().__init__(program, members, version, is_lone=is_lone)

    def _rewriting(self, member: Member) -> Rewriting2:
        return Rewriting2(member, Types(self._types, member), self._stem, partial(self._suffix, member))

    @property
    def is_needed(self) -> bool:
        """A subset type of the file's own needs the corrected axioms, even if no text changes."""
        return super().is_needed or self._types.may_be_its_own

    def in_the_users_terms(self, message: str) -> str:
        return _CELL_TYPE.sub(r"'\1'", message)

    def edits(self) -> Iterator[Edit]:
        yield from super().edits()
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


def corrected(prelude: str) -> str:
    """2.3's axioms put `[]` in every type, and `a + b` in any type of both. That holds only of `seq<T>`."""
    return _OF_ANY_TYPE.sub(r"\1TSeq(t))", prelude)


def contradiction(programs: Iterable[Program]) -> str:
    """Why 2.3 would prove anything about these files, whatever the edits; empty if it would not."""
    for member in (member for program in programs for member in program.members):
        if member.kind == "class" and len(member.node.all("type")) > 1:
            return f"class {member.name} extends several traits, from which Dafny 2.3 proves `false`"
    return ""
