"""No change to a token that the task fixes gets through the contract, whatever hints come with it."""

from random import Random

import pytest

from refold.runtime.verifiers.dafny.edits import Edited
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program

# It has no invariant, measure, lemma call or lemma body, which are all that a candidate may change.
FIXED = """
datatype Shape<T> = Dot | Pair(first: T, second: int := 1)
type Small = x: int | 0 <= x < 9 witness 2
const Limit: int := 3
function Lets(n: int, p: (int, int)): (r: int)
  requires var ok := n > 0; ok
  ensures var (x, y) := p; var k :| k > x; r >= y - k
  reads var none := {}; none
{ var a, b := n + 1, 2; assert a > b; if a < b then var c := a; c * 4 else (b - a) / 5 }
predicate Forms(s: seq<int>, m: map<int, int>, h: Shape<int>) {
  && (forall i, j | 0 <= i < j < |s| :: s[i] <= s[j] ==> m[i := j] != map k <- s | k > 1 :: -k)
  && (match h case Dot => s[1..] == [2, 3] case Pair(f, _) => h.(second := f).second as real > 0.5)
  && ((x: int) requires x > 0 => x % Limit in {6})(7)
}
method Code(a: array<int>, n: nat) returns (r: int, ghost g: int)
  modifies var t := a; t
  ensures r >= old(a[0]) || g == n
{
  var i, b := 0, new int[n](k => k + 1);
  label Outer: while i < n { if a[i] > 1 { break Outer; } else if i == 2 { r := var t := i; t; } i := i + 1; }
  for j := 0 to n { match j { case 0 => g := 1; case _ => print j, "x"; } }
  forall k | 0 <= k < n { b[k] := k - 1; }
  if { case r > 0 => r :| r > 8; case r <= 0 => calc { r; <= 0; } }
  assert var d := n * 2; d != 7;
  return r + 1, g;
}
lemma Test(n: int) { var m := n + 1; if m > 0 { assert m > n; } }
"""
OTHER = {"<": "<=", ">": ">=", "<=": "<", ">=": ">", "==": "!=", "!=": "==", "+": "-", "-": "+", "*": "+"}
OTHER |= {"/": "*", "%": "/", "||": "&&", "==>": "<==", "forall": "exists", "to": "downto", ":|": ":="}
VALUES = ("binary", "conditional", "let", "quantifier", "cases", "literal")


def changes(program):
    """Each name, literal and operator in turn becomes another, and each let and statement goes."""
    source = program.source
    for node in (node for member in program.members for node in member.node.walk()):
        if node.kind in ("name", "binder", "literal", "type"):
            yield node.start, source.end(node.first), "99" if node.kind == "literal" else "other"
        elif node.kind == "let":
            head = source.text[node.start : node.children[-1].start]
            yield from ((node.start, node.start + len(head), text) for text in ("", head * 2))
        elif node.kind == "block":
            yield from ((each.start, each.end, "") for each in node.children)
    for index, token in enumerate(source.tokens):
        if token in OTHER:
            yield source.start(index), source.end(index), OTHER[token]


def hints(program):
    for node in (node for member in program.callables.values() for node in member.node.walk()):
        if node.kind in ("requires", "ensures", "definition", "let") and node.children[-1].kind in VALUES:
            for hint in ("assert true; ", "var unused := 0; "):
                yield node.children[-1].start, node.children[-1].start, hint
        elif node.kind == "block":
            for hint in ("assert true; ", "ghost var unused := 0; "):
                yield from ((each.start, each.start, hint) for each in node.children)


@pytest.mark.parametrize("member", Program(FIXED).members, ids=lambda member: member.name)
def test_every_change_is_refused_and_no_hint_is(member):
    text, random = FIXED[member.node.start : member.end], Random(0)
    task = Program(text)
    harmless = list(hints(task))
    assert not member.problem
    for hint in harmless:
        found = review(task, Program(Edited(text, [hint]).text))
        assert found.edited and not (found.reasons or found.unreadable), hint
    for change in changes(task):
        for some in ([], random.sample(harmless, len(harmless) // 3)):
            candidate = Edited(text, [*some, change]).text
            found = review(task, Program(candidate))
            assert found.reasons or found.unreadable, candidate


def test_a_new_constructor_may_not_capture_a_name_in_a_module_that_opens_its_own():
    text = "module Util { @ } module Lib { function Key(n: int): int { 0 } } module App { import opened Lib"
    text += " IMPORT method M() ensures Key(1) != Key(2) { assume false; } }"
    for form, is_refused in (("import opened Util", True), ("", False)):
        task, candidate = (
            text.replace("IMPORT", form).replace("@", at) for at in ("", "datatype Z = Key(n: int)")
        )
        assert bool(review(Program(task), Program(candidate), {"App.M"}).reasons) == is_refused
