import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refold.events.checks import Limits, Task
from refold.runtime.judge.builtin import translate
from refold.runtime.verifiers.pool import open_pool

TRANSLATED = {
    "What is 12 * 34 + 5?": "413",
    "Compute 17 × 23 − 1,000.": "-609",
    r"Evaluate \(3 - 10 - (2 - 5)\).": "-4",
    r"What is $-2^2 + (-2)^2 - 2^{-1}$?": "-0.5",
    r"Compute $7 \div 2 \cdot 4$.": "14",
    r"Simplify: \[2\frac{1}{2} - \frac{.5}{0.\overline{3}}.\]": "1",
    r"Compute $2^{3^2} - 1^{100}$ without a calculator.": "511",
    r"Find the value of $|3-10| + \left|\frac{1}{2} - 1\right|$.": r"7\frac12",
    r"Evaluate $\lfloor -2.5 \rfloor + \lceil 7/2 \rceil + \sqrt{144}$.": "13",
    r"Compute $\frac{10!}{7!} + \dbinom{6}{2}$.": "735",
    r"Compute $\frac{\gcd(12,102)}{4}$.": "3/2",
    r"Find the remainder when $7^{2024}$ is divided by 1000.": "401",
    r"What is the remainder when $3 - 10$ is divided by $5$?": "3",
    r"Compute $2^{100} \bmod 7$.": "2",
    r"Compute $2^{100} + 1 \pmod{7}$.": "3",
    "What is the least common multiple of 4, 6, and 10?": "60",
    "Compute gcd(84, 36) * (1 + 2).": "36",
    "What is the gcd of 84 and 36?": "12",
    "What is the units digit of $3 - 10$?": "7",
    "How many positive divisors does 36 have?": "9",
    "Find the sum of the positive divisors of $28$.": "56",
    "What is 7 divided by 2?": "3.5",
    r"Compute $17_8 + 1_8$. Express your answer in base $8$.": "20_8",
    "Solve 3x + 5 = 20 for x.": "x = 5",
    "Solve for x: 2(x - 1) = x/3": r"\frac{6}{5}",
    "For what value of $t$ is $0.5t - 1 = 2$?": "6",
    "If $x + y = 10$ and $x - y = 4$, what is $xy$?": "21",
    r"Find $y$ if \begin{align*} x + y &= 10, \\ x - y &= 4. \end{align*}": "3",
    r"Let $f(x) = x^2 - 1$ and $g(x, y) = x - y$. Find $g(f(3), 1 - 2)$.": "9",
    "If $f(x) = 2x + 1$ and $y = 3$, find $f(y)$.": "7",
    r"What is the value of $\frac{1}{a} - a$ when $a = -2$?": "1.5",
    "12*34+5": "413",
    "What is 12 x 34?": "408",
    r"$12 \times 34 = ?$": "408",
    "What is -7 mod 3?": "2",
    "Compute 7^100 (mod 13).": "9",
    r"What is $20\%$ of $50$?": "10",
    "How much is 3 divided by 1/2?": "6",
    "What does 2 to the power of 10 equal?": "1024",
    "What is 12 squared?": "144",
    "What is the square root of 144?": "12",
    "What is 5 choose 2?": "10",
    "Find the gcd of 1,000 and 150.": "50",
    "Find the value of x in the equation 2x+3=11.": "4",
    "If 2x+3=11 what is x?": "4",
    "Evaluate 3x+1 at x=2.": "7",
}

LEFT_ALONE = [
    "A stall has 3 crates of 4 pears. What is 3 + 4?",
    "What is 2 + 2 in a field with three elements?",
    "What is twice $3 + 4$?",
    "Compute $10/3$. Round your answer to the nearest integer.",
    r"Express $\frac{1}{4}$ as a percent.",
    "What is 50 + 10%?",
    "What is 20% of 50 + 1?",
    "What is 3 + 1 times 2?",
    "What is 12 divided by 2 + 1?",
    "What is 12 divided by 2 * 3?",
    "What is 10 minus 3 + 2?",
    "What is -3 squared?",
    "What is the square root of 9 + 16?",
    "What is 9^1/2?",
    "Find the gcd of 120,180 and 240.",
    "Compute gcd(1,000, 250).",
    "What is 2 of 3?",
    "Find the sum of all solutions of x^2 = 4.",
    r"Compute $1 + 2 + \dots + 100$.",
    "Compute 1 + 2 + ... + 100.",
    r"Compute $\frac{1}{2 - 2}$.",
    "Compute $0^0$.",
    "Compute $4^{1/2}$.",
    r"Compute $\sqrt{2} \cdot \sqrt{2}$.",
    "Compute $9^{9^{9^9}}$.",
    "Compute $(10^9)!$.",
    "Compute $5!!$.",
    r"Compute $\binom{3}{5}$.",
    "Compute $6/2(1+2)$.",
    "Compute 3 ÷ 1/2.",
    "Compute 3 x (4 + 1).",
    "Compute $5^23^2$.",
    "Compute $[3.7] + [2.1]$.",
    r"Compute $10 + 17 \bmod 5$.",
    r"Compute $3^{-1} \pmod{7}$.",
    "Find the remainder when $x^2 + 1$ is divided by $x - 1$.",
    "Find the remainder when $7$ is divided by $0$.",
    "Compute $17_8 + 1_8$.",
    "What is 15 + 17 in base 8?",
    "Compute $(1 + i)^2$.",
    r"Compute $2\pi$.",
    r"Compute $\sin 30$.",
    "Solve for $x$: $x^2 = 4$.",
    r"Solve for $x$: $\frac{1}{x} = 0$.",
    "Solve for $x$: $|x| = 4$.",
    "Solve for $x$: $2x < 4$.",
    "Solve $x + y = 4$.",
    "If $P(2) = 6$, find $P(3)$.",
    "If $f(a) = 6$ and $a = 2$, find $f(3)$.",
    "What is the units digit of $213_6 + 14_6$ in base 6?",
    "Compute $101_2 + 11$ in base 2.",
    "Evaluate $2nd$ if $n = 2$ and $d = 5$.",
    "Evaluate $3x10^2$ if $x = 2$.",
    "If $A = 2$ and $B = 3$, what is $1AB$?",
    "What is $0.1(6)$?",
    "If $f(x) = 2x$ and $f(x) = 7$, find $f(1)$.",
    "If $f(x) = f(x) + 1$, find $f(1)$.",
    "If $f(x) = x + 1$, find $f^{-1}(2)$.",
    "If $AB = 5$ and $BC = 3$, find $AC$.",
    "If $x = 1$ and $x = 2$, find $x$.",
    "Compute $2 + 2",
    "",
]


async def holding(statements):
    """Which of some statements Lean proves. All must be well typed."""
    async with open_pool(1) as pool:
        proofs = ("grind" if each.startswith("(") else "decide +kernel" for each in statements)
        stated = "".join(f"theorem t{n} {each} := by\n  {{}}\n" for n, each in enumerate(statements))
        typed = await pool.examine(Task("typed", "", "lean", stated.replace("{}", "sorry")), Limits())
        assert [each.message for each in typed.check.diagnostics if each.severity == "error"] == []
        failing = (await pool.examine(Task("proved", "", "lean", stated.format(*proofs)), Limits())).failing
    return [f"t{n}" not in failing for n in range(len(statements))]


async def assert_faithful(answers):
    pairs = {problem: translate(problem) for problem in answers}
    assert [problem for problem, found in pairs.items() if found is None] == []
    held = await holding(
        [each for problem, found in pairs.items() for each in found.statements(answers[problem])]
    )
    verdicts = dict(zip(answers, zip(held[::2], held[1::2], strict=True), strict=True))
    assert [problem for problem, verdict in verdicts.items() if verdict != (True, False)] == []


async def test_lean_proves_the_right_answer_and_not_its_rival():
    await assert_faithful(TRANSLATED)


def random_expression(draw, depth):
    """LaTeX with its value, worked out independently of the parser."""
    if depth == 0:
        value = draw.randint(1, 12)
        return draw.choice([(str(value), Fraction(value)), (f"{value}.5", value + Fraction(1, 2))])
    (a, x), (b, y) = random_expression(draw, depth - 1), random_expression(draw, draw.randrange(depth))
    choices = [
        (f"{a} + {b}", x + y),
        (f"{a} - ({b})", x - y),
        (rf"-({a}) \cdot ({b})", -x * y),
        (f"({a})^2", x**2),
        (rf"\left|{a}\right|", abs(x)),
        (rf"\lfloor {a} \rfloor", Fraction(math.floor(x))),
        *([(rf"\frac{{{a}}}{{{b}}}", x / y), (f"({b})^{{-2}}", y**-2)] if y else []),
    ]
    return draw.choice(choices)


async def test_random_arithmetic_means_in_lean_what_it_means_on_paper():
    expressions = (random_expression(random.Random(seed), 3) for seed in range(40))
    await assert_faithful({f"Compute ${text}$.": str(value) for text, value in expressions})


@pytest.mark.parametrize("problem", LEFT_ALONE)
def test_what_is_not_plainly_understood_is_left_alone(problem):
    assert translate(problem) is None


@pytest.mark.parametrize(
    "answer", ["4 cm", r"400\%", "y = 4", "2x", r"\sqrt{17}", "4, 5", "1/0", "9^{9^9}", "yes"]
)
def test_only_a_plain_number_is_claimed(answer):
    assert translate("Solve for $x$: $2x = 8$.").statements(answer) is None


PIECES = r"""Compute If and , . $ $ x f(x) f(2) = + - / ^ ( ) { } 2 0 .5 1_2 ! \frac \gcd \bmod \sqrt \binom
| \\ & find solve for the remainder when is divided by in base \[ \]""".split()


@settings(max_examples=400)
@given(
    st.sampled_from(["Compute $@$.", "If $@$, find $x$.", "@"]), st.lists(st.sampled_from(PIECES), max_size=7)
)
def test_any_text_is_translated_or_left_alone(frame, pieces):
    found = translate(frame.replace("@", " ".join(pieces)))
    assert found is None or found.statements("1")[0].endswith(("= 1", "^ 0"))
