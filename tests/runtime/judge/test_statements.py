"""Statements as text, before Lean sees them."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.runtime.judge.answer_terms import near_misses, term, value_in
from refold.runtime.judge.probes import is_circular, is_unrelated, rivals
from refold.runtime.judge.statements import Claim, readings_of
from refold.runtime.judge.templates import template_in

PIECES = "theorem claim def f ( ) answer : Nat := by sorry | => let ; , → = 7 ∀ \n open in".split(" ")


def rival_texts(statement, answer, problem=""):
    return [rival.claims[0].statement for rival in rivals(Claim(statement), answer, problem)]


@pytest.mark.parametrize(
    "reply",
    [
        "theorem claim : 3 + 4 = 8 := by decide\ntheorem check : 1 = 1 := by sorry",
        "lemma step : 1 = 1 := by sorry\ntheorem main : 3 + 4 = 8 := by sorry\ntheorem check : 2 = 2 := rfl",
        "theorem main : 3 + 4 = 8 := by decide\nexample : 1 = 1 := rfl",
        "```lean\ntheorem claim : 3 + 4 = 8 := by sorry\n```\nAnd:\n```lean\nexample : 1 = 1 := rfl\n```",
        "import Mathlib\nnamespace A\n#eval 1\ntheorem claim : 3 + 4 = 8 := by\n  have := 1\n  sorry\nend A",
    ],
)
def test_a_models_own_checks_are_not_taken_for_its_claim(reply):
    assert readings_of(reply)[0] == Claim(": 3 + 4 = 8")


@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join))
def test_any_reply_is_read_without_an_error(text):
    for claim in readings_of(f"```lean\ntheorem claim {text}\n```"):
        assert claim.statement.split() == text.split()[: len(claim.statement.split())] or "theorem" in text
        claim.negated(), is_circular(claim, "7"), is_unrelated(claim, "7"), rivals(claim, "7", "")
        if template := template_in(claim):
            assert template.rest != claim


def test_rivals_change_the_answers_numeral_and_no_other():
    assert rival_texts(": x1 + 11 = 1 / 2", "0.5") == [f": x1 + 11 = {n} / 2" for n in (2, 0, 5)]
    assert rival_texts("(h : 3 * x = 7) : x = 7 / 3", "7/3")[0] == "(h : 3 * x = 7) : x = 8 / 3"
    assert ": 1/3 + 1/7 = 0/2" in rival_texts(": 1/3 + 1/7 = 1/2", "1/2"), "it holds on Nat"


@pytest.mark.parametrize("answer", ["-7", "x = -7", r"\frac{7}{2}", "7.5", "8"])
def test_a_statement_that_ends_in_another_number_is_its_own_rival(answer):
    assert rival_texts(": 3 + 4 = 7", answer) == [": 3 + 4 = 7"]


@pytest.mark.parametrize(
    ("statement", "answer", "problem"),
    [
        (": (8 : Rat) / 80 = 0.1", r"10\%", ""),
        (": 3 * 2 + 2 * -6 + -6 * -1 = 0", "90", ""),
        (": (1 : Rat) / 2 * 1 = 1 / 2", "60", "Find the angle."),
        (": 3 * 630 = 1890", "18.90", ""),
        (": 7 ∣ 49", "0", ""),
        (": ∀ x, f (-x) = f x", "even", ""),
    ],
)
def test_an_answer_that_is_spelt_another_way_has_no_rival(statement, answer, problem):
    assert rival_texts(statement, answer, problem) == []


@pytest.mark.parametrize(
    ("answer", "written"),
    [
        ("-7", "-7"),
        ("007", "7"),
        ("seven", "7"),
        ("2.5", "2.5"),
        (r"2\frac12", "(5 : Rat) / 2"),
        ("9 cm", "9"),
    ],
)
def test_an_answer_is_found_however_it_is_written(answer, written):
    statement = f": x = {written}"
    assert len(set(rival_texts(statement, answer)) - {statement}) == 3


@pytest.mark.parametrize(
    ("statement", "circular"),
    [
        (": (60 : Nat) = 60", True),
        (': "Carla" = "Carla"', True),
        ("(y : Rat) (h : 4 = y) : y = (4 : Rat)", True),
        (": ∀ y : Rat, y = 4 → y = 4", True),
        (": let n : Nat := 9; n = 9", True),
        (": (3 : Rat) / 8 = 3 / 8", False),
        ("(y : Rat) (h : 2 * y = 8) : y = 4", False),
        ("(y : Rat) (h : y ≤ 4) : y <= 4", False),
    ],
)
def test_a_statement_that_assumes_its_conclusion_is_circular(statement, circular):
    assert is_circular(Claim(statement), "Share 3 pizzas among 8.") == circular


@pytest.mark.parametrize(
    ("problem", "unrelated"),
    [
        ("Count the primes below 30.", True),
        ("What is 25% of it?", False),
        ("In 1987 he had four.", False),
        ("Count a square's sides.", False),
        ("Write 0.25 otherwise.", False),
    ],
)
def test_a_statement_with_none_of_the_problems_numbers_is_unrelated(problem, unrelated):
    assert is_unrelated(Claim("(h3 : x = 1 / 4) : x = answer"), problem) == unrelated


@pytest.mark.parametrize(
    ("answer", "kind", "written"),
    [
        (r"x = -1\frac12", "Rat", "-3 / 2"),
        (r"\$18.90", "Rat", "189 / 10"),
        (r"25\%", "Rat", "1 / 4"),
        ("2^{10}", "ℕ", "1024"),
        ("-4", "Nat", None),
        ("3.5", "Int", None),
        ("y = 2, x = 1", "Int × Int", "(1, 2)"),
        ("(1, 2, 3)", "Int × Int", None),
        (r"1 \pm 3", "List Int", "[-2, 4]"),
        ("7", "List Nat", "[7]"),
        ("(3, 1), (1, 2)", "List (Nat × Nat)", "[(1, 2), (3, 1)]"),
        ("(1, 2)", "Finset (ℕ × ℕ)", "{(1, 2)}"),
        (r"\frac{3\sqrt{13}}{\pi}", "ℝ", "(((3 : ℝ) * (Real.sqrt (13 : ℝ))) * (Real.pi)⁻¹)"),
    ],
)
def test_an_answer_is_written_at_the_type_of_the_hole(answer, kind, written):
    value = value_in(answer, "", mathlib=True)
    assert term(value, kind) == written
    assert value not in near_misses(value)


@pytest.mark.parametrize(
    "answer", [r"\text{even}", "(3,4]", "x + 1", r"\sqrt2", "52_8", "B", "1) := sorry --"]
)
def test_some_answers_have_no_term(answer):
    assert value_in(answer, "", mathlib=False) is None


def test_the_hole_is_filled_wherever_it_is_used():
    template = template_in(Claim("(n : Nat) (answer : Int × Int) : answer.1 = n ∧ answers = answer"))
    filled = template.filled(value_in("(1, -2)", "", mathlib=False))
    assert filled.statement == "(n : Nat) : ((1, -2) : Int × Int).1 = n ∧ answers = ((1, -2) : Int × Int)"
    assert template.filled(Fraction(1)) is None
    assert template_in(Claim("(answer : Nat) : 1 = 1")) is None
