import subprocess
import sys
from random import Random
from typing import get_args

import pytest
import pytest_asyncio
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from refold.events.checks import Check, Diagnostic, Limits, Stage, Task
from refold.events.repair import Strategy
from refold.events.runs import Sampling
from refold.runtime.models.base import Attempt, Brief, ModelUnusable, Request
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.provers import Tactics
from refold.runtime.provers.lean import propose
from refold.runtime.provers.lean.analogies import analogies
from refold.runtime.provers.lean.citations import uses
from refold.runtime.provers.lean.context import Context
from refold.runtime.provers.lean.effort import CAP
from refold.runtime.provers.lean.faults import rewritten
from refold.runtime.provers.lean.fields import laws
from refold.runtime.provers.lean.settling import changed, choices, marked, settled
from refold.runtime.provers.lean.sketching import holes
from refold.runtime.verifiers.edits import smallest_edit
from refold.runtime.verifiers.languages import language
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.pool import open_pool

# With so few imports there is no `grind` or `omega`, so that a proof has to come from the strategy.
BARE = """prelude
import Init.Core
import Init.SimpLemmas
import Init.Data.Nat.Basic
import Init.Data.List.Notation

"""
COUNT = """inductive Tally where
  | none
  | more (rest : Tally)

def Tally.plus : Tally → Tally → Tally
  | .none, b => b
  | .more a, b => .more (a.plus b)

"""
FAILED = Check("failed", Stage.ERRORS)

pytestmark = pytest.mark.xdist_group("proposer")
warm = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool():
    async with open_pool(1) as opened:
        yield opened


def task_of(text, *required):
    return Task("t", "t", "lean", text, required or ("goal",))


def first_brief(task, strategy, check=FAILED):
    return Brief(task, strategy, Attempt(None, 0, 0, "", check), (), 17, 0, 1)


async def attempts(pool, task, *strategies):
    """One call for each strategy, each from the one before, through the same steps as a hosted reply."""
    baseline = (await pool.examine(task, Limits())).check
    parent, tried = Attempt(None, 0, 0, "", baseline), []
    for j, strategy in enumerate(strategies, 1):
        brief = Brief(task, strategy, parent, tuple(tried), 17, 0, j, baseline=baseline)
        reply = await Tactics().complete(Request("key", "", "", Sampling(), brief))
        code = extract_code(reply.text, "lean", task.required)
        text = language("lean").syntax.splice(task, parent.text(task), code)
        parent = Attempt(str(j), *smallest_edit(task.text, text), await pool.check(task, text, Limits()))
        tried.append(parent)
    return tried


async def verdicts(pool, task, *strategies):
    return [each.check.verdict for each in await attempts(pool, task, *strategies)]


@warm
async def test_each_strategy_proves_its_own_kind_of_goal(pool):
    opaque = "opaque P : Nat → Prop\naxiom base : P 0\naxiom step (n : Nat) : P n → P (n + 1)\n"
    cases = {
        "structural": COUNT + "theorem goal (a : Tally) : a.plus .none = a := sorry\n",
        "multi_error": COUNT
        + "theorem goal (Q : Tally → Prop) (h : Q .none) (h2 : ∀ r, Q (.more r)) (a) : Q a := sorry\n",
        "reconstruct": opaque + "theorem goal : P (1 + 1) ∧ True := sorry\n"
        "theorem also : P 2 ∧ True := ⟨step 1 (step 0 base), trivial⟩\n",
        "restart": opaque + "theorem up (n : Nat) (h : P n) : P (n + 2) := step _ (step _ h)\n"
        "theorem goal (m : Nat) (h : P m) : P (m + 2) := sorry\n",
        "rewrite": "@[irreducible] def f (n : Nat) := n\n"
        "theorem goal (n : Nat) : Function.const Nat (f n) 0 = n := sorry\n",
    }
    for strategy, text in cases.items():
        assert await verdicts(pool, task_of(BARE + text), strategy) == ["solved"], strategy
    for strategy in ("structural", "multi_error"):
        assert await verdicts(pool, task_of(BARE + cases[strategy]), "local") == ["failed"], strategy


@warm
async def test_failures_parse_leave_goals_and_never_repeat_a_move(pool):
    task = task_of(BARE + COUNT + "theorem goal (a b : Tally) : a.plus b = b := sorry\n")
    tried = await attempts(pool, task, "local", "structural", "local")
    assert [each.check.stage for each in tried] == [Stage.GOALS] * 3
    assert tried[0].check.diagnostics != tried[1].check.diagnostics
    assert "\n  | simp\n" in tried[0].text(task)
    assert "\n  | simp\n" not in tried[2].text(task)
    assert (
        "| induction" in tried[2].text(task).partition("all_goals")[0]
    )  # it continues the parent's induction


@warm
async def test_a_written_proof_is_mended_where_it_fails(pool):
    text = f"""{COUNT}theorem plus_none_right (a : Tally) : a.plus .none = a := by
  induction a <;> simp_all [Tally.plus]

theorem goal (a : Tally) (n : Nat) (h : 2 < n) : (a.plus .none).plus .none = a ∧ 1 < n ∧ n ≠ 0 := by
  refine ⟨?_, ?_, sorry⟩
  · rw [plus_none, plus_none] -- kept
  · have : 2 ≤ n := sorry
    simp only [Nat.lt_iff_add_one_le]
"""
    (tried,) = await attempts(pool, task_of(text), "local")
    assert tried.check.verdict == "solved"
    assert "rw [plus_none_right, plus_none_right]" in tried.replacement
    assert "-- kept" in tried.replacement


@pytest.mark.parametrize(
    "proof",
    [
        "rw [plus_none]",
        "simp only [plus_none]",  # Lean first says that it made no progress
        "simp [plus_none]",  # or that goals are left
        "exact plus_none a <;> done",
        "exact Eq.symm (by rw [plus_none])",
        "have : [a] = [a] := gone; exact plus_none_right a",
    ],
)
@warm
async def test_no_mend_of_a_step_with_an_unknown_name_spoils_the_others(pool, proof):
    text = f"""{BARE}{COUNT}theorem plus_none_right (a : Tally) : a.plus .none = a := by
  induction a <;> simp_all [Tally.plus]
theorem goal (a : Tally) : a.plus .none = a := by {proof}
"""
    assert await verdicts(pool, task_of(text), "local") == ["solved"]


@warm
async def test_a_tactic_that_is_not_imported_is_replaced_wherever_it_is_used(pool):
    text = """theorem near (a : Nat) : a ≤ a := by norm_num
theorem goal (a b : Nat) (h : a < b) : a ≤ b ∧ a ≠ b := by
  have : a + 1 ≤ b := by linarith
  constructor <;> linarith [this]
"""
    (tried,) = await attempts(pool, task_of(text), "local")
    assert tried.check.verdict == "solved"
    assert "constructor <;>" in tried.replacement


@warm
async def test_a_failing_step_and_a_hole_after_it_are_worked_on_in_one_call(pool):
    text = """opaque f : Nat → Nat
axiom f_zero : f 0 = 0
theorem f_zero_eq : f 0 = 0 := f_zero
theorem goal : f 0 < 1 := by
  rw [f_zero_equals]
  sorry
"""
    assert await verdicts(pool, task_of(text), "local") == ["solved"]


@warm
async def test_the_names_that_lean_advises_are_taken_and_uncover_the_next_error(pool):
    text = f"""{COUNT}theorem goal (a : Tally) : a.plus .none = a := by
  induction a with
  | none => rfl
  | succ a ih => exact gone
"""
    first, second = await attempts(pool, task_of(BARE + text), "local", "local")
    assert "`gone`" in first.check.diagnostics[0].message
    assert second.check.verdict == "solved"


@warm
async def test_one_declaration_that_holds_is_kept_while_another_is_worked_on(pool):
    text = f"{BARE}{COUNT}theorem a : 1 = 1 := sorry\ntheorem b (t : Tally) : t.plus .none = t := sorry\n"
    assert await verdicts(pool, task_of(text, "a", "b"), "local", "structural") == ["failed", "solved"]


def test_after_a_proof_that_breaks_the_rest_of_the_file_it_offers_the_word_rfl():
    task = task_of("theorem goal (n : Nat) : id n = n := sorry\n")
    brief = first_brief(task, "local", Check("failed", Stage.CONTEXT))
    assert propose(brief, Random(0)) == "theorem goal (n : Nat) : id n = n := rfl"


@warm
async def test_a_lemma_of_the_imports_is_found_by_the_goal(pool):
    text = "theorem goal (a b c : Nat) (h : a ∣ b) : Nat.gcd a c ∣ Nat.gcd b c := sorry\n"
    tried = await attempts(pool, task_of(text), "restart")
    assert tried[0].check.verdict == "solved"
    assert "Nat.gcd_dvd_gcd_of_dvd_left" in tried[0].replacement


async def test_no_move_rests_on_an_unproved_neighbour_or_borrows_its_missing_tactic():
    text = """theorem unproved (a b : Nat) : f a b = f b a := sorry
theorem broken (a b : Nat) : f a b = f b a := by tauto
theorem goal (a b : Nat) : f a b = f b a := sorry
"""
    for strategy in get_args(Strategy):
        request = Request("key", "", "", Sampling(), first_brief(task_of(text), strategy))
        reply = (await Tactics().complete(request)).text
        assert "broken" in reply and "unproved" not in reply and "tauto" not in reply


async def test_every_choice_inside_a_move_can_be_settled():
    text = f"{COUNT}theorem near (a : Tally) : a.plus a = a := by\n  rw [gone]\n  rfl\n"
    task = task_of(text + "theorem goal (a b : Tally) (h : a = b) : a.plus b = a := sorry\n")
    for strategy in get_args(Strategy):
        reply = await Tactics().complete(Request("key", "", "", Sampling(), first_brief(task, strategy)))
        code = extract_code(reply.text, "lean", task.required)
        (proof,) = rewritten(task_of(code), Attempt(None, 0, 0, "", FAILED))
        assert len(choices(proof.blocks)) == code.split().count("first") + code.count("(first") > 1


@warm
async def test_every_move_parses_with_the_tactics_that_the_imports_have(pool):
    text = """prelude
import Init.Tactics
def f (n : Nat) : Nat := n
theorem near (n : Nat) : Eq (f n) n := Eq.refl n
theorem goal (n m : Nat) (h : Eq (f n) m) : False := sorry
"""
    tried = await attempts(pool, task_of(text), *get_args(Strategy))
    assert all(Stage.SYNTAX < each.check.stage < Stage.VERIFIED for each in tried)
    assert not any(word in each.replacement for each in tried for word in ("omega", "grind", "by_cases"))


@warm
async def test_a_file_that_imports_no_tactic_is_offered_the_word_rfl(pool):
    text = "prelude\nimport Init.Prelude\ntheorem goal (n : Nat) : Eq (id n) n := sorryAx _ false\n"
    assert await verdicts(pool, task_of(text), "local") == ["solved"]


def test_an_old_or_unknown_toolchain_gets_options_in_the_old_form():
    code = propose(first_brief(task_of("theorem goal (n : Nat) : P n := sorry\n"), "multi_error"), Random(0))
    assert "simp_all (config := { maxSteps := 200 })" in code
    assert "(config := { transparency := .instances, maxDepth := 3, exfalso := false }) only" in code
    assert " +revert" not in code and "grind" not in code


@warm
async def test_a_move_that_runs_away_is_stopped_and_the_moves_after_it_get_their_turn(pool):
    text = """def slow : Nat → Nat → Bool
  | 0, _ => true
  | n + 1, k => slow n (2 * k) && slow n (2 * k + 1)
axiom sure (n k : Nat) : slow n k = true
theorem slow_eq_true (n k : Nat) : slow n k = true := sure n k
theorem goal : slow 24 0 = true := sorry
"""
    first, second = await attempts(pool, task_of(BARE + text), "local", "local")
    assert any("heartbeats (4001)" in each.message for each in first.check.diagnostics)
    assert second.check.verdict == "solved"


def test_the_limit_stays_where_lean_does_not_say_which_move_spent_it():
    task = task_of("theorem goal (n m : Nat) : P n m := sorry\n")
    brief = first_brief(task, "local")
    first = propose(brief, Random(0))
    spent = Diagnostic("error", 2, first.split("\n")[1].index("by"), "maximum number of heartbeats (4001)")
    tried = Attempt(
        "1", *smallest_edit(task.text, first), Check("failed", Stage.ERRORS, diagnostics=(spent,))
    )
    second = propose(replace(brief, tried=(tried,), j=2), Random(0))
    assert second.startswith("set_option maxHeartbeats 5001 in")
    assert "\n  | assumption\n" in first and "\n  | assumption\n" not in second


LAWS = """class Rising (α : Type) where
  /-- Not a law. -/
  next : α → α
  Below : α → α → Prop
  protected next_eq (a b : α) :
    Below a b → next a = next b
  same : ∀ a, next (next a) = a := by simp
"""


def test_the_laws_of_a_class_are_read_from_its_fields():
    found = [(each.name, " ".join(each.statement[2:])) for each in laws(outline(LAWS)[0])]
    assert found == [
        ("Rising.next_eq", "( a b : α ) : Below a b → next a = next b"),
        ("Rising.same", ": ∀ a , next ( next a ) = a"),
    ]


@warm
async def test_a_law_of_the_files_own_class_is_a_premise(pool):
    text = "open Rising\ntheorem goal {α} [Rising α] (a b : α) (h : Below a b) : next a = next b := sorry"
    assert await verdicts(pool, task_of(BARE + LAWS + text), "local") == ["solved"]


@warm
async def test_a_lemma_whose_instance_is_missing_does_not_spoil_a_search(pool):
    text = """class Rare (α : Type) : Prop
opaque R : Nat → Nat → Prop
axiom R_rare {α} [Rare α] (a : α) (n : Nat) : R n n
axiom R_trans {a b c} : R a b → R b c → R a c
axiom R_succ (n) : R n (n + 1)
theorem goal (a b : Nat) (h : R a b) : """
    assert await verdicts(pool, task_of(text + "R a (b + 1) := sorry"), "restart") == ["solved"]
    (tried,) = await attempts(pool, task_of(text + "R b a := sorry"), "local")
    assert "@R_rare" in tried.replacement and tried.check.stage == Stage.GOALS


def test_a_proofs_citations_are_told_apart_by_their_use():
    proof = "by\n  rw [← Nat.add_comm, h₁, step]\n  unfold go\n  exact (ih.le_of_lt mem_iff.mp).trans h"
    assert list(uses(outline(f"theorem t : P := {proof}")[0])) == [
        ("Nat.add_comm", "backwards"),
        ("step", "forwards"),
        ("go", "forwards"),
        ("le_of_lt", "applied"),
        ("mem_iff", "applied"),
    ]


def test_a_borrowed_proof_is_reworded_but_for_its_tactics():
    text = "theorem exists_intro : P := by exists exists_of_p\ntheorem or_intro : Q := sorry\n"
    assert list(analogies(Context(text, "or_intro"))) == ["exists exists_of_p", "exists or_of_p"]


@warm
async def test_no_value_is_made_up_for_a_definition(pool):
    task = task_of("def goal (n : Nat) : Nat := sorry\n")
    assert "solved" not in await verdicts(pool, task, "local", "multi_error", "restart")


async def test_a_request_without_a_brief_cannot_be_served():
    with pytest.raises(ModelUnusable):
        await Tactics().complete(Request("key", "system", "What is 2 + 2?", Sampling()))


def test_replies_differ_by_strategy_and_not_by_process():
    script = f"""
import anyio, runpy
scope = runpy.run_path({__file__!r})
text = scope["COUNT"] + "theorem l (a : Tally) : a = a := rfl\\n"
task = scope["task_of"](text + "theorem goal (a b : Tally) : a.plus b = a := sorry")
for strategy in {get_args(Strategy)!r}:
    request = scope["Request"]("", "", "", scope["Sampling"](), scope["first_brief"](task, strategy))
    print(repr(anyio.run(scope["Tactics"]().complete, request).text))
"""
    runs = [
        subprocess.run(
            [sys.executable, "-c", script], env={"PYTHONHASHSEED": seed}, capture_output=True, check=True
        )
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout
    assert len(set(runs[0].stdout.splitlines())) == 6


PIECES = "by first | · ; <;> => ( ) ⟨ ⟩ [ ] , : ∀ x h.1 a_b exact rw simp done skip sorry where $x := --"
SOUP = st.lists(st.sampled_from([*PIECES.split(), "\n  ", "\n    "]), max_size=25).map(" ".join)
MESSAGES = st.sampled_from(
    ["unsolved goals\nx : Nat\n⊢ x = x", "Unknown identifier `a_b`", "maximum recursion depth"]
)


@settings(max_examples=300)
@given(
    SOUP,
    SOUP,
    MESSAGES,
    st.integers(1, 4),
    st.integers(0, 60),
    st.sampled_from(get_args(Strategy)),
    st.sampled_from(Stage),
)
def test_any_text_and_diagnostic_gets_a_proposal(statement, proof, message, line, column, strategy, stage):
    task = task_of(f"theorem near {statement} := {proof}\ntheorem goal {statement} := {proof}\n")
    error = Diagnostic("error", line, column, message, goals=(message.partition("\n")[2],))
    code = propose(first_brief(task, strategy, Check("failed", stage, diagnostics=(error,))), Random(0))
    assert code is None or CAP.sub("", code).lstrip().startswith("theorem goal")


@given(SOUP, MESSAGES, st.integers(1, 3), st.integers(0, 60), st.sampled_from(Stage))
def test_settling_and_sketching_change_only_the_proof(soup, message, line, column, stage):
    statement, after = "theorem goal : P :=", "\ntheorem next : True := trivial\n"
    task = task_of(f"{statement} by\n  first\n  | {soup}\n    done\n  | {soup}{after}")
    check = Check("failed", stage, diagnostics=(Diagnostic("error", line, column, message),))
    for proof in rewritten(task, Attempt(None, 0, 0, "", check)):
        steps = choices(proof.blocks)
        texts = [changed(task.text, each) for each in (holes(proof), settled(task.text, steps, check))]
        for text in (marked(task.text, steps), *texts):
            assert text.startswith(statement) and text.endswith(after)


@given(st.sampled_from(["class", "structure"]), SOUP, SOUP)
def test_any_structure_gives_laws_of_its_own(keyword, header, fields):
    command = outline(f"{keyword} S {header} where\n  {fields}")[0]
    assert all(each.name.startswith(f"{command.name}.") and ":" in each.statement for each in laws(command))
