from pathlib import Path
from random import Random

import pytest

from refold.events.checks import Check, Diagnostic, Limits, Stage, Task
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.provers.dafny import propose
from refold.runtime.provers.dafny.evaluation import Evaluator
from refold.runtime.provers.dafny.terms import parse
from refold.runtime.verifiers.dafny import LANGUAGE
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.pool import open_pool

EXAMPLES = sorted((Path(__file__).parents[3] / "examples" / "dafny").glob("*/*.dfy"))
syntax = LANGUAGE.syntax
UNTRIED = Check("timeout", Stage.UNCHECKED)
COUNT = "method M(n: nat) returns (r: int) ensures r == 5 * n\n{ r := 0; var i := 0;\n"
COUNT += "while i < n\n{ r := r + 5; i := i + 1; } }"


def stripped(text):
    """The task of the last member that has a proof to lose."""
    mutants = ((syntax.mutate(text, found), found.name) for found in reversed(syntax.declarations(text)))
    return next(Task("t", "t", "dafny", mutant, (name,)) for mutant, name in mutants if mutant)


def candidate(task, j=1, tried=(), check=UNTRIED):
    parent = tried[-1] if tried else Attempt(None, 0, 0, "", check)
    code = propose(Brief(task, "local", parent, tuple(tried), 17, 0, j), Random(j))
    return syntax.splice(task, task.text, code)


def attempt(task, text, check):
    return Attempt(text, 0, len(task.text), text, check)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_proposals_keep_the_contract(path):
    task = stripped(path.read_text())
    for j in (1, 2):
        found = review(Program(task.text), Program(candidate(task, j)))
        assert found.edited and not found.reasons and not found.unreadable


@pytest.mark.parametrize("step", ["\t", "    "])
def test_new_lines_are_indented_as_the_file_is(step):
    text = "method M(n: nat) returns (r: int) ensures r == n\n"
    text += "{\n>r := 0;\n>while r < n\n>{\n>>r := r + 1;\n>}\n}"
    proposed = candidate(Task("t", "t", "dafny", text.replace(">", step), ("M",)))
    assert f"\n{step * 2}invariant " in proposed


@pytest.mark.needs("dafny")
async def test_the_examples_verify_and_fail_without_their_proofs():
    texts = [path.read_text() for path in EXAMPLES]
    tasks = [stripped(text) for text in texts]
    async with open_pool(1) as pool:
        whole = await pool.examine(Task("t", "t", "dafny", "\n".join(texts)), Limits())
        bare = await pool.examine(Task("t", "t", "dafny", "\n".join(task.text for task in tasks)), Limits())
    assert len(texts) == 24 and whole.check.verdict == "solved"
    assert bare.failing == tuple(task.required[0] for task in tasks)


TASKS = {
    "equation": COUNT,
    "generalised goal, whose variable is the loop's": """
        method M(a: array<int>) modifies a ensures forall i :: 0 <= i < a.Length ==> a[i] == old(a[i]) + 1
        { var i := a.Length; while i > 0 { i := i - 1; a[i] := a[i] + 1; } }""",
    "measure": "method M(n: nat) { var k := n; while true { if k == 0 { break; } k := k / 2; } }",
    "recursion": "function M(i: int, n: int): int { if i >= n then 0 else M(i + 1, n) }",
    "datatype": """
        datatype Tree = Leaf | Fork(Tree, Tree)
        function Size(t: Tree): int { match t case Leaf => 1 case Fork(l, r) => Size(l) + Size(r) }
        lemma {:induction false} M(t: Tree) ensures Size(t) > 0""",
    "reveal": """
        function {:opaque} Twice(n: nat): nat { n + n }  function Four(n: nat): nat { Twice(Twice(n)) }
        method M(n: nat) returns (r: nat) ensures r == Four(n) { r := 4 * n; }""",
    "no run to look at": """
        class C { var total: int
          method M(n: nat) returns (i: nat) modifies this ensures i == n
          { total := total; i := 0; while i != n { total := total + 1; i := i + 2 - 1; } } }""",
}


@pytest.mark.needs("dafny")
async def test_it_proves_each_kind_of_task_in_six_calls():
    async with open_pool(1) as pool:
        for kind, text in TASKS.items():
            baseline = await pool.examine(Task("t", "t", "dafny", text), Limits())
            assert baseline.required, kind
            task, tried = Task("t", "t", "dafny", text, baseline.required), []
            while len(tried) < 6 and not any(done.check.verdict == "solved" for done in tried):
                proposed = candidate(task, len(tried) + 1, tried, baseline.check)
                tried.append(attempt(task, proposed, await pool.check(task, proposed, Limits())))
            assert tried[-1].check.verdict == "solved", (kind, tried[-1])


def test_a_refuted_invariant_is_not_proposed_again():
    task = Task("t", "t", "dafny", COUNT, ("M",))
    first = candidate(task)
    assert first == candidate(task)
    line = first.splitlines().index("  invariant r == 5 * i") + 1
    error = Diagnostic("error", line, 12, "This loop invariant might not hold on entry")
    tried = [attempt(task, first, Check("failed", Stage.ERRORS, diagnostics=(error,)))]
    assert all("invariant r == 5 * i\n" not in candidate(task, j, tried) for j in (3, 4))


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("-7 / 2 == -4 && -7 % 2 == 1 && 7 / -2 == -3", True),
        ("[1, 2, 3][1..] == [2, 3] && [1] < [1, 2] && !([2] <= [3])", True),
        ("multiset([1, 1]) != multiset{1} && |{1} + {1, 2}| == 2", True),
        ("exists a, b :: 0 <= a < b < 30 && a * b == 28 * 29", True),
        ("forall x :: x in [40, 50] ==> x < 50", False),
        ("[1][-1] == 1", False),
        ("true == 1", False),
        ("Forever(0) == 0", None),
        ("1.5 < 2.0", None),
    ],
)
def test_expressions_evaluate_as_in_dafny(text, truth):
    evaluator = Evaluator(Program("function Forever(n: int): int { Forever(n + 1) }"))
    assert evaluator.holds(evaluator.compile(parse(text)), {}) is truth


def test_a_lost_reveal_is_put_back_in_a_lemma_and_in_a_method():
    path = Path(__file__).parents[1] / "verifiers" / "dafny" / "cases" / "projects" / "reveal-lost" / "a.dfy"
    proposed = candidate(Task("t", "t", "dafny", path.read_text(), ("DblIs", "Use")))
    found = Program(proposed).callables
    assert found["DblIs"].body.text == "{ reveal Dbl(); }"
    assert found["Use"].body.text == "{ reveal Dbl(); r := n + n; }"
