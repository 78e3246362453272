"""Types and expressions, by the grammars of Dafny 2.3 and 4 together."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from refold.runtime.verifiers.dafny.tokens import is_word
from refold.runtime.verifiers.dafny.tree import Cursor, Mark, Node

LEVELS = {
    "equivalence": ("<==>",),
    "implication": ("==>", "<=="),
    "logic": ("&&", "||"),
    "relation": ("==", "!=", "<", "<=", ">", ">=", "in", "!in", "!!"),
    "shift": ("<<", ">>"),
    "sum": ("+", "-"),
    "product": ("*", "/", "%"),
    "bitwise": ("&", "|", "^"),
}
_PRECEDENCE = {operator: (rank, level) for rank, level in enumerate(LEVELS) for operator in LEVELS[level]}
# How far to look for the `>` that would make a `<` open type arguments.
_MAX_TYPE_TOKENS = 200
_MAX_TYPE_DEPTH = 10


class Allows(NamedTuple):
    """What an expression may hold unbracketed. Elsewhere the same tokens end it."""

    lemmas: bool = False  # `Lemma(x); rest`
    lambdas: bool = True
    bars: bool = True


PLAIN = Allows()
BRACKETED = Allows(lemmas=True)
CLAUSE = Allows(lambdas=False)


class Expressions(Cursor, ABC):
    @abstractmethod
    def endless(self, allows: Allows) -> bool:
        """Read an expression that runs as far right as it can, if one starts here."""

    def type(self) -> None:
        self.descend()
        mark = self.mark()
        if self.at("("):
            self.enclosed("(", self._tuple_component, ")")
        else:
            self.several(self._type_segment, ".")
        if self.take("->", "-->", "~>"):
            self.type()
        self.close("type", mark)
        self.depth -= 1

    def _tuple_component(self) -> None:
        self.take("ghost")
        self.type()

    def _type_segment(self) -> None:
        self.name()
        if self.at("<") and self._closing_angle():
            self.enclosed("<", self.type, ">")

    def _closing_angle(self) -> int:
        """How far ahead the `>` is, if the tokens from this `<` on can be type arguments; else 0."""
        depth = 0
        for ahead in range(_MAX_TYPE_TOKENS):
            token = self.peek(ahead)
            depth += (token in ("<", "(")) - (token in (">", ")"))
            if depth == 0:
                return ahead if token == ">" else 0
            punctuation = token in ("<", ">", "(", ")", ",", ".", "->", "-->", "~>", "ghost")
            if depth > _MAX_TYPE_DEPTH or not (punctuation or self.at_name(ahead)):
                break
        return 0

    def _type_arguments(self) -> None:
        ahead = self._closing_angle() if self.at("<") else 0
        after = self.peek(ahead + 1)
        compared = self.at_name(ahead + 1) or after[:1].isdigit() or after in ("-", "!", "|")
        if ahead and not compared:
            self.enclosed("<", self.type, ">")

    def attributes(self) -> None:
        while self.at_attribute():
            mark = self.mark()
            self.position += 2
            name = self.advance()
            name = self.peek() if name == "@" else name  # Dafny 4.9.0 prints `@Name` as `{:@ Name}`
            if not self.at("}"):
                self.several(self.bracketed)
            self.expect("}")
            self.close("attribute", mark, name)

    def binder(self) -> None:
        mark = self.mark()
        name = self.name()
        if self.take(":"):
            self.type()
        self.close("binder", mark, name)

    def bracketed(self) -> Node:
        self.descend()
        node = self.expression(BRACKETED)
        self.depth -= 1
        return node

    def expression(self, allows: Allows = PLAIN) -> Node:
        mark = self.mark()
        self.take("&&", "||")
        self._operation(0, allows, mark)
        if self._at_decreases_to():
            self.position += 2
            if not self.at(")"):
                self._operation(0, allows, self.mark())
            self.close("decreases to", mark)
        if allows.lemmas and self.at(";") and self.nodes[-1].kind == "call":
            self.advance()
            self.close("invoke", mark)
            self.descend()
            self.expression(allows)
            self.depth -= 1
            self.close("hinted", mark)
        return self.nodes[-1]

    def _at_decreases_to(self) -> bool:
        """`decreases to - from` is a clause to old releases and an operator to new. The print tells."""
        if not (self.at("decreases", "nonincreases") and self.peek(1) == "to"):
            return False
        if self.source.printed:
            return not self.source.opens_line(self.position)
        return (
            self.at("nonincreases")
            or self.at_name(2)
            or _is_literal(self.peek(2))
            or self.peek(2) in ("!", "|")
        )

    def _operator(self, allows: Allows) -> tuple[int, str, int]:
        """The rank, level and length in tokens of the binary operator here. Rank -1: there is none."""
        token = self.peek()
        if token in ("<", ">", "!") and self.peek(1) == token:
            return (*_PRECEDENCE[token * 2], 2)
        if token not in _PRECEDENCE or (token in LEVELS["bitwise"] and not allows.bars):
            return -1, "", 0
        return (*_PRECEDENCE[token], 1)

    def _operation(self, lowest: int, allows: Allows, mark: Mark) -> None:
        """Operators of one level make one flat node, so that a long chain is not deep."""
        self.descend()
        operand = self.mark()
        self._unary(allows)
        while self.take("as", "is"):
            self.type()
            self.close("cast", operand)
        while (operator := self._operator(allows))[0] >= lowest:
            rank, level, _ = operator
            while operator[0] == rank:
                self.position += operator[2]
                if self.take("#"):
                    self.enclosed("[", self.bracketed, "]")
                start = self.mark()
                if level in ("equivalence", "implication"):
                    self.take("&&", "||")
                self._operation(rank + 1, allows, start)
                operator = self._operator(allows)
            self.close("binary", mark, level)
        self.depth -= 1

    def _unary(self, allows: Allows) -> None:
        mark = self.mark()
        if self.at("-", "!", "~"):
            operator = self.advance()
            self.descend()
            self._unary(allows)
            self.depth -= 1
            self.close("unary", mark, operator)
        elif not self.endless(allows):
            self.primary()

    def primary(self) -> Node:
        mark = self.mark()
        self._atom()
        while self._suffix(mark):
            pass
        return self.nodes[-1]

    def _atom(self) -> None:
        mark, token = self.mark(), self.peek()
        if token == "(":
            self._parentheses()
            self.close("parentheses", mark)
        elif self.take("|"):
            self.expression(Allows(lemmas=True, bars=False))
            self.expect("|")
            self.close("size", mark)
        elif token == "[" or (token in ("map", "imap") and self.peek(1) == "["):
            self.take("map", "imap")
            self.enclosed("[", self._argument, "]")
            self.close("display", mark, token)
        elif token == "{" or (token in ("iset", "multiset") and self.peek(1) == "{"):
            self.take("iset", "multiset")
            self.enclosed("{", self.bracketed, "}")
            self.close("display", mark, token)
        elif self.take("`"):
            self.close("frame", mark, self.name())
        elif self.at_name() and token not in ("true", "false", "null"):
            self.advance()
            self._type_arguments()
            self.close("name", mark, token)
        elif (token == "." and self.peek(1)[:1].isdigit()) or (
            token[:1].isdigit() and self.peek(1) == "." and not self.at_name(2)
        ):
            self.close("literal", mark, self.advance() + self.advance())
        elif token in ("true", "false", "null") or _is_literal(token):
            self.close("literal", mark, self.advance())
        else:
            raise self.unexpected()

    def _parentheses(self) -> None:
        self.expect("(")
        if not self.at(")", "decreases"):
            self.several(self._argument)
        if self.take("decreases", "nonincreases"):
            self.expect("to")
            if not self.at(")"):
                self.several(self.bracketed)
        self.expect(")")

    def _argument(self) -> None:
        if self.peek(1) != "var":
            self.take("ghost")
        self.bracketed()
        if self.take(":="):
            self.bracketed()

    def _suffix(self, mark: Mark) -> bool:
        if self.at(".") and self.peek(1) == "(":
            self.advance()
            self.enclosed("(", self._argument, ")")
            self.close("update", mark)
        elif self.take("."):
            member = self.advance() if self.at("reads", "requires") else self.name()
            self._type_arguments()
            self.close("select", mark, member)
        elif self.at("(", "#") or (self.at("@") and self._touches()):
            if self.take("@"):
                self.name()
            elif self.take("#"):
                self._type_arguments()
                self.enclosed("[", self.bracketed, "]")
            self.enclosed("(", self._argument, ")")
            self.close("call", mark, self.nodes[mark[1]].name)
        elif self.take("["):
            self.close(self._subscript(), mark)
        elif self.at("`") and self.peek(1) == "[":
            self.position += 2
            self.close("frame", mark, self._subscript())
        elif self.take("`"):
            self.close("frame", mark, self.name())
        else:
            return False
        return True

    def _touches(self) -> bool:
        return self.source.end(self.position - 1) == self.source.start(self.position)

    def _subscript(self) -> str:
        kind = "index"
        while not self.take("]"):
            if self.at("..", ":=", ":", ","):
                kind = {"..": "slice", ":=": "update", ":": "split", ",": "index"}[self.advance()]
            else:
                self.bracketed()
                if not self.at("..", ":=", ":", ",", "]"):
                    raise self.unexpected(", expected `]`")
        return kind


def _is_literal(token: str) -> bool:
    return len(token) > 0 and not is_word(token) and (token[0] in "0123456789\"'" or token[:2] == '@"')
