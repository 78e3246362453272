"""Guesses at a loop's invariants. Most are false: testing and then Dafny weed them out."""

from collections.abc import Iterator
from itertools import product

from refold.runtime.provers.dafny.loops import Loop, assignments
from refold.runtime.provers.dafny.terms import (
    bare,
    clauses,
    conjuncts,
    formals,
    fresh_name,
    negation,
    operand,
    operands,
    operators,
    parse,
    rewrite,
    substitute,
)
from refold.runtime.provers.dafny.values import Array
from refold.runtime.verifiers.dafny.tree import Node

Ladder = list[str]  # from strong to weak: the first that holds is the one to keep


def ranges(loop: Loop) -> Iterator[Ladder]:
    """Each index between its start, its guard's limit, the lengths and the other indices."""
    limits = [
        side.text for part in loop.header for side in (part.children if part.name == "relation" else [])
    ]
    limits += [part.text for part in loop.header] if loop.node.kind == "for" else []
    for name in (index for index in loop.indices if index in loop.changed):
        start = loop.starts.get(name, "0")
        if not loop.states:
            yield from _guessed_range(loop, name, start)
            continue
        yield [f"1 <= {name}", f"0 <= {name}", f"-1 <= {name}"]
        for term in dict.fromkeys([start, *limits, *loop.lengths, *loop.indices]):
            if term != name and term not in ("0", "1"):
                yield from _comparisons(name, term, start)


def _guessed_range(loop: Loop, name: str, start: str) -> Iterator[Ladder]:
    for part in loop.header if loop.node.kind == "while" else ():
        sides = [side.text for side in part.children]
        if part.name == "relation" and len(sides) == 2 and name in sides:
            symbol, limit = operators(part)[0], sides[sides[0] == name]
            falling = (">" in symbol) == (sides[0] == name) and (symbol != "!=" or limit == "0")
            slack = "" if symbol in ("<", ">", "!=") else " - 1" if falling else " + 1"
            yield [f"{limit}{slack} <= {name}" if falling else f"{name} <= {limit}{slack}"]
            yield [f"{name} <= {start}" if falling else f"{start} <= {name}"]


def _comparisons(name: str, term: str, start: str) -> Iterator[Ladder]:
    idle = f" || {name} == {start}"  # a loop that never runs may start out of range
    above = [f"{name} < {term}", f"{name} <= {term}", f"{name} <= {term} + 1"]
    below = [f"{term} < {name}", f"{term} <= {name}", f"{term} - 1 <= {name}"]
    yield above
    yield below
    if term != start:
        yield [above[1], *(bound + idle for bound in above)]
        yield [below[1], *(bound + idle for bound in below[1:])]


def bounds(loop: Loop) -> Iterator[Ladder]:
    """Every changing number against every other."""
    numbers = loop.variables(int)
    grown = [loop.length(name) for name in loop.variables(tuple, frozenset) if name in loop.changed]
    for name in [*(number for number in numbers if number in loop.changed), *grown]:
        yield [f"1 <= {name}", f"0 <= {name}", f"-1 <= {name}"]
        yield from ([f"{name} % 2 == {rest}"] for rest in (0, 1))
        for term in (term for term in [*numbers, *loop.lengths] if term != name):
            yield [f"{name} < {term}", f"{name} <= {term}"]
            yield [f"{term} < {name}", f"{term} <= {name}"]


def generalisations(loop: Loop) -> Iterator[str]:
    """The goals, for the part of the work that is done or the part that is left."""
    yield from (clause.text for clause in [*loop.goals, *clauses(loop.member, "requires")])
    if not loop.states:
        yield from (text for goal in loop.goals for text in _limited(loop, goal))
        return
    for goal in (renamed for stated in loop.goals for renamed in _renamings(loop, stated)):
        yield goal.text
        for claim in _claims(goal):
            for text in [claim.text, *_narrowed(loop, claim), *_moved(loop, claim)]:
                yield text
                if claim is not goal:
                    yield f"!({text})"
                    yield rewrite(goal, {claim: text}.get)
                    yield from _flagged(loop, text)


def _limited(loop: Loop, goal: Node) -> Iterator[str]:
    """The one guess that is safe to make untested: the counter in place of its limit."""
    for name, part in product(loop.starts, loop.header):
        limit = part.children[-1].text if part.name == "relation" else part.text
        if limit not in (name, "0") and (
            loop.node.kind == "for" or (part.children[:1] and part.children[0].text == name)
        ):
            text = _replaced(goal, limit, name)
            yield from [text] if text != goal.text else []


def _replaced(node: Node, old: str, new: str) -> str:
    tokens = old.replace(" ", "")
    return rewrite(node, lambda part: new if "".join(part.tokens) == tokens else None)


def _renamings(loop: Loop, goal: Node) -> Iterator[Node]:
    """The goal itself, and with a working variable in place of a result that the loop does not set."""
    yield goal
    results = formals(loop.member, "results")
    returns = [operands(node) for node in loop.member.node.walk() if node.kind == "return"]
    given = [(name, value) for values in returns for name, value in zip(results, values, strict=False)]
    given += [
        (target.name, value) for target, value in assignments(loop.member.node) if target.name in results
    ]
    late = {
        name: value.text for name, value in given if value.first > loop.node.last and value.kind != "literal"
    }
    choices = [late] if late else []
    for result in (name for name in results if name in goal.names() and name not in loop.changed | {*late}):
        choices += [{result: name} for name in loop.types if name in loop.changed]
    for choice in choices:
        if goal.names() & {*choice} and (renamed := parse(substitute(goal, choice))):
            yield renamed


def _claims(goal: Node) -> list[Node]:
    """The goal, and each condition in it that is about a whole collection."""
    parts, pending = [goal], [goal]
    while pending:
        node = bare(pending.pop())
        if node.name in ("logic", "implication", "equivalence", "!") or node.kind == "conditional":
            pending += node.children
        elif node is not goal and (node.kind in ("quantifier", "call") or node.name == "relation"):
            parts.append(node)
        if node.name == "relation":
            pending += [child for child in node.children if bare(child).kind == "quantifier"]
    return parts


def _flagged(loop: Loop, text: str) -> Iterator[str]:
    for flag in (name for name in loop.variables(bool) if name in loop.changed):
        yield from (f"{sign}{flag} {arrow} ({text})" for sign in ("", "!") for arrow in ("<==>", "==>"))


def _narrowed(loop: Loop, claim: Node) -> Iterator[str]:
    """A quantifier in it, with its variables on one side of an index."""
    for quantifier in (node for node in claim.walk() if node.kind == "quantifier" and operands(node)):
        names = [binder.name for binder in quantifier.all("binder")]
        indices = [index for index in loop.indices[:4] if index not in names]
        sides = [
            f"{k} {side} {index}" for k, index in product(names, indices) for side in ("<", "<=", ">", ">=")
        ]
        for outer, inner in product(indices, indices):
            if outer != inner:
                sides += [f"{p} == {outer} && {q} < {inner}" for p in names for q in names if p != q]
                sides += [f"{names[-1]} {op} {outer} && {names[-1]} != {inner}" for op in ("<", "<=")]
                sides += [f"{names[0]} > {outer} && {names[-1]} < {inner}"]
                sides += [f"{outer} <= {names[0]} && {names[-1]} < {inner}"]
        yield from (rewrite(claim, _restriction(quantifier, side).get) for side in sides)


def _restriction(quantifier: Node, condition: str) -> dict[Node, str]:
    parts = operands(quantifier)
    target = parts[0]
    if len(parts) == 1 and quantifier.name == "forall":
        if bare(target).name != "implication":
            return {target: f"{condition} ==> {operand(target.text, 'implication')}"}
        target = bare(target).children[0]
    if len(parts) == 1 and quantifier.name == "exists":
        return {target: f"{condition} && {_conjoined(target)}"}
    return {target: f"{_conjoined(target)} && {condition}"}


def _conjoined(node: Node) -> str:
    return " && ".join(operand(part.text, "logic") for part in conjuncts(node))


def _moved(loop: Loop, claim: Node) -> Iterator[str]:
    """A limit or a whole sequence in it replaced by an index or a slice: everywhere, and in one place."""
    parts = [
        node for node in claim.walk() if node.kind in ("name", "size", "select", "slice", "literal", "binary")
    ]
    for part in parts:
        for text in _stand_ins(loop, claim, part):
            yield _replaced(claim, part.text, text)
            yield rewrite(claim, {part: text}.get)


def _stand_ins(loop: Loop, claim: Node, part: Node) -> list[str]:
    bound = {binder.name for node in claim.walk() for binder in node.all("binder")}
    indices = [index for index in loop.indices[:4] if index not in bound]
    whole = part.children[0].text if part.kind == "slice" and len(part.children) == 1 else part.text
    if part.kind == "slice" or loop.types.get(whole) is tuple:
        return [f"{whole}[{cut}]" for i in indices for cut in (f"..{i}", f"{i}..", f"..{i} + 1")]
    fixed = loop.types.get(whole) is int and whole not in loop.changed
    if (
        fixed
        or whole in ("0", *loop.lengths)
        or (part.name in ("sum", "product") and not part.names() & bound)
    ):
        return [index + shift for index in indices for shift in ("", " - 1", " + 1")]
    return []


def histories(loop: Loop) -> Iterator[str]:
    """What each pass tested or stored, claimed of all the passes so far; and what none has touched."""
    k = fresh_name("k", {*loop.types, *loop.node.names()})
    arrays = [name for name in loop.variables(Array) if name in loop.changed]
    yield from (f"multiset({a}[..]) == multiset(old({a}[..]))" for a in arrays)
    yield from (text for a in arrays for text in (f"fresh({a})", f"{a}[..] == old({a}[..])"))
    for index in loop.indices[:4]:
        start = loop.starts.get(index, "0")
        spans = [f"{low} <= {k} < {index}" for low in dict.fromkeys(("0", start))]
        spans += [f"{index} {op} {k} < {end}" for end in loop.lengths for op in ("<=", "<")]
        spans += [f"{index} < {k} <= {start}"]
        others = (other for other in loop.indices[:4] if other != index)
        spans += [f"{index} <= {k} {op} {other}" for other in others for op in ("<", "<=")]
        facts = [f"{a}[{k}] == old({a}[{k}])" for a in arrays] + list(_facts(loop, index, k))
        facts += [f"{a}[{k}] {op} {a}[{index}]" for a in arrays for op in ("<=", ">=") if _compares(loop, a)]
        yield from (f"forall {k} :: {span} ==> {fact}" for fact, span in product(facts, spans))
        for target, value in assignments(loop.node):
            if target.kind == "name" and value.kind == "index" and index in value.names():
                yield f"exists {k} :: {spans[0]} && {target.name} == {substitute(value, {index: k})}"
    for (target, value), other in product(assignments(loop.node), loop.indices):
        if target.kind == "name" and value.kind == "index":
            yield f"{target.name} == {value.children[0].text}[{other}]"


def _compares(loop: Loop, array: str) -> bool:
    orders = (
        node for node in loop.node.walk() if node.name == "relation" and {"<", ">"} & {*operators(node)}
    )
    return any(side.kind == "index" and array in side.names() for node in orders for side in node.children)


def _facts(loop: Loop, index: str, k: str) -> Iterator[str]:
    local = {target.name: value.text for target, value in assignments(loop.node) if target.kind == "binder"}
    tests = [*loop.header, *(node.children[0] for node in loop.node.walk() if node.kind == "if")]
    texts = [
        text for test in tests for part in [test, *conjuncts(test)] for text in (part.text, negation(part))
    ]
    for target, value in assignments(loop.node):
        if target.kind == "index":
            texts += [f"{target.text} == {operand(text)}" for text in (value.text, f"old({value.text})")]
        elif value.name == "sum" and value.children[-1].name == "[" and value.children[-1].children:
            texts.append(f"{target.name}[{index}] == {operand(value.children[-1].children[0].text)}")
    for text in texts:
        node = parse(text)
        inlined = parse(substitute(node, local)) if node else None
        if inlined and index in inlined.names() and {"[", "%", "("} & {*inlined.tokens}:
            yield operand(substitute(inlined, {index: k}), "implication")
