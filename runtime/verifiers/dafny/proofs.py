"""What an added statement may not do, although Dafny's ghost-free print would not show it.

That print hides ghost assignments, jumps in ghost code, and `ghost var x := M();` even where `M` runs.
"""

from collections.abc import Sequence, Set

from refold.runtime.verifiers.dafny.assumptions import assumptions
from refold.runtime.verifiers.dafny.members import METHODS, Member
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tree import Node

# All that added proof may be made of: steps, and notes on a step.
_PROOF_STEPS = (
    *("assert", "calc", "forall", "reveal", "hide", "invoke", "label", "var", "assign"),
    *("block", "if", "match", "while", "for", "opaque"),
    *("invariant", "decreases", "modifies", "by", "else", "attribute", "tag", "semicolon"),
)


class Breach(Exception):
    """A candidate breaks the contract at an offset."""

    def __init__(self, offset: int, what: str) -> None:
        super().__init__(what)
        self.offset = offset
        self.what = what


def quoted(part: Node | str) -> str:
    text = part if isinstance(part, str) else part.text
    return f"`{text if len(text) <= 60 else text[:57] + '...'}`"


def refuse_assumptions(node: Node) -> None:
    for part, what in assumptions(node):
        raise Breach(part.start, f"adds {what}")


class Proofs:
    """Judges the statements of one member."""

    def __init__(self, program: Program, member: Member, libraries: Sequence[Program] = ()) -> None:
        self._program = program
        self._member = member
        self._libraries = libraries

    def _callees(self, call: Node) -> list[Member]:
        qualified = call.children[0].kind != "name"
        found = self._program.resolve(call.name, self._member, qualified=qualified)
        return found + [member for other in self._libraries for member in other.declared.get(call.name, [])]

    def calls_lemma(self, call: Node) -> bool:
        callees = self._callees(call) if call.kind == "call" else []
        return any(callee.is_lemma for callee in callees) and not self._may_run(call)

    def _may_run(self, call: Node) -> bool:
        if call.children[0].kind not in ("name", "select"):
            return True
        callees = self._callees(call)
        if not callees:  # Dafny's print has those of other files, and it will report any other
            return call.name == "MoveNext"
        return any(callee.kind in METHODS and not callee.is_lemma for callee in callees)

    def is_proof(self, statement: Node) -> bool:
        try:
            self.require_proof(statement, frozenset())
        except Breach:
            return False
        return True

    def require_proof(self, node: Node, ghosts: Set[str]) -> None:
        """Raise Breach if it does anything but assign `ghosts` and its own variables."""
        self._require(node, ghosts, is_step=True, in_own_loop=False)

    def _require(self, node: Node, ghosts: Set[str], *, is_step: bool, in_own_loop: bool) -> None:
        stays_inside = in_own_loop and node.kind in ("break", "continue") and node.tokens[1:] == [";"]
        if (is_step and not (node.kind in _PROOF_STEPS or stays_inside)) or self._acts(node, ghosts):
            raise Breach(node.start, f"adds executable code: {quoted(node)}")
        in_own_loop |= node.kind in ("while", "for")
        for child in node.children:
            self._require(child, ghosts, is_step=node.kind == "block", in_own_loop=in_own_loop)
            if child.kind == "var":
                ghosts = {*ghosts, *(binder.name for binder in child.all("binder"))}

    def _acts(self, node: Node, ghosts: Set[str]) -> bool:
        if node.kind == "targets":
            return any(target.text.replace(" ", "") not in ghosts for target in node.children)
        if node.kind in ("invoke", "values"):
            return node.name == ":-" or any(map(self._may_run, node.all("call")))
        return node.kind == "allocation"
