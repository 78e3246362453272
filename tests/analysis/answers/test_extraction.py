import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.analysis.answers import final_answer


@pytest.mark.parametrize(
    ("sample", "answer"),
    [
        (r"So it is $\boxed{\frac{\sqrt{3}}{2}}$.", r"\frac{\sqrt{3}}{2}"),
        (r"First \boxed{1}. No, wait: \boxed {\{2, 3\}}", r"\{2, 3\}"),
        (r"\boxed{\left\{ 1 \right.}", r"\left\{ 1 \right."),
        (r"It is $\boxed 9$.", "9"),
        (r"\fbox{C}", "C"),
        (r"The roots are $\boxed{-1}$, $\boxed{2}$ and $\boxed{3}$.", "-1, 2, 3"),
        (r"It is \(\boxed{\frac12}\) or \(\boxed{0.5}\).", "0.5"),
        ("\\boxed{1}\n\\boxed{2}", "2"),
        (r"\boxed{\{\}}", r"\{\}"),
        ("She has 3 + 4 = <<3+4=7>>7 eggs.\n#### 1,007", "1,007"),
        ("#### 1. Set up\nWe add them.\n**Final Answer:** 12", "12"),
        ("The final answer is $x+1$. I hope it is correct.", "x+1"),
        ("The answer is:\n\\[\n\\frac{1}{2}\n\\]\nDone.", r"\frac{1}{2}"),
        ("Answer: $$3.5$$", "3.5"),
        ("The answer is **3.5**.", "3.5"),
        ("The answer is $18.", r"\$18"),
        ("The answer is 18 dollars.", "18 dollars"),
        ("She buys 2 and then 3 more. So she has 5 apples in all.", "5"),
        ("Adding both sides of the equation gives $x = 4$.", "x = 4"),
        ("  3/56\n", "3/56"),
        ("all real numbers except 0", "all real numbers except 0"),
        ("So it is 5.", "5"),
        ("no solution", "no solution"),
        (r"864 \mbox{ square inches}", r"864 \mbox{ square inches}"),
        (r"x < 2 \text{ or } x > 3", r"x < 2 \text{ or } x > 3"),
        ("The answer is 5, since 2 + 3 = 5.", "5"),
        ("Therefore x = 5.", "5"),
        ("It is 413", "413"),
        ("Therefore the value is −5.", "−5"),
        ("Hence the area equals 12π square units.", "12π"),
        ("So it costs 1.5 million dollars in total.", "1.5 million"),
        ("So the chance we want is .5, as we hoped.", ".5"),
        ("So there are 10! ways.", "10!"),
        ("So we get **10**!", "10"),
        (r"<think>Maybe \boxed{3}.</think> The answer is 4.", "4"),
        (r"<think>Maybe \boxed{3}, but let me", None),
        ("Add 3 and 4.\n<answer>\n7\n</answer>", "7"),
        (r"It is \boxed{5}, in a \boxed{} as asked.", "5"),
        ("I only", "I only"),
        ("I and III", "I and III"),
        ("I don't know.", None),
        ("", None),
        ("...", None),
        (r"\boxed{}", None),
        (r"First \boxed{1}, but really \boxed{\frac{1}{", None),
        ("We could try either 3 or 4 here and see what", None),
        ("I am sorry, but I cannot help with that.", None),
    ],
)
def test_the_final_answer_is_found(sample, answer):
    assert final_answer(sample) == answer


@given(st.text(max_size=40), st.integers())
def test_a_closing_box_wins_over_whatever_came_before(before, value):
    final_answer(before)
    assert final_answer(rf"{before} \boxed{{{value}}}.") == str(value)
