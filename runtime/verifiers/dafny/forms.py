"""The expressions that run as far right as they can, and the forms that they share with statements."""

from abc import abstractmethod
from collections.abc import Callable

from refold.runtime.verifiers.dafny.expressions import BRACKETED, CLAUSE, PLAIN, Allows, Expressions

_HINTS = ("assert", "assume", "calc", "expect", "reveal", "hide")
_AFTER_A_VARIABLE = (":=", ":|", ",", ".", ";", ")", "]", "==", "!=")


class Forms(Expressions):
    @abstractmethod
    def statement(self) -> None: ...

    @abstractmethod
    def _forall_proof(self) -> None: ...

    def _at_keyword(self, *words: str) -> bool:
        """Whether one of the words is here, and is not a variable of a version that does not reserve it."""
        if not self.at(*words):
            return False
        if self.at("hide"):
            return self.at_name(1) or self.peek(1) == "*"
        if self.at("opaque"):
            return self.peek(1) in ("{", "ensures", "modifies")
        return not (self.at_name() and self.peek(1) in _AFTER_A_VARIABLE)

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
                self.expression(PLAIN if keyword == "invariant" else CLAUSE)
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
