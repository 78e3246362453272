"""Syntax trees over tokens, and the cursor that builds them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from refold.runtime.verifiers.dafny.tokens import Source, is_word

MAX_NESTING = 150

_BINDING = ("quantifier", "forall", "lambda", "case", "let", "for")

# Reserved in every version. Words that only some versions reserve are told from names by what follows them.
RESERVED = frozenset(
    """abstract as assert assume break by calc case class codatatype colemma const constructor copredicate
    datatype decreases else ensures exists export extends forall function ghost if import in include
    invariant iterator label lemma match method modifies modify module new newtype predicate print reads
    refines requires return returns static then trait twostate type var while witness yield
    yields""".split()
)


@dataclass(slots=True, eq=False)
class Node:
    kind: str
    name: str  # the identifier, operator or keyword that tells nodes of one kind apart
    source: Source = field(repr=False)
    first: int  # token indices, the last excluded
    last: int
    children: list["Node"]
    height: int = 0

    @property
    def tokens(self) -> list[str]:
        return self.source.tokens[self.first : self.last]

    @property
    def start(self) -> int:
        return self.source.start(self.first)

    @property
    def end(self) -> int:
        return self.source.end(self.last - 1) if self.last > self.first else self.start

    @property
    def text(self) -> str:
        """Its source on one line, without comments."""
        source = self.source
        pieces = self.tokens[:1]
        for index in range(self.first + 1, self.last):
            gap = " " if source.starts[index] > source.end(index - 1) else ""
            pieces.append(gap + source.tokens[index])
        return "".join(pieces)

    @property
    def is_bracket(self) -> bool:
        """Whether it is one expression in parentheses, and not a tuple."""
        return self.kind == "parentheses" and len(self.children) == 1 and len(list(self.parts())) == 3

    @property
    def unbracketed(self) -> "Node":
        return self.children[0].unbracketed if self.is_bracket else self

    def all(self, *kinds: str) -> list["Node"]:
        return [child for child in self.children if child.kind in kinds]

    def one(self, *kinds: str) -> "Node | None":
        return next((child for child in self.children if child.kind in kinds), None)

    def walk(self) -> Iterator["Node"]:
        """It and all below it, in the order of the text."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def parts(self) -> Iterator["str | Node"]:
        """Its children, with its own tokens between them."""
        position = self.first
        for child in self.children:
            yield from self.source.tokens[position : child.first]
            yield child
            position = child.last
        yield from self.source.tokens[position : self.last]

    def chain(self) -> list["str | Node"]:
        """The parts of an operation, without the brackets that only repeat Dafny's own grouping."""
        parts = list(self.parts())
        parts = parts[isinstance(parts[0], str) :]  # a leading `&&` or `||`
        operators = {part for part in parts if isinstance(part, str)}
        grouped = self.children[-1 if "==>" in operators else 0]
        flat: list[str | Node] = []
        for part in parts:
            inner = part.unbracketed if isinstance(part, Node) else self
            if inner is self or (inner.kind, inner.name) != (self.kind, self.name) or self.name == "relation":
                flat.append(part)
                continue
            mixes = self.name in ("sum", "product") or operators == {
                p for p in inner.parts() if isinstance(p, str)
            }
            flat += inner.chain() if mixes and (part is grouped or self.name == "logic") else [part]
        return flat

    def names(self) -> set[str]:
        """The names that it uses or declares, less those that are bound inside it."""
        found = {self.name} if self.kind in ("name", "binder") else set()
        bound: set[str] = set()
        for child in self.children:
            if child.kind == "binder" and self.kind in _BINDING:  # from here on: a range may come before it
                bound.add(child.name)
            # The values of a let, the ends of a `for` and the `s` of `x <- s` are outside the binding.
            is_outside = (
                self.kind in ("let", "for") and child is not self.children[-1] and child.kind != "binder"
            )
            is_outside |= self.source.tokens[max(child.first - 2, 0) : child.first] == ["<", "-"]
            if self.kind == "block" and child.kind == "var":
                found |= {
                    name for part in child.children if part.kind != "binder" for name in part.names()
                } - bound
                bound |= {binder.name for binder in child.all("binder")}
            else:
                found |= child.names() if is_outside else child.names() - bound
        return found


class Unreadable(Exception):
    def __init__(self, offset: int, why: str) -> None:
        super().__init__(why)
        self.offset = offset
        self.why = why


Mark = tuple[int, int]


class Cursor:
    """A place in the tokens. `close` makes a node of all that was read since a `mark`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.position = 0
        self.depth = 0
        self.nodes: list[Node] = []

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.source.tokens[index] if index < len(self.source.tokens) else ""

    def at(self, *tokens: str) -> bool:
        return self.peek() in tokens

    def at_name(self, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return token not in RESERVED and is_word(token)

    def at_attribute(self) -> bool:
        return self.at("{") and self.peek(1) == ":"

    def advance(self) -> str:
        token = self.peek()
        if not token:
            raise self.unexpected()
        self.position += 1
        return token

    def take(self, *tokens: str) -> bool:
        found = self.peek() in tokens
        self.position += found
        return found

    def expect(self, *tokens: str) -> None:
        if not self.take(*tokens):
            raise self.unexpected(f", expected `{tokens[0]}`")

    def name(self) -> str:
        if not (self.at_name() or self.peek()[:1].isdigit()):
            raise self.unexpected(", expected a name")
        return self.advance()

    def several(self, read: Callable[[], object], separator: str = ",") -> None:
        read()
        while self.take(separator):
            read()

    def enclosed(self, opener: str, read: Callable[[], object], closer: str) -> None:
        self.expect(opener)
        if not self.at(closer):
            self.several(read)
        self.expect(closer)

    def unexpected(self, hint: str = "") -> Unreadable:
        found = f"`{self.peek()[:40]}`" if self.peek() else "end of file"
        return Unreadable(self.source.start(self.position), f"unexpected {found}{hint}")

    def descend(self) -> None:
        """Note a level of recursion, which the caller ends with `self.depth -= 1`."""
        self.depth += 1
        self._limit(self.depth)

    def _limit(self, nesting: int) -> None:
        if nesting > MAX_NESTING:
            raise Unreadable(self.source.start(self.position), f"nested more than {MAX_NESTING} levels deep")

    def mark(self) -> Mark:
        return self.position, len(self.nodes)

    def close(self, kind: str, mark: Mark, name: str = "") -> Node:
        first, count = mark
        children = self.nodes[count:]
        height = 1 + max([child.height for child in children], default=0)
        self._limit(height)
        node = Node(kind, name, self.source, first, self.position, children, height)
        self.nodes[count:] = [node]
        return node
