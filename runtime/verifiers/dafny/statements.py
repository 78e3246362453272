"""Statements, by the grammars of Dafny 2.3 and 4 together."""

from collections.abc import Callable

from refold.runtime.verifiers.dafny.expressions import BRACKETED, CLAUSE, PLAIN
from refold.runtime.verifiers.dafny.forms import Forms
from refold.runtime.verifiers.dafny.tree import Node

LOOP_CLAUSES = ("invariant", "decreases", "modifies")
_PREFIXES = {":=": (), ":|": ("assume",), ":-": ("assume", "expect", "assert")}
_CALC_OPERATORS = ("==", "!=", "<", "<=", ">", ">=", "<==>", "==>", "<==")


class Statements(Forms):
    def block(self) -> Node:
        mark = self.mark()
        self.expect("{")
        while not self.take("}"):
            self.statement()
        return self.close("block", mark)

    def _case_body(self) -> None:
        mark = self.mark()
        while not self.at("case", "}"):
            self.statement()
        self.close("block", mark)

    def statement(self) -> None:
        self.descend()
        mark, token = self.mark(), self.peek()
        if token == "{":
            self.block()
        elif token in ("var", "ghost"):
            self._variables()
            self.close("var", mark, token)
        elif token in _READERS and (self._at_keyword(token) or token == "continue"):
            self.advance()
            self.attributes()
            _READERS[token](self)
            self.close(token, mark)
        elif token in ("new", "...") and self.peek(1) == ";":
            self.position += 2
            self.close(token, mark)
        else:
            self._assignment()
        self.depth -= 1

    def _variables(self) -> None:
        self.take("ghost")
        self.expect("var")
        self.several(self._variable)
        self.attributes()
        self._values()

    def _variable(self) -> None:
        self.attributes()
        self._pattern()

    def _assignment(self) -> None:
        mark, targets = self.mark(), self.mark()
        if not self.at(":-"):
            self.several(self.primary)
        assigns = self.at(":=", ":|", ":-")
        if assigns:
            self.close("targets", targets)
        self.attributes()
        self._values()
        self.close("assign" if assigns else "invoke", mark)

    def _values(self) -> None:
        mark, operator = self.mark(), self.peek()
        if self.take(":=", ":|", ":-"):
            prefix = self.mark()
            if self.at(*_PREFIXES[operator]):
                self.close("keyword", prefix, self.advance())
                self.attributes()
            self.several(self._value)
            self.close("values", mark, operator)
        self._proof_or_semicolon()

    def _value(self) -> None:
        mark = self.mark()
        if self.take("new"):
            if not self.at("["):
                self.type()
            while self.at("[", "("):
                self._allocation_arguments()
            self.close("allocation", mark)
        elif not self.take("*"):
            self.expression()
        self.attributes()

    def _allocation_arguments(self) -> None:
        self.enclosed(self.peek(), self._argument, "]" if self.at("[") else ")")

    def _proof_or_semicolon(self) -> None:
        mark = self.mark()
        if self.take("by"):
            self.block()
            self.close("by", mark)
        else:
            self.expect(";")
            self.close("semicolon", mark)

    def _assert(self) -> None:
        self._label()
        if not self.take("..."):
            self.expression()
        if self.take("decreases", "nonincreases"):
            self.expect("to")
            self.expression()
        self._proof_or_semicolon()

    def _listing(self) -> None:
        if not (self.take("...") or self.at(";")):
            self.several(self._value)
        self.expect(";")

    def _jump(self) -> None:
        while not self.take(";"):
            if not self.take("break"):
                self.name()

    def _labelled(self) -> None:
        self.name()
        self.expect(":")

    def _if(self) -> None:
        if self.at("case") or (self.at("{") and self.peek(1) == "case"):
            self._cases(self._case_guard, self._case_body)
            return
        self._guard()
        self.block()
        mark = self.mark()
        if self.take("else"):
            self.attributes()
            if not self.at("if", "{"):
                raise self.unexpected()
            self.statement()
            self.close("else", mark)

    def _while(self) -> None:
        if self.at("case", *LOOP_CLAUSES) or (self.at("{") and self.peek(1) == "case"):
            self.clauses(*LOOP_CLAUSES)
            self._cases(self._case_guard, self._case_body)
        else:
            self._guard()
            self._loop_body()

    def _for(self) -> None:
        self.binder()
        self.expect(":=")
        self.expression(CLAUSE)
        self.expect("to", "downto")
        if not self.take("*"):
            self.expression(CLAUSE)
        self._loop_body()

    def _loop_body(self) -> None:
        self.clauses(*LOOP_CLAUSES)
        if not self.take("...") and self.at("{"):
            self.block()

    def _match(self) -> None:
        self.bracketed()
        self._cases(self._alternatives, self._case_body)

    def _forall(self) -> None:
        parenthesised = self.take("(")
        if self.at_name():
            self._domain(BRACKETED)
        if parenthesised:
            self.expect(")")
        self._forall_proof()

    def _forall_proof(self) -> None:
        self.clauses("ensures")
        if self.at("{"):
            self.block()

    def _modify(self) -> None:
        if not self.take("..."):
            self.several(self._frame)
        if not self.take(";"):
            self.block()

    def _opaque(self) -> None:
        self.clauses("modifies", "ensures")
        self.block()

    def _calc(self) -> None:
        self._calc_operator()
        self.expect("{")
        while not self.take("}"):
            self.expression(PLAIN)
            self.expect(";")
            self._calc_operator()
            while self.at("{", "calc"):
                mark = self.mark()
                self.statement()
                self.close("by", mark)

    def _calc_operator(self) -> None:
        if self.take(*_CALC_OPERATORS) and self.take("#"):
            self.enclosed("[", self.bracketed, "]")


_READERS: dict[str, Callable[[Statements], None]] = {
    **dict.fromkeys(("assume", "expect", "print", "reveal", "hide", "return", "yield"), Statements._listing),
    **dict.fromkeys(("break", "continue"), Statements._jump),
    "assert": Statements._assert,
    "calc": Statements._calc,
    "for": Statements._for,
    "forall": Statements._forall,
    "if": Statements._if,
    "label": Statements._labelled,
    "match": Statements._match,
    "modify": Statements._modify,
    "opaque": Statements._opaque,
    "while": Statements._while,
}
