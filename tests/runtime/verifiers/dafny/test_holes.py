"""Holes, the vericoding benchmark's forms, and files with no task."""

import json

import pytest

from refold.events.checks import Limits, Task
from refold.runtime.tasks.reading import read_tasks
from refold.runtime.verifiers.dafny import LANGUAGE
from refold.runtime.verifiers.dafny.holes import holes, marked
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program

STUB = "{ assume {:axiom} false; }"
TASK = f"""\
function Limit(n: int): int {{ match n case k => k }}
method Given() returns (r: int) ensures r > 0 {STUB}
method Spin() decreases * ensures false {{ while true decreases * {{ }} }}
method M(n: int) returns (r: int) ensures r > Limit(n) decreases *
{STUB}
"""
ROW = {
    "id": "DA0001",
    "language": "dafny",
    "vc-description": "Give a number above 1.\n#if it can be done",
    "vc-preamble": f"method One() returns (r: int) ensures r == 1 {STUB}",
    "vc-helpers": "",
    "vc-spec": "method Two() returns (r: int)\n  ensures r > 1",
    "vc-code": "{\n  assume {:axiom} false;\n  r := 0;\n}",
    "vc-postamble": "",
}


@pytest.mark.parametrize(
    ("text", "is_hole"),
    [
        ("method M() { assume false; }", True),
        ("method M() returns (r: int)", True),
        ("function M(): int { assume {:axiom} (false); 0 }", True),
        ("method M() returns (r: int) { assume false; r := 1; }", False),
        ("method M(b: bool) { assume b; }", False),
        ("method M() { }", False),
        ("lemma M() ensures false { assume false; }", False),
    ],
)
def test_a_hole_is_a_method_or_function_with_no_code(text, is_hole):
    program = Program(text)
    assert bool(holes(program, program.members)) == is_hole


@pytest.mark.parametrize(
    ("body", "helpers", "reason"),
    [
        ("{ r := Next(n); }", "method Next(n: int) returns (r: int) { r := n + 1; }", None),
        ("{ r := Pair(n, Big).a; }", "datatype Two = Pair(a: int, b: int) const Big := 9", None),
        ("{ r := M(n); }", "", "calls M, which says `decreases *`"),
        ("{ Spin(); }", "", "calls Spin, which says `decreases *`"),
        ("{ while true decreases * { } }", "", "adds `decreases *`"),
        ("{ for i := 0 to * { } }", "", "need not end"),
        ("{ expect false; }", "", "adds an `expect`"),
        ("{ r := Any(); }", "method Any() returns (r: int) ensures false", "has no body"),
        ("{ }", "type None = x: int | false witness *", "only methods, lemmas"),
        ("{ }", "const unknown: int", "only methods, lemmas"),
        ("{ }", "const k := 0", "could capture"),
        ("{ }", "datatype D = Limit(n: int)", "could capture"),
    ],
)
def test_a_hole_may_get_code_and_helpers_that_assume_nothing(body, helpers, reason):
    candidate = TASK.removesuffix(f"{STUB}\n") + f"{body}\n{helpers}"
    found = review(Program(TASK), Program(candidate), {"M"})
    assert reason in found.reasons[0] if reason else not found.reasons


def test_a_stub_that_is_not_required_stays_as_it_is():
    assert review(Program(TASK), Program(TASK.replace(STUB, "{ r := 1; }")), {"M"}).reasons


def test_a_replys_limits_give_way_to_the_tasks():
    text = 'method {:timeLimit 5} M() { }\n@ResourceLimit("9") lemma L() { }\nlemma K() { }\n'
    reply = "method {:timeLimit 500} M() { }\nlemma L() { }\nlemma {:rlimit 0} {:induction false} K() { }"
    spliced = LANGUAGE.syntax.splice(Task("t", "t", "dafny", text, ("M",)), text, reply)
    assert spliced == text.replace("lemma K", "lemma {:induction false} K")


@pytest.fixture
def vericoding(tmp_path):
    (tmp_path / "tasks.jsonl").write_text(json.dumps(ROW))
    return read_tasks([tmp_path / "tasks.jsonl"])[0]


def test_a_vericoding_row_asks_for_its_marked_method_alone(vericoding):
    program = Program(vericoding.text)
    assert vericoding.id == "DA0001" and program.source.directive is None
    assert [member.name for member in holes(program, marked(program))] == ["Two"]


@pytest.mark.needs("dafny")
@pytest.mark.asyncio(loop_scope="module")
async def test_a_hole_may_call_a_given_stub_and_no_other(pool, vericoding):
    filled = vericoding.text.replace(ROW["vc-code"], "{ r := One(); r := r + 1; }")
    unmarked = Task("t", "t", "dafny", vericoding.text.replace("vc-", "").replace("  r := 0;", ""), ("Two",))
    solved = await pool.check(vericoding, filled, Limits())
    unfilled = await pool.check(vericoding, vericoding.text, Limits())
    leaning = await pool.check(unmarked, filled, Limits())
    assert (solved.verdict, solved.axioms) == ("solved", ("One",))
    assert unfilled.only_placeholders and "needs its code" in unfilled.reasons[0]
    assert "rests on One" in leaning.reasons[0]


@pytest.mark.needs("dafny")
@pytest.mark.asyncio(loop_scope="module")
async def test_a_file_with_no_task_must_prove_all_that_it_claims(pool):
    fine, axiom = "lemma Fine(n: nat) ensures n + 1 > 0 { }", "lemma {:axiom} Given() ensures false"
    cases = {
        (f"{fine} {axiom}", "Fine"): "solved",
        (f"{fine} {axiom}",): "rejected",
        (f"{axiom} lemma L() ensures false {{ Given(); }}", "L"): "rejected",
        ("method M(n: int) ensures n > 0 { assume n > 0; }",): "rejected",
        ("function F(): int ensures false lemma L() ensures false { }", "L"): "rejected",
        ("lemma Wrong() ensures false { } lemma L() ensures false { Wrong(); }", "L"): "failed",
        (f'include "/etc/other.dfy" {fine}',): "rejected",
        ("type None = x: int | false witness * function F(): None lemma L() { var x := F(); }",): "rejected",
        (
            "abstract module A { lemma Given() ensures false lemma L() ensures false { Given(); } }",
        ): "rejected",
        ("class {:autocontracts} C { predicate Valid() { false } constructor () }",): "rejected",
        (fine, "Absent"): "rejected",
        ("// nothing",): "rejected",
    }
    for (code, *required), verdict in cases.items():
        check = await pool.check(Task("t", "t", "dafny", "", tuple(required)), code, Limits())
        assert check.verdict == verdict, (code, check)
