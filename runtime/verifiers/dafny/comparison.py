"""One declaration of a candidate against the task's: the same tree, but for proof.

Every node of the task must find its match, unless it is an annotation, an optional step or a free body. Every
node of the candidate that matches none is added text, which is listed and must be proof.
"""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from itertools import zip_longest

from refold.runtime.verifiers.dafny.assumptions import (
    assumptions,
    is_bodiless,
    is_unbounded,
    is_waiver,
    steers,
    unchecked_hints,
)
from refold.runtime.verifiers.dafny.members import CALLABLES, Member
from refold.runtime.verifiers.dafny.proofs import Breach, Proofs, quoted, refuse_assumptions
from refold.runtime.verifiers.dafny.tree import Node

_ANNOTATIONS = ("invariant", "decreases", "by", "tag", "semicolon")
_PREFIXED = ("hinted", "let")  # expressions that may be their last part, but for proof


class Comparison:
    def __init__(
        self, old: Member, new: Member, proofs: Proofs, constants: Set[str], *, is_hole: bool
    ) -> None:
        """No new variable may hide one of `constants`, which would turn `case Limit` into a binder."""
        self._constants = constants
        self._old, self._new = old, new
        self._is_hole = is_hole
        self._proofs = proofs
        self._is_proof = old.is_lemma and old.node.one("ensures") is not None  # its body claims nothing
        self._added: list[Node] = []

    def run(self, ghosts: Set[str]) -> list[Node]:
        """The added text. Breach at the first difference that is not proof. `ghosts` may be assigned."""
        self._same(self._old.node, self._new.node, ghosts)
        targets = (at for node in self._added for part in node.walk() for at in part.all("targets"))
        sets_state = any(target.text.replace(" ", "") in ghosts for at in targets for target in at.children)
        return [self._new.node] if sets_state else self._added  # the task's calls may now see other values

    def _same(self, old: Node, new: Node, ghosts: Set[str]) -> None:
        if old.tokens == new.tokens:
            return
        if not self._is_rewritable(old, new):
            self._same_tree(old, new, ghosts)
        elif self._is_hole or self._mismatch(old, new, ghosts, self._same_tree):
            self._added.append(new)

    def _same_tree(self, old: Node, new: Node, ghosts: Set[str]) -> None:
        if old.kind == "hinted" or new.kind in _PREFIXED:
            taken = {*old.tokens, *self._constants}
            (old_hints, old), (new_hints, new) = self._peeled(old, taken), self._peeled(new, taken)
            self._statements(old_hints, new_hints, new.start, ghosts)
        if old.kind == new.kind and is_bodiless(new):
            raise Breach(new.start, f"leaves a changed `{new.kind}` with no body, so Dafny would assume it")
        if old.kind != new.kind:
            raise _changed(old, new, new.start)
        if not set(unchecked_hints(new)) <= set(unchecked_hints(old)):
            refuse_assumptions(new)
        if old.kind in ("block", "else"):
            given, found = _statements_of(old), _statements_of(new)
            end = max(new.start, new.end - 1)
            self._statements(_unbraced(given, found), _unbraced(found, given), end, ghosts)
            return
        old_parts, old_notes = self._split(old, old)
        new_parts, new_notes = self._split(new, old)
        self._annotations(old_notes, new_notes, ghosts)
        for ours, theirs in zip_longest(old_parts, new_parts):
            if isinstance(ours, Node) and isinstance(theirs, Node) and _comparable(ours, theirs):
                self._same(ours, theirs, ghosts)
            elif ours != theirs:
                raise self._difference(old, new, ours, theirs)

    def _is_rewritable(self, old: Node, new: Node) -> bool:
        """A hole's body is free. So is a lemma's, unless its assertions are all that the lemma says."""
        if not (new is self._new.body and old is self._old.body):
            return False
        if self._is_hole:
            refuse_assumptions(new)
            return True
        return self._is_proof and not any(assumptions(new))

    def _peeled(self, expression: Node, taken: Set[str]) -> tuple[list[Node], Node]:
        """Its leading hints, and its value. A let counts as added only if the task has none of its names."""
        hints = []
        while expression.kind == "hinted" or _binds_only_new_names(expression, taken):
            *steps, rest = expression.children
            if expression.kind == "hinted":
                hints += steps
            else:
                for step in steps:
                    refuse_assumptions(step)
                self._added += steps
            expression = rest.unbracketed
        return hints, expression

    def _split(self, node: Node, old: Node) -> tuple[list[str | Node], list[Node]]:
        """Its protected parts, and its annotations."""
        protected: list[str | Node] = []
        annotations = []
        for part in node.chain() if node.kind == "binary" else node.parts():
            if isinstance(part, Node) and self._is_annotation(part, old):
                annotations.append(part)
            elif isinstance(part, Node):
                protected.append(part.unbracketed)
            elif not (node.kind in ("match", "cases") and part in ("{", "}")):
                protected.append(part)
        return protected, annotations

    def _is_annotation(self, node: Node, parent: Node) -> bool:
        if node.kind == "attribute":
            return steers(node) or is_waiver(node)
        if node.kind == "modifies":
            return parent.kind in ("while", "for")
        if node.kind == "else":
            return parent.one("else") is None
        if node.kind == "block" and parent.kind == "forall":
            return parent.one("ensures") is not None
        if node is self._new.body and self._old.body is None:
            return self._old.is_lemma or self._is_hole
        return node.kind in _ANNOTATIONS

    def _annotations(self, old: Sequence[Node], new: Sequence[Node], ghosts: Set[str]) -> None:
        given = {tuple(note.tokens) for note in old}
        for note in new:
            if tuple(note.tokens) in given or self._repeats_divergence(note):
                continue
            refuse_assumptions(note)
            self._added.append(note)
            if note is not self._new.body:
                self._proofs.require_proof(note, ghosts)

    def _repeats_divergence(self, note: Node) -> bool:
        """A loop may say `decreases *` if the task's method does."""
        plain = note.tokens[:2] == ["decreases", "*"] and "," not in note.tokens
        return plain and any(map(is_unbounded, self._old.node.children))

    def _statements(self, old: Sequence[Node], new: Sequence[Node], end: int, ghosts: Set[str]) -> None:
        """Find the task's statements, in order, among the candidate's. What lies between must be proof."""
        kept = [statement for statement in old if not self._is_optional(statement)]
        spare = _Spare(old, kept)
        last_use = {name: index for index, statement in enumerate(old) for name in statement.names()}
        last_use |= dict.fromkeys(self._constants, len(old))
        done, closest = 0, None
        ghosts = set(ghosts)
        for position, statement in enumerate(new):
            awaited = kept[done] if done < len(kept) and kept[done].kind == statement.kind else None
            mismatch = self._mismatch(awaited, statement, ghosts, self._same) if awaited else None
            closest = mismatch or closest
            if awaited and not mismatch:
                done, closest = done + 1, None
                ghosts -= {binder.name for binder in statement.all("binder")}  # the task's own hides ours
            elif not spare.take(statement, done):
                try:
                    self._addition(statement, ghosts)
                except Breach as breach:
                    # Of a statement that stands for the task's own, the first difference says more.
                    comes_later = awaited and any(later.tokens == awaited.tokens for later in new[position:])
                    raise (breach if comes_later or not mismatch else mismatch) from None
                ghosts |= self._declared(statement, last_use, spare.first_after(done))
        if done < len(kept):
            is_compound = kept[done].one("block", "case") and kept[done].kind != "block"
            raise closest if closest and is_compound else Breach(end, f"removes {quoted(kept[done])}")

    def _mismatch(
        self, old: Node, new: Node, ghosts: Set[str], compare: Callable[[Node, Node, Set[str]], None]
    ) -> Breach | None:
        before = len(self._added)
        try:
            compare(old, new, ghosts)
        except Breach as breach:
            del self._added[before:]
            return breach
        return None

    def _is_optional(self, statement: Node) -> bool:
        """Whether a candidate may drop it: an assumption, or a proof step that states no claim."""
        if statement.kind == "assume":
            return True
        is_step = statement.kind in ("assert", "calc") and self._is_in_proof(statement)
        return (is_step or statement.kind in ("invoke", "reveal", "hide")) and self._proofs.is_proof(
            statement
        )

    def _is_in_proof(self, statement: Node) -> bool:
        body = self._old.body
        is_inside = body is not None and body.first <= statement.first
        return self._is_proof and is_inside and not any(assumptions(statement))

    def _addition(self, statement: Node, ghosts: Set[str]) -> None:
        refuse_assumptions(statement)
        self._proofs.require_proof(statement, ghosts)
        self._added.append(statement)

    @staticmethod
    def _declared(statement: Node, last_use: dict[str, int], position: int) -> set[str]:
        binders = statement.all("binder") if statement.kind == "var" else []
        for binder in binders:
            if binder.name != "_" and last_use.get(binder.name, -1) >= position:
                raise Breach(binder.start, f"declares `{binder.name}`, which hides a name that the task uses")
        return {binder.name for binder in binders}

    def _difference(self, old: Node, new: Node, ours: str | Node | None, theirs: str | Node | None) -> Breach:
        if isinstance(theirs, Node) and theirs.kind == "attribute":
            return Breach(theirs.start, f"adds the attribute {quoted(theirs)}")
        if old.kind == "declaration" and self._old.kind in CALLABLES:
            if ours is self._old.body and theirs is None:
                return Breach(new.start, "removes its body")
            if ours is None and theirs is self._new.body:
                return Breach(new.start, "gives a body to a declaration that the task leaves without one")
            offset = theirs.start if isinstance(theirs, Node) else new.start
            what = f"{quoted(ours or 'nothing')} became {quoted(theirs or 'nothing')}"
            return Breach(offset, f"changes its specification: {what}")
        return _changed(old, new, new.start)


class _Spare:
    """The optional statements of a block. Each may stay once, between the same two kept statements."""

    def __init__(self, statements: Sequence[Node], kept: Sequence[Node]) -> None:
        self._left: Counter[tuple[int, tuple[str, ...]]] = Counter()
        self._firsts = [0]
        for index, statement in enumerate(statements):
            done = len(self._firsts) - 1
            if done < len(kept) and statement is kept[done]:
                self._firsts.append(index + 1)
            else:
                self._left[done, tuple(statement.tokens)] += 1

    def take(self, statement: Node, done: int) -> bool:
        key = done, tuple(statement.tokens)
        self._left[key] -= 1
        return self._left[key] >= 0

    def first_after(self, done: int) -> int:
        """The index, among all the statements, of the first after `done` kept ones."""
        return self._firsts[done]


def _comparable(old: Node, new: Node) -> bool:
    """Whether to look for the difference inside them, and not to report it at their parent."""
    if "attribute" in (old.kind, new.kind):
        return old.tokens == new.tokens
    return old.kind in (new.kind, "hinted") or new.kind in _PREFIXED


def _changed(old: Node, new: Node, offset: int) -> Breach:
    return Breach(offset, f"changes {quoted(old)} to {quoted(new)}")


def _binds_only_new_names(node: Node, taken: Set[str]) -> bool:
    if node.kind != "let" or ":-" in node.parts():
        return False
    binders = node.all("binder")
    return bool(binders) and taken.isdisjoint(binder.name for binder in binders)


def _statements_of(node: Node) -> list[Node]:
    """`else if` reads as `else { if }`."""
    if node.kind == "else":
        branch = node.children[-1]
        return [*node.children[:-1], *(branch.children if branch.kind == "block" else [branch])]
    return node.children


def _unbraced(statements: list[Node], others: list[Node]) -> list[Node]:
    """Braces around them all, as in `case 0 => { ... }`, do not count if the others have none."""
    braced = [statement.kind for statement in statements] == ["block"]
    return statements[0].children if braced and all(other.kind != "block" for other in others) else statements
