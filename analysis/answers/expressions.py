"""A parser of arithmetic. It computes nothing, never backtracks, and refuses what is ambiguous."""

from collections.abc import Callable, Collection, Sequence

from refold.analysis.answers.tokens import Token
from refold.analysis.answers.trees import Node, Unreadable, apply, is_whole, number, quotient

MAX_DEPTH = 24

END = Token("sign", "")
_FENCES = {"⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil"), "|": ("|", "abs")}
_OPENERS = frozenset({"(", "[", "{", "⌊", "⌈", "frac", "sqrt", "binom", "begin"})


class Expressions:
    def __init__(self, tokens: Sequence[Token], functions: Collection[str]) -> None:
        self._ahead = list(reversed(tokens))
        self._last = END
        self._functions = functions  # the letters for which `f(x)` is a call, not a product
        self._depth = 0
        self._in_bars = False
        self._in_function = False

    def peek(self, skip: int = 0) -> Token:
        return self._ahead[-1 - skip] if skip < len(self._ahead) else END

    def take(self) -> Token:
        if not self._ahead:
            raise Unreadable
        self._last = self._ahead.pop()
        return self._last

    def accept(self, *signs: str) -> str | None:
        ahead = self.peek()
        return self.take().text if ahead.kind == "sign" and ahead.text in signs else None

    def expect(self, *signs: str) -> str:
        if (found := self.accept(*signs)) is None:
            raise Unreadable
        return found

    def nested(self, rule: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unreadable
        node = rule()
        self._depth -= 1
        return node

    def sum(self) -> Node:
        terms = [self._signed(self._product)]
        while self.peek().text in ("+", "-", "±"):
            terms.append(_with_sign(self.take().text, self._signed(self._product)))
        return _joined("+", terms)

    def bracketed(self, opening: str) -> Node:
        """What follows an opening bracket. Richer grammars override this."""
        inner = self.sum()
        self.expect({"(": ")", "[": "]"}.get(opening, ""))
        return inner

    def _signed(self, rule: Callable[[], Node]) -> Node:
        sign = self.accept("+", "-", "±")
        return _with_sign(sign, rule())

    def _product(self) -> Node:
        factors = self._adjacent()
        previous = None
        while sign := self.accept("*", "/", "÷"):
            if sign == "/" and previous in ("/", "÷"):  # "3 ÷ 1/2" is read both ways
                raise Unreadable
            following = self._signed(lambda: _joined("*", self._adjacent(alone=sign != "*")))
            factors.append(following if sign == "*" else apply("inv", following))
            previous = sign
        return _joined("*", factors)

    def _adjacent(self, *, alone: bool = False, before_function: bool = False) -> list[Node]:
        factors = [self._power()]
        while self._factor_follows() and not (before_function and self.peek().kind == "function"):
            if alone:  # "1/2x" is read both ways
                raise Unreadable
            factors.append(self._power())
        return factors

    def _factor_follows(self) -> bool:
        kind, text = self.peek()
        if kind == "number":
            return self._last.text in (")", "}", "!")
        if kind == "letter":
            return True
        return kind == "function" or text in _OPENERS or (text == "|" and not self._in_bars)

    def _power(self) -> Node:
        node = self.nested(self._atom)
        if self.accept("!"):
            node = apply("!!" if self.accept("!") else "!", node)
        if self._in_function and self.accept("°"):
            node = quotient(apply("*", node, Node("name", text="pi")), number(180))
        if self.accept("^"):
            node = apply("^", node, self.nested(self._exponent))
        return node

    def _exponent(self) -> Node:
        exponent = self._signed(self._script)
        return apply("^", exponent, self.nested(self._exponent)) if self.accept("^") else exponent

    def _script(self) -> Node:
        """A superscript, subscript or radicand: "2^3\\frac12" has no mixed number in it."""
        return number(self.take().text) if self.peek().kind == "number" else self.nested(self._atom)

    def _atom(self) -> Node:
        divisor = self._last.text == "/"
        kind, text = self.take()
        if kind == "number":
            return self._number(number(text), divisor=divisor)
        if kind == "letter":
            return self._name(text)
        if kind == "function":
            return self._function(text)
        if text in _FENCES:
            return self._fenced(*_FENCES[text])
        return self._construct(text)

    def _construct(self, sign: str) -> Node:
        match sign:
            case "{":
                return self._braced()
            case "frac":
                return quotient(self._argument(), self._argument())
            case "binom":
                return apply("binom", self._argument(), self._argument())
            case "sqrt":
                index = self.bracketed("[") if self.accept("[") else number(2)
                return apply("root", self._script(), index)
            case "∞" | "…":
                return Node(sign)
            case "∅":
                return Node("set")
            case "(" | "[" | "\\{" | "⟨" | "begin":
                return self.bracketed(sign)
        raise Unreadable

    def _braced(self) -> Node:
        inner = self.sum()
        if self.accept("choose"):
            inner = apply("binom", inner, self.sum())
        elif self.accept("over"):
            inner = quotient(inner, self.sum())
        self.expect("}")
        return inner

    def _fenced(self, closing: str, op: str) -> Node:
        outside, self._in_bars = self._in_bars, closing == "|"
        inner = self.sum()
        self._in_bars = outside
        self.expect(closing)
        return apply(op, inner)

    def _argument(self) -> Node:
        """As in TeX, "\\frac43" takes one digit for each argument."""
        kind, text = self.peek()
        if kind == "number" and len(text) > 1 and text.isdigit():
            self._ahead[-1:] = Token(kind, text[1:]), Token(kind, text[0])
        return self._script()

    def _number(self, whole: Node, *, divisor: bool) -> Node:
        if not is_whole(whole):
            if (self.peek().text, self.peek(2).text) == ("(", ")") and self.peek(1).text.isdigit():
                raise Unreadable  # "0.1(6)" may be a repeating decimal
            return whole
        if self.accept("_"):
            return Node("base", (self._script(),), whole.text)
        if self.peek().kind == "number" and self.peek(1).text == "/":
            top, _, bottom = number(self.take().text), self.take(), self._script()
        elif self.accept("frac"):
            top, bottom = self._argument(), self._argument()
        else:
            return whole
        if divisor or self.peek().text in ("^", "!"):
            raise Unreadable
        if not (is_whole(top) and is_whole(bottom)):
            return apply("*", whole, quotient(top, bottom))
        if int(top.text) >= int(bottom.text):  # neither plainly a mixed number nor plainly a product
            raise Unreadable
        return apply("+", whole, quotient(top, bottom))

    def _name(self, name: str) -> Node:
        if self.accept("_"):
            index = self._script()
            letters = index.args if index.op == "*" else (index,)  # as in S_{ABC}
            if any(letter.args for letter in letters):
                raise Unreadable
            name = f"{name}_{' '.join(letter.text for letter in letters)}"
        if (name in self._functions or self._is_applied(name)) and self.accept("("):
            return Node("call", self._arguments(), name)
        return Node("name", text=name)

    def _is_applied(self, name: str) -> bool:
        """No one brackets a lone factor, so P(2) and u(x, y) are values of functions. π(2)^2 is a product."""
        signed = self.peek(1).text == "-"
        is_lone = self.peek(1 + signed).kind in ("number", "letter") and self.peek(2 + signed).text in (
            ")",
            ",",
        )
        return is_lone and name not in ("pi", "e", "i")

    def _arguments(self) -> tuple[Node, ...]:
        arguments = [self.sum()]
        while self.accept(","):
            arguments.append(self.sum())
        self.expect(")")
        return tuple(arguments)

    def _function(self, name: str) -> Node:
        base = self._logarithm_base() if name == "log" else None
        power = self._signed(self._script) if self.accept("^") else None
        outside, self._in_function = self._in_function, True
        if self.accept("("):
            arguments = self._arguments()
        else:
            arguments = (_joined("*", self._adjacent(before_function=True)),)
        self._in_function = outside
        if power == apply("neg", number(1)):
            return Node("call", arguments, f"arc{name}")
        call = Node("call", arguments, name)
        if base:
            call = quotient(Node("call", arguments, "ln"), Node("call", (base,), "ln"))
        return apply("^", call, power) if power else call

    def _logarithm_base(self) -> Node:
        if not self.accept("_"):
            return number(10)
        operand_follows = self.peek(1).kind != "sign" or self.peek(1).text in _OPENERS
        return self._script() if operand_follows else self._argument()


def _with_sign(sign: str | None, node: Node) -> Node:
    return node if sign in (None, "+") else apply("neg" if sign == "-" else "±", node)


def _joined(op: str, operands: Sequence[Node]) -> Node:
    return operands[0] if len(operands) == 1 else apply(op, *operands)
