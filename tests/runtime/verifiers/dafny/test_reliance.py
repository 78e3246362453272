"""Which of the task's members must verify before a proof may rest on them."""

import pytest

from refold.runtime.verifiers.dafny.assumptions import placeholders
from refold.runtime.verifiers.dafny.guards.refusals import unsound_additions
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.reliance import ambient, borrowed

GIVEN = """
function Inner(n: int): int { Deep(); n }
function Outer(n: int): int { Inner(n) }
lemma Deep() { }
lemma Step(n: int) { }
module A { lemma Same() { } }
module B { lemma Same() { } }
class Cell { constructor() { } }
class Other { constructor() { } }
type Alias = Cell
"""


def rests_on(task, candidate, holes=()):
    before, after = Program(GIVEN + task), Program(GIVEN + candidate)
    edits = review(before, after, {*holes})
    assert not edits.reasons
    return {member.name for member in borrowed(before, after, edits) if member.body} & before.named.keys()


@pytest.mark.parametrize(
    ("given", "proof", "newly"),
    [
        ("", "assert Inner(n) == Outer(0);", set()),
        ("", "Deep();", {"Deep"}),
        ("Step(n);", "assert n > 0; Step(n);", set()),
        ("assert n > 1; Step(n);", "assert n > 0; Step(n);", set()),
        ("Step(n);", "Step(0);", {"Step"}),
        ("if n > 0 { Step(n); }", "Step(n);", {"Step"}),
        ("if n < 1 { return; } Step(n);", "Step(n);", {"Step"}),
        ("var a := n; var k := a; Step(k);", "var a := 0; var k := a; Step(k);", {"Step"}),
        ("var k := 1; Step(k); k := 0;", "var k := 1; k := 0; Step(k);", {"Step"}),
        (
            "forall k | k > 0 ensures true { Step(k); }",
            "forall k | k >= 0 ensures true { Step(k); }",
            {"Step"},
        ),
        ("assert true by { Step(1); }", "assert true by { Step(0); }", {"Step"}),
        ("Step(n);", "Step(n); Step(n);", {"Step"}),
        ("Step(n);", "forall n { Step(n); }", {"Step"}),
        ("var m := 1; Step(m);", "var m := 0; Step(m);", {"Step"}),
        ("var m := 1; Step(m);", "var m := 1; m := 0; Step(m);", {"Step"}),
        ("Step(n);", "Step(n); Helper(); } lemma Helper() { Step(0);", {"Step"}),
        ("var Deep := 0;", "Deep();", {"Deep"}),
        ("A.Same();", "B.Same();", {"A.Same", "B.Same"}),
    ],
)
def test_only_the_tasks_own_definitions_and_calls_are_given(given, proof, newly):
    goal = "lemma Goal(n: int) ensures Outer(n) > 0 { @ }"
    assert rests_on(goal.replace("@", given), goal.replace("@", proof)) == newly


@pytest.mark.parametrize(
    ("made", "newly"), [("Cell", {"Cell.constructor"}), ("Alias", {"Cell.constructor", "Other.constructor"})]
)
def test_new_calls_a_constructor_that_it_does_not_name(made, newly):
    stub = "class Own { constructor() { assume false; } }"
    filled = stub.replace("assume false;", f"var c := new {made}();")
    assert rests_on(stub, filled, ["Own.constructor"]) == newly


def test_to_edit_a_member_does_not_exempt_it():
    task = "lemma Todo() { assume false; } function Zero(): int { assume false; 0 } lemma Goal() { }"
    touched = task.replace("assume false;", "assume false; assert true;").replace("{ }", "{ Todo(); }")
    assert rests_on(task, touched) == {"Todo", "Zero"}


def test_a_closed_member_brings_its_own_claims_and_those_of_what_it_names():
    closed = """
        const Limit := 3
        function Plain(): int { 3 }
        function Bounded(): nat { 3 }
        function Through(): int { Outer(3) }
        class Box { function Size(): nat { 3 } static function Unit(): nat { 1 } }
    """
    found = {member.name for member in ambient(Program(GIVEN + closed))}
    assert found == {"Limit", "Bounded", "Through", "Box.Unit"}


@pytest.mark.parametrize(
    ("release", "text", "reason"),
    [
        ("2.3.0", "trait T { lemma Ax() ensures false } lemma L() { var t: T; t.Ax(); }", "no class extends"),
        ("2.3.0", "trait T { lemma Ax() ensures false } lemma L(t: T) { t.Ax(); }", ""),
        ("4.11.0", "trait T { lemma Ax() ensures false } lemma L() { var t: T; t.Ax(); }", ""),
        ("2.3.0", "lemma L() { var f := (a: array<int>) => allocated(a); }", "what is allocated"),
        ("2.3.0", "lemma L(a: array<int>) { var f := n => forall i: int :: i < n; }", ""),
        ("2.3.0", "lemma L(a: array<int>) { var f := n => forall i :: 0 <= i < n ==> a[i] > 0; }", ""),
        ("2.3.0", "lemma L() { forall ensures |multiset{1}[1 := -1]| < 0 { } }", "what a `forall` ensures"),
        ("2.3.0", "lemma L(s: seq<int>) { forall ensures multiset(s[0 := 1]) != multiset{} { } }", ""),
        ("2.3.0", "function F(): int reads * { 0 } lemma L() { var s := F.reads(); }", "outside a `reads`"),
        ("2.3.0", "function F(f: int ~> int): int reads f.reads { 0 }", ""),
        ("2.3.0", "newtype N = x: nat | x < 0 witness -1", "outside its base"),
        ("2.3.0", "predicate P(n: nat) newtype N = x | P(x) witness -1", "outside its base"),
        ("2.3.0", "newtype N = x: nat | x < 9 witness 1 newtype I = x | -9 < x < 0 witness -1", ""),
        ("4.11.0", "function F(n: int): int ensures exists i :: i == F(n) { 0 }", ""),
        ("4.11.0", "function F(n: int): int ensures exists n :: 1 == F(n) { 0 }", "its own function"),
        ("4.11.0", "function F(n: int): int ensures exists i :: i == F(n + 0) { 0 }", "its own function"),
    ],
)
def test_a_form_is_refused_only_where_it_can_prove_false(release, text, reason):
    program = Program(text)
    found = unsound_additions(release, program, dict.fromkeys(program.members), [])
    assert reason in found[0] if reason else not found


@pytest.mark.parametrize("attribute", ["selective_checking true", "ignore true", "inline 1", "verify false"])
def test_a_required_member_may_not_keep_an_attribute_that_skips_it(attribute):
    program = Program(f"method {{:{attribute}}} M() {{ assert false; }} method {{:verify true}} N() {{ }}")
    assert [bool(placeholders(program, member)) for member in program.members] == [True, False]
