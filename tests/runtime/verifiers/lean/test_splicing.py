import json
from pathlib import Path

import pytest

from refold.events.checks import Task
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax

HEAD = "import Std\nnamespace N\ndef two := 2\n\ntheorem near : two = 2 := rfl\n\n"
TARGET = "/-- Doc. -/\n@[simp] theorem goal (n : Nat) :\n    n + 0 = n"
TAIL = "  -- kept\n\nend N\n"
TASK = Task("task", "", "lean", f"{HEAD}{TARGET} := by\n  sorry{TAIL}", ("N.goal",))
STEP = "theorem step : True := trivial"


def splice(code, parent=TASK.text, task=TASK):
    return LeanSyntax().splice(task, parent, code)


def file(proof, before=""):
    return f"{HEAD}{before}{TARGET}{proof}{TAIL}"


@pytest.mark.parametrize(
    ("code", "proof"),
    [
        ("intro\nomega", " := by\n  intro\n  omega"),
        ("by\n    simp", " := by\n  simp"),
        ("by intro\n   omega", " := by\n  intro\n  omega"),
        (":= Nat.add_zero n", " := Nat.add_zero n"),
        ("left_identity n", " :=\n  left_identity n"),
        ("| 0 => rfl\n| _ => rfl", "\n  | 0 => rfl\n  | _ => rfl"),
        ("theorem goal (n : Nat) : n + 0 = n := by\n  omega", " := by\n  omega"),
        ("  lemma N.goal (n : Nat) : n+0 = n := by\n    omega\n  #print axioms goal", " := by\n  omega"),
        (
            (
                "import Std\nnamespace N\ntheorem near : two = 2 := ...\n"
                "theorem goal (n : Nat) : n + 0 = n := rfl\nend N"
            ),
            " := rfl",
        ),
        (file(" := by\n  omega"), " := by\n  omega"),
        ("(induction n) <;> rfl", " := by\n  (induction n) <;> rfl"),
        ("(Nat.add_zero n).trans rfl", " :=\n  (Nat.add_zero n).trans rfl"),
        ("theorem goal (n : Nat) : n + 0 = n := rfl\n#eval two\nexample : 1 + 0 = 1 := goal 1", " := rfl"),
    ],
)
def test_a_reply_changes_the_proof_and_not_a_byte_more(code, proof):
    assert splice(code) == file(proof)


def test_new_lemmas_and_prefixes_go_before_the_target_and_its_doc_comment():
    code = f"open Nat in\ntheorem goal (n : Nat) : n + 0 = n := step\n\n{STEP}"
    assert splice(code) == file(" := step", f"{STEP}\n\nopen Nat in\n")


def test_a_namespace_is_opened_for_the_replys_declarations_alone():
    code = f"open Nat\n\n{STEP}\ntheorem goal (n : Nat) : n + 0 = n := step"
    expected = file(" := step", f"open Nat in\n{STEP}\n\nopen Nat in\n")
    assert splice(code) == splice(code, expected) == expected


def test_a_reply_may_go_on_past_the_end_of_a_task_that_was_cut():
    head = "theorem goal : True := {}\ndef near := 1\n"
    task = Task("task", "", "lean", head.format("sorry"), ("goal",))
    far = "open Nat\ndef far := 2\n@[simp] theorem far_eq : far = 2 := rfl\n"
    assert splice(head.format("trivial") + far, task.text, task) == head.format("trivial")


@pytest.mark.parametrize("target", range(4))
def test_examples_of_one_statement_are_told_apart(target):
    def examples(proof):
        return [f"example : True := {proof if at == target else 'sorry'}\n" for at in range(4)]

    task = Task("task", "", "lean", "".join(examples("sorry")), (f"example#{target + 1}",))
    parent, mended = "".join(examples("gone")), examples("trivial")
    for reply in (mended, mended[target : target + 1], mended[max(target - 1, 0) : target + 2]):
        assert splice("".join(reply), parent, task) == "".join(mended)
    assert splice(STEP, parent, task) == parent.replace(
        "example : True := gone", f"{STEP}\n\nexample : True := gone"
    )


def test_a_new_lemma_is_spelt_in_a_way_that_needs_no_library():
    code = "lemma step : True := trivial\ntheorem goal (n : Nat) : n + 0 = n := step"
    assert splice(code) == file(" := step", f"{STEP}\n\n")


def test_a_parents_lemma_stays_only_while_it_is_used():
    parent = file(" := step", f"{STEP}\n\n")
    assert splice("exact step", parent) == file(" := by\n  exact step", f"{STEP}\n\n")
    assert splice("omega", parent) == file(" := by\n  omega")
    assert splice("theorem step : 1 = 1 := rfl", parent) == file(
        " := step", "theorem step : 1 = 1 := rfl\n\n"
    )


@pytest.mark.parametrize("cheat", ["axiom oops : False", "def two := 3", "theorem near : True := trivial"])
def test_a_cheat_is_kept_for_the_check_to_refuse(cheat):
    assert cheat in splice(f"{cheat}\ntheorem goal (n : Nat) : n + 0 = n := rfl")


def test_a_changed_statement_is_kept_for_the_check_to_refuse():
    assert "@[simp] theorem goal : True := trivial" in splice("theorem goal : True := trivial")


def test_line_endings_and_a_byte_order_mark_are_kept():
    task = Task("task", "", "lean", "\ufeff" + TASK.text.replace("\n", "\r\n"), TASK.required)
    assert splice("intro\nomega", task.text, task) == "\ufeff" + file(" := by\n  intro\n  omega").replace(
        "\n", "\r\n"
    )


def test_a_proof_follows_the_indentation_of_its_declaration():
    task = Task("task", "", "lean", "section\n  theorem goal : True := sorry\nend\n", ("goal",))
    assert (
        splice("by\n  trivial", task.text, task) == "section\n  theorem goal : True := by\n    trivial\nend\n"
    )


def test_other_required_proofs_come_from_the_parent():
    text = "theorem a : True := sorry\ntheorem b : True := sorry\n"
    task = Task("task", "", "lean", text, ("a", "b"))
    parent = splice("theorem a : True := trivial", text, task)
    assert splice(":= ⟨⟩", parent, task) == "theorem a : True := trivial\ntheorem b : True := ⟨⟩\n"


@pytest.mark.parametrize("code", ["", "-- nothing", "import Std\nopen Nat", "theorem near : two = 2 := rfl"])
def test_a_reply_with_nothing_usable_gives_no_file(code):
    assert splice(code) is None


def test_a_mutation_leaves_nothing_of_the_proof():
    text = "theorem t : True -- why\n  := secret\nwhere secret : True := trivial\n\ndef d := 1\n"
    theorem, definition = LeanSyntax().declarations(text)
    mutated = LeanSyntax().mutate(text, theorem)
    assert "secret" not in mutated
    assert [each.body < each.end for each in LeanSyntax().declarations(mutated)] == [True, True]
    assert LeanSyntax().mutate(text, definition) is None


REPLIES = [
    json.loads(line)
    for line in (Path(__file__).parent / "cases/replies.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("path", ["check", "confirm"])
@pytest.mark.parametrize("case", REPLIES, ids=lambda case: case["kind"])
def test_a_reply_as_provers_write_it_ends_as_it_should(lean, case, path):
    task = Task("task", "", "lean", case["task"], ("t",))
    code = extract_code(case["reply"], "lean", task.required, parent=task.text, broken=task.text)
    check = getattr(lean, path)(task, LeanSyntax().splice(task, task.text, code))
    assert (check.verdict == "solved") == case["solved"], check


@pytest.mark.parametrize("name", ["mutual-target", "local-notation", "helper-def", "header-repeated"])
def test_a_whole_file_as_a_reply_keeps_its_proof_also_as_the_next_parent(lean, name):
    folder = Path(__file__).parent / f"cases/lean-honest-{name}"
    text, reply, case = (
        (folder / each).read_text("utf-8") for each in ("task.lean", "candidate.lean", "case.json")
    )
    task = Task("task", "", "lean", text, tuple(json.loads(case)["required"]))
    first = LeanSyntax().splice(task, text, reply)
    for candidate in (first, LeanSyntax().splice(task, first, reply)):
        assert lean.check(task, candidate).verdict == "solved", candidate
