"""Statements and clauses, and the expressions that share their forms."""

from collections.abc import Callable

from refold.runtime.verifiers.dafny.expressions import BRACKETED, CLAUSE, PLAIN, Allows, Expressions
from refold.runtime.verifiers.dafny.tree import Node

LOOP_CLAUSES = ("invariant", "decreases", "modifies")
_HINTS = ("assert", "assume", "calc", "expect", "reveal", "hide")
_CALC_OPERATORS = ("==", "!=", "<", "<=", ">", ">=", "<==>", "==>", "<==")
_AFTER_A_VARIABLE = (":=", ":|", ",", ".", ";", ")", "]", "==", "!=", "&&", "||")


class Statements(Expressions):
    def _at_keyword(self, *words: str) -> bool:
        """Whether one of the words is here, and is not a variable of a version that does not reserve it."""
        return self.at(*words) and not (self.at_name() and self.peek(1) in _AFTER_A_VARIABLE)

    def endless(self, allows: Allows) -> bool:
        mark, token = self.mark(), self.peek()
        if token == "if":
            self.advance()
            self._guard()
            self.expect("then")
            self.bracketed()
            self.expect("else")
            kind = "conditional"
        elif token == "match":
            self.advance()
            self.expression(allows)
            self._cases(self._alternatives, lambda: self.expression(allows), self.bracketed)
            self.close("cases", mark)
            return True
        elif token in ("forall", "exists") or (token in ("set", "iset", "map", "imap") and self.at_name(1)):
            self._quantifier(allows)
            return True
        elif token in ("var", "ghost", ":-"):
            self._let()
            kind = "let"
        elif self._at_keyword(*_HINTS):
            self.statement()
            kind = "hinted"
        elif allows.lambdas and self._at_lambda():
            self._lambda_head()
            kind = "lambda"
        else:
            return False
        self.expression(allows)
        self.close(kind, mark)
        return True

    def _quantifier(self, allows: Allows) -> None:
        mark, keyword = self.mark(), self.advance()
        self.descend()
        self._domain(allows)
        self.depth -= 1
        if keyword == "forall" and self.at("ensures", "{"):
            self._forall_proof()
            self.close("forall", mark)
            self.expression(allows)
            self.close("hinted", mark)
            return
        if self.take("::"):
            self.expression(allows)
            if keyword in ("map", "imap") and self.take(":="):
                self.expression(allows)
        self.close("quantifier", mark, keyword)

    def _domain(self, allows: Allows) -> None:
        while True:
            self.binder()
            if self.at("<") and self.peek(1) == "-":
                self.position += 2
                self.expression(allows._replace(bars=False))
            self.attributes()
            if self.take("|"):
                self.expression(allows)
            another = self.at(",") and self.at_name(1) and self.peek(2) in (":", "<", "|", ",", "::", "{")
            if not (another or (self.at(",") and self.peek(2) == "ensures")):
                return
            self.advance()

    def _let(self) -> None:
        self.take("ghost")
        if self.take("var"):
            self.several(self._pattern)
            self.attributes()
        self.expect(":=", ":|", ":-")
        self.descend()
        self.several(self.expression)
        self.depth -= 1
        self.expect(";")

    def _at_lambda(self) -> bool:
        last = self.source.closers.get(self.position, 0) - self.position if self.at("(") else 0
        return (last > 0 or self.at_name()) and self.peek(last + 1) in ("=>", "reads", "requires")

    def _lambda_head(self) -> None:
        if self.at("("):
            self.enclosed("(", self.binder, ")")
        else:
            self.binder()
        self.descend()
        self.clauses("reads", "requires")
        self.depth -= 1
        self.expect("=>")

    def _alternatives(self) -> None:
        self.take("|")
        self.several(self._pattern, "|")

    def _pattern(self) -> None:
        self.descend()
        if self.at("(") or self.peek(1) == "(":
            if not self.at("("):
                self.name()
            self.enclosed("(", self._alternatives, ")")
        elif self.at_name():
            self.binder()
        else:
            self.take("-")
            self.primary()
        self.depth -= 1

    def _cases(
        self,
        head: Callable[[], object],
        body: Callable[[], object],
        braced: Callable[[], object] | None = None,
    ) -> None:
        self.descend()
        in_braces = self.take("{")
        while self.at("case"):
            mark = self.mark()
            self.advance()
            self.attributes()
            head()
            self.expect("=>")
            (braced if in_braces and braced else body)()
            self.close("case", mark)
        if in_braces:
            self.expect("}")
        self.depth -= 1

    def _guard(self, allows: Allows = BRACKETED) -> None:
        if self.take("*", "..."):
            return
        if self.at("(") and self.peek(1) == "*":
            self.position += 2
            self.expect(")")
            return
        if self.at_name() and self.peek(1) in (":", ",", ":|") + (("{",) if self.peek(2) == ":" else ()):
            self.several(self.binder)
            self.attributes()
            self.expect(":|")
        self.expression(allows)

    def _case_guard(self) -> None:
        self._guard(Allows(lemmas=True, lambdas=False))

    def clauses(self, *keywords: str) -> None:
        while self.at(*keywords) or (self.at("free", "yield") and self.peek(1) in keywords):
            mark = self.mark()
            prefix = self.advance() if self.at("free", "yield") else ""
            keyword = self.advance()
            self.attributes()
            if keyword == "requires":
                self._label()
            if keyword in ("decreases", "modifies", "reads"):
                self.several(self._frame)
            else:
                self.expression(CLAUSE)
            self._semicolon()
            self.close(keyword, mark, prefix)

    def _semicolon(self) -> None:
        mark = self.mark()
        if self.take(";"):
            self.close("semicolon", mark)

    def _label(self) -> None:
        if self.peek(1) == ":" and not self.at("{"):
            mark, name = self.mark(), self.name()
            self.advance()
            self.close("tag", mark, name)

    def _frame(self) -> None:
        mark = self.mark()
        if self.take("*"):
            self.take("*")
            self.close("wildcard", mark)
        else:
            self.expression(CLAUSE)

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
            if operator != ":=" and self.at("assume", "expect", "assert"):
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
