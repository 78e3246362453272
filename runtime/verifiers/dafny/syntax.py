"""Dafny text: its declarations, a model's code put in its place, and a proof taken out."""

import textwrap
from collections.abc import Iterator, Sequence

from refold.events.checks import Task
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.dafny.assumptions import assumptions, is_bodiless, is_trusted, is_unbounded
from refold.runtime.verifiers.dafny.edits import Edit, Edited, insertion, newline_of, removal
from refold.runtime.verifiers.dafny.limits import restored_limits
from refold.runtime.verifiers.dafny.members import CALLABLES, LEMMAS, Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.proofs import Proofs
from refold.runtime.verifiers.dafny.tokens import LINE_BREAK, Source
from refold.runtime.verifiers.dafny.tree import Node

_CONTAINERS = ("module", "class", "trait")


class DafnySyntax:
    suffix = ".dfy"

    def declarations(self, text: str) -> Sequence[Declaration]:
        program = read(text)
        named = (member for member in program.members if member.simple and member.kind not in _CONTAINERS)
        return [
            Declaration(
                name=member.name,
                kind=member.kind,
                start=_documented_start(program.source, member),
                body=member.body.start if member.body else member.node.end,
                end=member.node.end,
            )
            for member in named
        ]

    def splice(self, task: Task, parent: str, code: str) -> str | None:
        program, reply = read(parent), Program(code)
        required = [program.callables[name] for name in task.required if name in program.callables]
        if reply.callables:
            spliced = Edited(parent, _member_edits(program, reply, required)).text
            return Edited(spliced, restored_limits(read(task.text), read(spliced))).text
        if len(required) == 1 and (body := _bare_body(reply.source)):
            target = required[0]
            text = _laid_out(body, program.source, target.node.start)
            if target.body:
                return parent[: target.body.start] + text + parent[target.body.end :]
            return f"{parent[: target.node.end]} {text}{parent[target.node.end :]}"
        return None

    def mutate(self, text: str, declaration: Declaration) -> str | None:
        program = read(text)
        member = program.callables.get(declaration.name)
        if member is None or member.body is None or is_trusted(member):
            return None
        if member.kind not in LEMMAS:
            edits = [removal(hint) for hint in hints(program, member)]
            return Edited(text, edits).text if edits else None
        if not (member.body.children and member.node.one("ensures")):
            return None
        empty = "{" + newline_of(text) + program.source.indentation(member.node.start) + "}"
        return text[: member.body.start] + empty + text[member.body.end :]


def hints(program: Program, member: Member) -> Iterator[Node]:
    """The annotations of a method or function that a candidate could write again. Ghost variables stay."""
    proofs = Proofs(program, member)
    claims = ("assert", "calc", "forall") if member.node.one("ensures") else ()
    pending = [node for node in member.node.children if node.kind in ("decreases", "block", "definition")]
    while pending:
        node = pending.pop()
        if node.kind == "invoke":
            is_hint = proofs.calls_lemma(node.children[0])
        else:
            is_hint = node.kind in ("invariant", "decreases", *claims) and not node.one("tag")
        if is_hint and not is_unbounded(node) and not any(assumptions(node)) and proofs.is_proof(node):
            yield node
        elif not is_bodiless(node) and node.kind not in ("assert", "calc", "forall"):
            pending += node.children


def _documented_start(source: Source, member: Member) -> int:
    """Where the comments that stand on their own lines right above it begin."""
    start = member.node.start
    while True:
        end = start
        while end and source.text[end - 1].isspace() and end not in source.comments:
            end -= 1
        comment = source.comments.get(end)
        if comment is None or len(LINE_BREAK.findall(source.text, end, start)) > 1:
            return start
        if source.place(comment)[1] > len(source.indentation(comment)):
            return start
        start = comment


def _member_edits(program: Program, reply: Program, required: list[Member]) -> Iterator[Edit]:
    """Changed members replace their namesakes. New ones go before the next member that the file has."""
    known = {tuple(member.node.tokens) for member in program.members if not member.simple}
    pairs, wanted = [], set(required)
    for new in (member for member in reply.members if member.kind):
        pairs.append((new, old := _namesake(program, new, wanted)))
        wanted -= {old}
    anchors = {old.scope: old for _, old in pairs if old and old.kind in CALLABLES}
    fallback = next(iter([*required, *anchors.values(), *program.members]), None)
    edits: dict[Member, Edit] = {}
    upcoming: dict[tuple[str, ...], Member] = {}  # by the reply's scope
    for new, old in reversed(pairs):
        if old:
            upcoming[new.scope] = old
            if old.node.tokens != new.node.tokens:
                text = _laid_out(_text_of(new), program.source, old.node.start)
                edits.setdefault(old, (old.node.start, old.node.end, text))
        elif tuple(new.node.tokens) not in known and new.kind not in _CONTAINERS and fallback:
            anchor = upcoming.get(new.scope) or anchors.get(new.scope) or fallback
            edits[new] = added(new, program.members[0] if new.kind == "include" else anchor)
    yield from reversed(edits.values())


def _namesake(program: Program, new: Member, required: set[Member]) -> Member | None:
    """A reply may leave out the modules and classes around a member."""
    if not new.simple:
        return None
    found = [old for old in program.declared.get(new.simple, []) if f".{old.name}".endswith(f".{new.name}")]

    def distance(old: Member) -> tuple[bool, bool, bool]:
        return (
            old.node.tokens != new.node.tokens or old.name != new.name,
            old not in required,
            old.name != new.name,
        )

    return min(found, key=distance, default=None)


def added(new: Member, anchor: Member) -> Edit:
    """Put a member of another text before one of this, and before its comments."""
    source = anchor.node.source
    start = _documented_start(source, anchor)
    indentation = source.indentation(start)
    text = _laid_out(_text_of(new), source, start) + newline_of(source.text)
    return insertion(source, start, [text], indentation)


def _text_of(member: Member) -> str:
    """Its source, with the indentation of its first line taken from the others."""
    source, node = member.node.source, member.node
    first, *rest = LINE_BREAK.split(source.text[node.start : node.end])
    margin = "" if _has_verbatim_string(node.tokens) else source.indentation(node.start)
    return "\n".join([first, *(line.removeprefix(margin) for line in rest)])


def _laid_out(text: str, source: Source, offset: int) -> str:
    """The text with the file's line endings, and the indentation of the line where it goes."""
    first, *rest = text.split("\n")
    margin = "" if _has_verbatim_string(text.split()) else source.indentation(offset)
    return newline_of(source.text).join([first, *(margin + line if line else line for line in rest)])


def _has_verbatim_string(pieces: Sequence[str]) -> bool:
    return any('@"' in piece for piece in pieces)


def _bare_body(code: Source) -> str | None:
    text = textwrap.dedent(LINE_BREAK.sub("\n", code.text)).strip()
    if code.tokens[:1] == ["{"] and code.closers.get(0) == len(code.tokens) - 1:
        return text
    if code.tokens[-1:] in ([";"], ["}"]):
        return "{\n" + textwrap.indent(text, "  ") + "\n}"
    return None
