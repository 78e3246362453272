"""The grammar above arithmetic: units, relations, lists, tuples, intervals, sets and matrices."""

from collections.abc import Collection, Sequence

from refold.analysis.answers.expressions import END, Expressions
from refold.analysis.answers.tokens import Token
from refold.analysis.answers.trees import Node, Unreadable, apply, number, walk
from refold.analysis.answers.units import SCALES, unit_name

_RELATIONS = ("=", "<", ">", "≤", "≥", "≠", "∈", "≈", "≡")
_CURRENCIES = ("$", "€", "£", "¥")
_UNIT_SIGNS = ("°", "%", "¢", *_CURRENCIES)


def parse(tokens: Sequence[Token], functions: Collection[str] = ("f", "g")) -> Node:
    """The tree of a whole answer or formula. Raises Unreadable."""
    parser = _Structures(tokens, functions)
    items, joined_by_or = parser.items()
    if parser.peek() != END:
        raise Unreadable
    return items[0] if len(items) == 1 else Node("list", items, "or" if joined_by_or else "")


class _Structures(Expressions):
    def items(self) -> tuple[tuple[Node, ...], bool]:
        items = _both_signs(self._relation())
        joined_by_or = False
        while separator := self.accept(",", ";", "or", "and"):
            joined_by_or |= "or" in (separator, self.accept("or", "and"))
            items += _both_signs(self._relation())
        return items, joined_by_or

    def bracketed(self, opening: str) -> Node:
        if opening == "begin":
            return self._matrix()
        if opening == "\\{":
            return self._set()
        items = [self._quantity()]
        separator = ";" if self.peek().text == ";" else ","  # never both: (1,5; 2) may hold a decimal comma
        while self.accept(separator):
            items.append(self._quantity())
        closing = self.expect("⟩") if opening == "⟨" else self.expect(")", "]")
        brackets = opening + closing
        if len(items) == 2 and opening != "⟨":
            return Node("tuple", tuple(items), brackets)
        if brackets not in ("()", "[]", "⟨⟩"):
            raise Unreadable
        return items[0] if len(items) == 1 else Node("tuple", tuple(items), "()")

    def _set(self) -> Node:
        if self.accept("\\}"):
            return Node("set")
        if self.peek().kind == "letter" and self.peek(1).text in ("|", ":"):
            bound, _, condition = self.take(), self.take(), self._relation()
            self.expect("\\}")
            return Node("such that", (condition,), bound.text)
        items, _ = self.items()
        self.expect("\\}")
        return Node("set", items)

    def _matrix(self) -> Node:
        rows = []
        while not self.accept("end"):
            cells = [self.sum()]
            while self.accept("&"):
                cells.append(self.sum())
            rows.append(apply("row", *cells))
            if self.peek().text != "end":
                self.expect("\\\\")
        return apply("matrix", *rows)

    def _relation(self) -> Node:
        sides = [self._union()]
        signs = ""
        while sign := self.accept(*_RELATIONS):
            signs += sign
            sides.append(self._union())
        node = Node("relation", tuple(sides), signs) if signs else sides[0]
        return apply("pmod", node, self._script()) if self.accept("pmod") else node

    def _union(self) -> Node:
        parts = [self._quantity()]
        op = self.peek().text
        while op in ("∪", ":", "mod") and self.accept(op):
            parts.append(self._quantity())
        return parts[0] if len(parts) == 1 else apply(op, *parts)

    def _quantity(self) -> Node:
        negative = self.peek(1).text in _CURRENCIES and self.accept("-")
        currency = self.accept(*_CURRENCIES)
        amount = apply("neg", self.sum()) if negative else self.sum()
        if self.peek().text in SCALES and amount.op != "+":
            amount = apply("*", amount, number(SCALES[self.take().text]))
        if (unit := unit_name(self._unit_words())) is None:
            raise Unreadable
        if currency and currency not in unit:
            unit = f"{currency} {unit}".rstrip()
        return Node("unit", (amount,), unit) if unit else amount

    def _unit_words(self) -> list[str]:
        words: list[str] = []
        while True:
            kind, text = self.peek()
            temperature = words == ["°"] and text in ("C", "F")
            if kind == "word" or text in _UNIT_SIGNS or temperature:
                words.append(self.take().text)
            elif words and self.accept("/"):
                words += ["/", self.take().text]
            elif words and self.accept("^"):
                words.append(self._unit_power())
            elif not (words and self.accept(".")):
                return words

    def _unit_power(self) -> str:
        exponent = self._script()
        sign, size = ("-", exponent.args[0]) if exponent.op == "neg" else ("", exponent)
        if size.args:
            raise Unreadable
        return f"^{sign}{size.text}"


def _both_signs(item: Node) -> tuple[Node, ...]:
    """The two values that one ± stands for. Several may or may not be linked, and stay as written."""
    if sum(node.op == "±" for node in walk(item)) != 1:
        return (item,)
    return _choose_sign(item, "+"), _choose_sign(item, "neg")


def _choose_sign(node: Node, op: str) -> Node:
    args = tuple(_choose_sign(arg, op) for arg in node.args)
    return Node(op if node.op == "±" else node.op, args, node.text)
