"""One command of a file as Lean elaborated it. Offsets are in code points of the whole file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from refold.events.base import Record
from refold.runtime.verifiers.lean.text.tokens import Token, tokenize

NODE_KINDS = (
    "app",
    "proj",
    "paren",
    "inferInstanceAs",
    "tacticSeq1Indented",
    "simpLemma",
    "rwRule",
    "declId",
    "declSig",
    "optDeclSig",
)


class Span(Record, frozen=True):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def meets(self, other: "Span") -> bool:
        return self.start < max(other.end, other.start + 1) and other.start < self.end

    @property
    def size(self) -> int:
        return self.end - self.start


class Fault(Record, frozen=True):
    kind: Literal[
        "error", "deprecation", "stale"
    ]  # stale: a name in a macro's body that is deprecated or means nothing
    span: Span
    message: str

    @property
    def reach(self) -> int:
        """How far Lean got. Goals that are left are reported from the start of their block."""
        return self.span.end if self.message.startswith("unsolved goals") else self.span.start

    @property
    def is_of_syntax(self) -> bool:
        return self.message.startswith(("unexpected ", "expected ", "unknown tactic"))


class Node(Record, frozen=True):
    kind: str
    span: Span
    parts: Sequence[Span]


class Reference(Record, frozen=True):
    span: Span
    name: str


@dataclass(frozen=True)
class Command:
    text: str  # of the whole file
    index: int  # the header is 0
    start: int
    next: int  # where the next command starts
    is_last: bool
    is_theorem: bool
    faults: Sequence[Fault]
    declared: Sequence[str]
    heartbeats: int
    # The rest is known only of a command that has a fault, or that was asked for in detail.
    namespaces: Sequence[str]
    nodes: Sequence[Node]
    references: Sequence[Reference]
    proofs: Sequence[Span]
    uses: Sequence[str]
    axioms: Sequence[str]
    cover: str

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokenize(self.text, self.start, self.next))

    @property
    def end(self) -> int:
        return self.tokens[-1].end if self.tokens else self.start

    @property
    def errors(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.kind == "error"]

    @property
    def signature(self) -> Node | None:
        """Its binders and its type."""
        return next(self.of_kind("declSig", "optDeclSig"), None)

    @property
    def is_stated(self) -> bool:
        """Whether it is a theorem whose statement has no error."""
        statement = self.signature
        return (
            self.is_theorem
            and statement is not None
            and not any(statement.span.meets(each.span) for each in self.errors)
        )

    def source(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line_break(self, offset: int) -> str:
        """What begins a new line at the column of an offset."""
        line = self.text.rfind("\n", 0, offset) + 1
        return ("\r\n" if "\r\n" in self.text else "\n") + " " * (offset - line)

    def of_kind(self, *kinds: str) -> Iterator[Node]:
        return (node for node in self.nodes if node.kind in kinds)

    def is_proof(self, span: Span) -> bool:
        """Whether an edit here can change neither a statement nor any data."""
        if self.is_theorem:
            return self.signature is not None and span.start >= self.signature.span.end
        return any(proof.holds(span) for proof in self.proofs)

    def with_parentheses(self, span: Span) -> Span:
        """A term that is to become a single argument needs those around it no more."""
        around = Span(span.start - 1, span.end + 1)
        return around if any(node.span == around for node in self.of_kind("paren")) else span

    def is_simple(self, step: Span) -> bool:
        """Whether a tactic has no steps of its own."""
        return not any(
            step.holds(each.span) and each.span != step for each in self.of_kind("tacticSeq1Indented")
        )

    def step_at(self, span: Span) -> tuple[Sequence[Span], int] | None:
        """The innermost tactic around a place: the steps of its block, and its index among them."""
        around = [
            (block.parts, index)
            for block in self.of_kind("tacticSeq1Indented")
            for index, step in enumerate(block.parts)
            if step.start <= span.start < step.end
        ]
        return min(around, key=lambda found: found[0][found[1]].size, default=None)
