"""A problem's own expression as a Lean statement about an answer."""

import re
from collections.abc import Mapping, Sequence

from refold.analysis.answers.reading import read
from refold.analysis.answers.relations import is_assignment
from refold.analysis.answers.trees import Node, Unreadable, apply, degree, is_whole, names, number, walk
from refold.analysis.answers.values import CONSTANTS
from refold.events.base import Record
from refold.runtime.judge.builtin.terms import Ring, is_integral, term
from refold.runtime.judge.builtin.wording import Question, read_question

MAX_NODES = 2000  # once definitions are written out

_UNKNOWN = re.compile(r"[A-Za-z](_\d+)?")


class Translation(Record, frozen=True):
    binders: str
    asked: Node
    wanted: Node  # what is asked, with definitions written out
    base: int | None

    def statements(self, answer: str) -> tuple[str, str] | None:
        """The claim that the answer is right, and the same of a rival. None if it is not a plain number."""
        try:
            claimed = self._claimed(answer)
            return self.statement(claimed), self.statement(apply("+", claimed, number(1)))
        except Unreadable:
            return None

    def statement(self, claimed: Node) -> str:
        ring: Ring = (
            "Int" if not self.binders and is_integral(self.wanted) and is_integral(claimed) else "Rat"
        )
        return f"{self.binders}: ({term(self.wanted, ring)} : {ring}) = {term(claimed, ring)}"

    def _claimed(self, answer: str) -> Node:
        tree = read(answer).tree
        if tree and is_assignment(tree) and tree.args[0] == self.asked:
            tree = tree.args[1]
        if tree is None or names(tree):
            raise Unreadable
        if self.base is None:
            return tree
        in_that_base = Node("base", (number(self.base),), tree.text)
        if tree != in_that_base and not is_whole(tree):
            raise Unreadable
        return in_that_base


def translate(problem: str) -> Translation | None:
    """None unless it is closed arithmetic or number theory, or follows from linear equations."""
    try:
        translation = _translate(read_question(problem))
        translation.statement(number(0))
    except Unreadable:
        return None
    return translation


def _translate(question: Question) -> Translation:
    if any(given.op != "relation" or given.text != "=" for given in question.givens):
        raise Unreadable
    defining = [given for given in question.givens if _is_definition(given)]
    definitions = {given.args[0].text: given for given in defining}
    if len(definitions) < len(defining) or definitions.keys() & CONSTANTS.keys():
        raise Unreadable
    if any(given.args[0].op == "call" and not names(given.args[1]) for given in defining):
        raise Unreadable  # `f(a) = 6` gives one value, not a constant function
    equations = [_expand(given, definitions) for given in question.givens if given not in defining]
    asked = question.wanted or _sole_unknown(question.givens)
    wanted = _expand(asked, definitions)
    if (question.base is None) == any(node.op == "base" for node in walk(wanted)):
        raise Unreadable  # with a base on one side only, it is unclear what base the other is in
    if question.base not in (None, 10) and _depends_on_base(wanted):
        raise Unreadable
    return Translation(_binders(equations, wanted), asked, wanted, question.base)


def _depends_on_base(node: Node) -> bool:
    """Whether it has a numeral of several digits and no base of its own, such as the 10 of a units digit."""
    if node.op == "number":
        return len(node.text) > 1
    return node.op != "base" and any(map(_depends_on_base, node.args))


def _binders(equations: Sequence[Node], wanted: Node) -> str:
    """Linear equations settle over the rationals just what they settle over the reals. Others may not."""
    unknowns = set[str]().union(*map(names, equations))
    is_plain = all(_UNKNOWN.fullmatch(name) and name not in CONSTANTS for name in unknowns)
    if not is_plain or names(wanted) - unknowns or any(degree(equation) != 1 for equation in equations):
        raise Unreadable
    binders = [f"({' '.join(sorted(unknowns))} : Rat) "] if unknowns else []
    for index, equation in enumerate(equations, 1):
        left, right = (term(side, "Rat") for side in equation.args)
        binders.append(f"(h{index} : {left} = {right}) ")
    return "".join(binders)


def _is_definition(given: Node) -> bool:
    """As `x = 4` and `f(x, y) = x + y` are."""
    head, body = given.args
    if head.op == "name":
        return not names(body) and not any(node.op == "call" for node in walk(body))
    parameters = {arg.text for arg in head.args if arg.op == "name"}
    is_function = head.op == "call" and len(head.text) == 1 and len(parameters) == len(head.args)
    return is_function and names(body) <= parameters


def _sole_unknown(equations: Sequence[Node]) -> Node:
    unknowns = set[str]().union(*map(names, equations))
    if len(unknowns) != 1:
        raise Unreadable
    return Node("name", text=unknowns.pop())


def _expand(node: Node, definitions: Mapping[str, Node]) -> Node:
    """With every defined name and function written out."""
    remaining = MAX_NODES

    def expand(part: Node, bound: Mapping[str, Node], depth: int) -> Node:
        nonlocal remaining
        remaining -= len(list(walk(bound[part.text]))) if part.op == "name" and part.text in bound else 1
        if remaining < 0 or depth > 60:
            raise Unreadable
        if part.op == "name" and part.text in bound:
            return bound[part.text]
        args = tuple(expand(arg, bound, depth + 1) for arg in part.args)
        if part.op not in ("name", "call") or part.text not in definitions:
            return Node(part.op, args, part.text)
        head, body = definitions[part.text].args
        if head.op != part.op or len(head.args) != len(args):
            raise Unreadable
        return expand(body, {name.text: arg for name, arg in zip(head.args, args, strict=True)}, depth + 1)

    return expand(node, {}, 0)
