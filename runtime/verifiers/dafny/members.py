"""A file's declarations. One that cannot be read is kept as a run of tokens, and reading goes on after it."""

from dataclasses import dataclass

from refold.runtime.verifiers.dafny.expressions import CLAUSE
from refold.runtime.verifiers.dafny.statements import Statements
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.tree import MAX_NESTING, Node, Unreadable

LEMMAS = ("lemma", "colemma", "comethod")
METHODS = ("method", "constructor", "iterator")
FUNCTIONS = ("function", "predicate", "copredicate")
CALLABLES = LEMMAS + METHODS + FUNCTIONS
TYPES = ("datatype", "codatatype", "newtype", "type")
_CONTAINERS = ("module", "class", "trait")
_ONLY_DECLARE = (*CALLABLES, *TYPES, *_CONTAINERS, "const", "import", "export", "include")
_MODIFIERS = (
    *("abstract", "replaceable", "ghost", "static", "opaque", "protected"),
    *("twostate", "least", "greatest", "inductive"),
)


@dataclass(slots=True, eq=False)
class Member:
    kind: str  # its keyword
    scope: tuple[str, ...]
    simple: str  # its own name; empty for an import or the like
    node: Node  # of a module, class or type: only what comes before its members
    end: int  # the offset after it and its members
    problem: Unreadable | None = None

    @property
    def name(self) -> str:
        return ".".join((*self.scope, self.simple))

    @property
    def body(self) -> Node | None:
        return self.node.one("block", "definition")

    @property
    def is_lemma(self) -> bool:
        """Whether a call to it can change nothing."""
        ghost_method = self.kind == "method" and self.has_modifier("ghost") and not self.node.one("modifies")
        return self.kind in LEMMAS or ghost_method

    @property
    def interface(self) -> list[str]:
        """The tokens that its callers' proofs can see."""
        hidden = () if self.kind in FUNCTIONS else ("block", "decreases", "attribute")
        parts = (part for part in self.node.parts() if isinstance(part, str) or part.kind not in hidden)
        return [token for part in parts for token in ([part] if isinstance(part, str) else part.tokens)]

    @property
    def keyword_end(self) -> int:
        """The offset at which an attribute of a method, lemma or function may go."""
        source, index = self.node.source, self.node.first
        while source.tokens[index] != self.kind:
            index += 1
        return source.end(index + (source.tokens[index + 1] == "method"))

    def has_modifier(self, word: str) -> bool:
        for part in self.node.parts():
            if part in (word, self.kind):
                return part == word
        return False


def read_members(source: Source) -> list[Member]:
    """Every declaration in the order of the text, each container before its members."""
    return _Members(source).read()


class _Members(Statements):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._kind = self._simple = ""  # of the declaration being read
        self._open: list[Member] = []

    def read(self) -> list[Member]:
        members = []
        while self.peek():
            if self._open and self.take("}"):
                self._open.pop().end = self.source.end(self.position - 1)
            else:
                members.append(self._member())
        for container in self._open:
            container.problem = self.unexpected(", expected `}`")
        return members

    def _member(self) -> Member:
        self.nodes, self.depth = [], 0
        self._kind = self._simple = ""
        mark, problem, opens = self.mark(), None, False
        try:
            opens = self._declaration()
            node = self.close("declaration", mark)
        except Unreadable as error:
            problem = error.with_traceback(None)
            self._recover(mark[0])
            node = Node("unreadable", "", self.source, mark[0], self.position, [])
        scope = (*self._open[-1].scope, self._open[-1].simple) if self._open else ()
        member = Member(self._kind, scope, self._simple, node, node.end, problem)
        if opens and not problem:
            self._open.append(member)
        return member

    def _recover(self, first: int) -> None:
        """Go on to the next declaration, or to the brace that closes the container."""
        tokens = self.source.tokens
        failed = max(self.position, first + 1)
        depth = tokens[first:failed].count("{") - tokens[first:failed].count("}")
        self.position = failed
        while (
            self.peek() and not self.at(*_ONLY_DECLARE) and not (self._open and self.at("}") and depth <= 0)
        ):
            depth += self.at("{") - self.at("}")
            self.position += 2 if self.at("by") and self.peek(1) == "method" else 1
        while self.position - 1 > first and self.peek() and tokens[self.position - 1] in _MODIFIERS:
            self.position -= 1

    def _declaration(self) -> bool:
        """Read one, and say whether its members follow."""
        while self.at("@"):
            mark = self.mark()
            self.advance()
            name = self.name()
            if self.at("("):
                self.enclosed("(", self._argument, ")")
            self.close("attribute", mark, name)
        while self.take(*_MODIFIERS):
            pass
        if not self.at("var", *_ONLY_DECLARE):
            raise self.unexpected(", expected a declaration")
        self._kind = self.advance()
        if self._kind in FUNCTIONS:
            self.take("method")
        self.attributes()
        if self._kind in CALLABLES:
            self._callable()
        elif self._kind in ("var", "const"):
            self._field()
        elif self._kind in ("import", "export", "include"):
            self._directive()
        else:
            self._type_or_container()
            if len(self._open) >= MAX_NESTING:
                raise self.unexpected(f": nested more than {MAX_NESTING} levels deep")
            return self.take("{")
        return False

    def _callable(self) -> None:
        self._simple = "constructor" if self.at("(", "<", "...") else self.name()
        if not self.take("..."):
            self._type_parameters()
            if self.at("["):
                self.enclosed("[", self.name, "]")
            if self.at("(") or self._kind not in FUNCTIONS:
                self._formals("parameters")
            if self.take("returns", "yields") or (self.take(":") and self._at_named_result()):
                self._formals("results")
            elif self.peek(-1) == ":":
                self.type()
        self.clauses("requires", "ensures", "reads", "modifies", "decreases")
        if self.at("{") and self._kind in FUNCTIONS:
            self._definition()
        elif self.at("{"):
            self.block()

    def _at_named_result(self) -> bool:
        return self.at("(") and (":" in (self.peek(2), self.peek(3)) or self.peek(1) == "{")

    def _definition(self) -> None:
        mark = self.mark()
        self.enclosed("{", self.bracketed, "}")
        self.close("definition", mark)
        if self.take("by"):
            self.expect("method")
            self.block()

    def _formals(self, kind: str) -> None:
        mark = self.mark()
        self.enclosed("(", self._formal, ")")
        self.close(kind, mark)

    def _formal(self) -> None:
        self.attributes()
        mark, ghost = self.mark(), self.at("ghost")
        while self.at("ghost", "new", "nameonly", "older") and self.peek(1) != ":":
            self.advance()
        if self.peek(1) == ":":
            self.binder()
        else:
            self.type()
        if self.take(":="):
            self.bracketed()
        self.close("formal", mark, "ghost" if ghost else "")

    def _type_parameters(self) -> None:
        self._characteristics()
        if self.at("<"):
            self.enclosed("<", self._type_parameter, ">")

    def _type_parameter(self) -> None:
        self.take("+", "-", "*", "!")
        self.name()
        self._characteristics()
        while self.take("extends"):
            self.type()

    def _characteristics(self) -> None:
        while self.at("(") and self.peek(1) in ("==", "0", "00", "!"):
            self.advance()
            while self.take("==", "0", "00", "!", "new", ","):
                pass
            self.expect(")")

    def _field(self) -> None:
        self._simple = self.peek()
        self.several(self.binder)
        self.take("...")
        if self.take(":="):
            self.expression()
        self._semicolon()

    def _directive(self) -> None:
        if self._kind == "include":
            self.primary()
            return
        while self.take(".", ",", "=", ":", "*", "`", ";", "...", "extends") or self._export_name():
            if self.peek(-1) == "`" and self.at("{"):
                self.enclosed("{", self.name, "}")

    def _export_name(self) -> bool:
        found = (self.at_name() or self.peek().isdigit()) and not self.at(*_MODIFIERS)
        self.position += found
        return found

    def _type_or_container(self) -> None:
        self._simple = self.name()
        while self.take("."):
            self._simple += "." + self.name()
        self._type_parameters()
        if self.take("extends", "refines", "replaces"):
            self.several(self.type)
        defined = self.take("=")
        self.take("...")
        if defined and self._kind in ("datatype", "codatatype"):
            self.take("|")
            self.several(self._constructor, "|")
        elif defined:
            self._base_type()
        self._semicolon()

    def _constructor(self) -> None:
        self.take("ghost")
        self.attributes()
        self.name()
        if self.at("("):
            self._formals("parameters")

    def _base_type(self) -> None:
        if self.peek(1) in (":", "|"):
            self.binder()
            self.expect("|")
            self.expression()
        else:
            self.type()
        if self.peek(1) == "witness":
            self.take("ghost")
        if self.take("witness") and not self.take("*"):
            self.expression(CLAUSE)
