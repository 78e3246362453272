"""Putting the hints of replies on the task's own code, whatever else the replies changed."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from refold.runtime.provers.dafny.terms import operands, parse
from refold.runtime.verifiers.dafny.assumptions import assumptions, gaps, is_unbounded
from refold.runtime.verifiers.dafny.edits import Edit, Edited, inner_indentation, insertion, removal
from refold.runtime.verifiers.dafny.holes import holes
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.members import FUNCTIONS, Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.proofs import Breach, Proofs
from refold.runtime.verifiers.dafny.syntax import added
from refold.runtime.verifiers.dafny.tokens import LINE_BREAK
from refold.runtime.verifiers.dafny.tree import Node

LOOPS = ("while", "for")
_COMPOUND = ("if", "match", "block", "forall")
_JUMPS = ("return", "break", "continue")


def transplant(task: Program, required: Sequence[str], replies: Sequence[Program]) -> str:
    """The task's text with the hints of all the replies. Of two that cannot both stay, the earlier does."""
    members = [task.callables[name] for name in required if name in task.callables]
    open_holes = holes(task, members)
    edits = list(_helpers(task, members[0], replies, with_methods=bool(open_holes))) if members else []
    for old in members:
        versions = [new for reply in replies if (new := reply.callables.get(old.name)) and new.body]
        if old in open_holes or old.kind in FUNCTIONS or not old.body or (old.is_lemma and gaps(old)):
            edits += _whole_body(task, old, versions, is_hole=old in open_holes)
        else:
            hints = _Hints(old)
            for reply in replies:
                if (new := reply.callables.get(old.name)) and new.problem:
                    outline = _loops_alone(new)
                    hints.take(outline, outline.members[0])
                elif new and new.body:
                    hints.take(reply, new)
            edits += hints.edits()
        edits += _measure(old.node, [new.node for new in versions])
    return Edited(task.source.text, edits).text


def _helpers(
    task: Program, first: Member, replies: Sequence[Program], *, with_methods: bool
) -> Iterator[Edit]:
    taken = set(task.declared)
    for new in (member for reply in replies for member in reply.callables.values()):
        allowed = new.is_lemma or new.kind in FUNCTIONS or (with_methods and new.kind == "method")
        if allowed and new.body and new.simple not in taken and not any(assumptions(new.node)):
            taken.add(new.simple)
            yield added(new, next((old for old in task.callables.values() if old.scope == new.scope), first))


def _loops_alone(unreadable: Member) -> Program:
    """Of a member that does not parse: empty loops, with those of its invariants that do."""
    source, loops = unreadable.node.source, list[str]()
    for line in LINE_BREAK.split(source.text[unreadable.node.start : unreadable.node.end]):
        if re.match(r"\s*(while|for)\b", line):
            loops.append("while true")
        claim = re.search(r"\binvariant\s+(.*?)[\s;{]*(//.*)?$", line)
        if claim and loops and parse(claim[1]):
            loops[-1] += f" invariant {claim[1]}"
    return Program(f"method M() {{ {' '.join(f'{loop} {{ }}' for loop in loops)} }}")


def _whole_body(task: Program, old: Member, versions: Sequence[Member], *, is_hole: bool) -> Iterator[Edit]:
    """The first body that keeps the contract under the task's own specification."""
    for body in (new.body for new in versions if new.body):
        text = body.source.text[body.start : body.end]
        edit = (old.body.start, old.body.end, text) if old.body else (old.node.end, old.node.end, f"\n{text}")
        if not review(
            task, read(Edited(task.source.text, [edit]).text), {old.name} if is_hole else set()
        ).reasons:
            yield edit
            return


def _measure(old: Node, versions: Sequence[Node]) -> Iterator[Edit]:
    """The first `decreases` of a loop or a member, in place of the task's own."""
    given, body = old.all("decreases"), old.one("block", "definition")
    offered = (new.all("decreases") for new in versions)
    found = next((each for each in offered if each and not any(map(is_unbounded, each))), [])
    differs = [clause.tokens for clause in found] != [clause.tokens for clause in given]
    if body and found and differs and old.kind != "for" and not any(map(is_unbounded, given)):
        yield from map(removal, given)
        yield insertion(old.source, body.start, [clause.text for clause in found], inner_indentation(old))


class _Hints:
    """What replies add to one method or lemma, by where it goes in the task's."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._loops = _loops(member)
        self._names = {node.name for node in member.node.walk() if node.kind in ("binder", "name")}
        self._invariants: dict[Node, dict[str, None]] = {loop: {} for loop in self._loops}
        self._versions: dict[Node, list[Node]] = {loop: [] for loop in self._loops}
        self._statements: dict[tuple[Node, Node | None], dict[str, None]] = {}  # by block and next statement
        self._variables: set[str] = set()  # that earlier replies declared

    def take(self, reply: Program, new: Member) -> None:
        if not (self._member.body and new.body):
            return
        self._proofs = Proofs(reply, new)
        self._renamed = _renamings(self._member, new)
        declared = {
            binder.name for node in new.body.walk() if node.kind == "var" for binder in node.all("binder")
        }
        self._ghosts = declared - self._names - self._renamed.keys()
        self._partners = _paired(_loops(new), self._loops)
        for loop, own in self._partners.items():
            clauses = (clause for clause in loop.all("invariant") if not any(assumptions(clause)))
            claims = [self._spelled(clause).rstrip("; ") for clause in clauses]
            claims = claims or [f"invariant {self._spelled(claim)}" for claim in self._asserted(new, loop)]
            self._invariants[own] |= dict.fromkeys(claims)
            self._versions[own].append(loop)
            self._inside(own, loop)
        self._block(self._member.body, new.body)
        self._variables |= self._ghosts

    def _asserted(self, new: Member, loop: Node) -> Iterator[Node]:
        """What a reply asserts just before a loop or at the ends of its body, as some do for an invariant."""
        given = {tuple(node.tokens) for node in self._member.node.walk() if node.kind == "assert"}
        around = next((node.children for node in new.node.walk() if loop in node.children), [loop])
        inside = body.children if (body := loop.one("block")) else []
        for statements in (reversed(around[: around.index(loop)]), inside, reversed(inside)):
            for step in takewhile(lambda statement: statement.kind == "assert", statements):
                if tuple(step.tokens) not in given and not any(assumptions(step)):
                    yield from operands(step)[:1]

    def edits(self) -> Iterator[Edit]:
        source = self._member.node.source
        for loop, invariants in self._invariants.items():
            given = {clause.text.rstrip("; ") for clause in loop.all("invariant")}
            # An index or a call is well formed only after the plain facts about its parts.
            lines = sorted(
                invariants.keys() - given, key=lambda text: (_is_complex(text), [*invariants].index(text))
            )
            if body := loop.one("block"):
                yield insertion(source, body.start, lines, inner_indentation(loop))
                yield from _measure(loop, self._versions[loop])
        for (block, following), statements in self._statements.items():
            lines = [line for statement in statements for line in statement.split("\n")]
            if following:
                yield insertion(source, following.start, lines, source.indentation(following.start))
            elif block.tokens[:1] == ["{"] and source.closers.get(block.first) == block.last - 1:
                yield insertion(source, block.end - 1, lines, inner_indentation(block))
            else:  # the body of a case
                yield source.end(block.last - 1), source.end(block.last - 1), " " + " ".join(statements)

    def _inside(self, old: Node, new: Node) -> None:
        """Two statements that stand for each other: their blocks, branches and cases, in order."""
        if old.kind == new.kind == "block":
            self._block(old, new)
            return
        kinds = ("block", "else", "if", "case")
        for ours, theirs in zip(old.all(*kinds), new.all(*kinds), strict=False):
            if ours.kind == theirs.kind:
                self._inside(ours, theirs)

    def _block(self, old: Node, new: Node) -> None:
        own = {tuple(statement.tokens) for statement in old.children}
        shapes = {_shape(statement) for statement in old.children}
        hints = {
            each
            for each in new.children
            if tuple(each.tokens) not in own and _shape(each) not in shapes and self._is_hint(each)
        }
        code = [statement for statement in new.children if statement not in hints]
        places = self._aligned(old.children, code)
        following = old.children[-1] if old.children and old.children[-1].kind in _JUMPS else None
        found = []
        for statement in reversed(new.children):
            if statement in hints:
                found.append((following, statement))
            elif partner := places.get(statement):
                following = partner
                if statement.kind in _COMPOUND and statement.kind == partner.kind:
                    self._inside(partner, statement)
        for place, hint in reversed(found):
            if self._variables.isdisjoint(hint.names() & self._ghosts):
                is_variable = (hint.kind, hint.name) == ("var", "var") and not self._member.is_lemma
                self._statements.setdefault((old, place), {})[
                    "ghost " * is_variable + self._spelled(hint)
                ] = None

    def _aligned(self, old: Sequence[Node], new: Sequence[Node]) -> dict[Node, Node]:
        def key(statement: Node) -> object:
            return self._partners.get(statement, statement) if statement.kind in LOOPS else _shape(statement)

        matcher = SequenceMatcher(None, [*map(key, old)], [*map(key, new)], autojunk=False)
        pairs = {}
        for _, a, b, c, d in matcher.get_opcodes():
            left = list(old[a:b])
            for statement in new[c:d]:
                if partner := next((each for each in left if _kind(each) == _kind(statement)), None):
                    pairs[statement] = partner
                    left = left[left.index(partner) + 1 :]
        return pairs

    def _is_hint(self, statement: Node) -> bool:
        if any(assumptions(statement)) or any(node in self._partners for node in statement.walk()):
            return False
        if (
            statement.kind == "var"
            and not {binder.name for binder in statement.all("binder")} <= self._ghosts
        ):
            return False
        try:
            self._proofs.require_proof(statement, self._ghosts)
        except Breach:
            return False
        return True

    def _spelled(self, node: Node) -> str:
        """In the task's names, with its later lines indented from its first."""
        names = (at for at in node.walk() if at.kind == "name" and at.name in self._renamed)
        edits = (
            (at.start - node.start, at.start - node.start + len(at.name), self._renamed[at.name])
            for at in names
        )
        text = Edited(node.source.text[node.start : node.end], edits).text
        if node.kind == "invariant" and not self._renamed:
            return node.text
        return textwrap.dedent(
            node.source.indentation(node.start) + "\n".join(LINE_BREAK.split(text))
        ).strip()


def _loops(member: Member) -> list[Node]:
    return [node for node in member.node.walk() if node.kind in LOOPS]


def _kind(statement: Node) -> str:
    return "loop" if statement.kind in LOOPS else statement.kind


def _shape(statement: Node) -> tuple[str, ...]:
    """What tells a statement from others, whatever hints are put inside it."""
    body = statement.one("block", "case") if statement.kind in _COMPOUND else None
    tokens = statement.source.tokens[statement.first : body.first] if body else statement.tokens
    return tuple(token for token in tokens if token not in "()")


def _paired(new: Sequence[Node], old: Sequence[Node]) -> dict[Node, Node]:
    """The task's loop for each of the reply's, though one may be `for` and the other `while`."""
    if len(new) == len(old):
        return dict(zip(new, old, strict=True))

    def likeness(pair: tuple[Node, Node]) -> float:
        ours, theirs = (set(block.tokens) if (block := loop.one("block")) else set() for loop in pair)
        return len(ours & theirs) / max(len(ours | theirs), 1)

    pairs: dict[Node, Node] = {}
    for theirs, ours in sorted(((a, b) for a in new for b in old), key=likeness, reverse=True):
        if theirs not in pairs and ours not in pairs.values():
            pairs[theirs] = ours
    return pairs


def _renamings(old: Member, new: Member) -> dict[str, str]:
    """From the reply's names for variables to the task's, if it lost as many as it made up."""

    def variables(member: Member) -> list[str]:
        owners = (node for node in member.node.walk() if node.kind in ("for", "formal") or node.name == "var")
        return list(dict.fromkeys(binder.name for node in owners for binder in node.all("binder")))

    ours, theirs = variables(old), variables(new)
    lost, made = [name for name in ours if name not in theirs], [name for name in theirs if name not in ours]
    return dict(zip(made, lost, strict=True)) if len(lost) == len(made) else {}


def _is_complex(invariant: str) -> tuple[bool, bool]:
    return "::" in invariant, re.search(r"\w[\[(]", invariant) is not None
