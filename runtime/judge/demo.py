"""From problems to a certificate with real Lean and no key: generated problems, and a simulated sampler."""

import random
from collections.abc import Callable
from fractions import Fraction
from math import comb, gcd
from pathlib import Path

from refold.analysis.judging.certification import Certification, certify
from refold.analysis.judging.evidence import run_evidence
from refold.events.judging import JudgeSettings
from refold.events.reader import open_reader
from refold.events.runs import Outcome
from refold.runtime.judge.job import judge
from refold.runtime.judge.problems import Problem
from refold.runtime.runs.execution import Facilities

SAMPLER = "simulated, not drawn from a model"
SAMPLES = 16

# A problem, its answer, and the answer of one who makes the usual slip.
Posed = tuple[str, Fraction | int, Fraction | int]


async def judge_demo(
    log: Path, count: int = 120, facilities: Facilities = Facilities()
) -> tuple[Certification, Outcome]:
    settings = JudgeSettings(sampled_by=SAMPLER)
    _, outcome = await judge(
        generate_problems(count), log, settings, name="judge-demo", facilities=facilities
    )
    with open_reader(log) as reader:
        return certify(run_evidence(reader, outcome.run)), outcome


def generate_problems(count: int, seed: int = 0) -> list[Problem]:
    """One kind in seven is a word problem, which the built-in formalizer leaves alone."""
    draw = random.Random(seed)
    problems = []
    for number in range(1, count + 1):
        subject, pose = draw.choice(_KINDS)
        text, answer, slip = pose(draw)
        samples = _simulate(draw, Fraction(answer), Fraction(slip))
        problems.append(Problem(f"generated-{seed}-{number}", text, str(answer), samples, subject))
    return problems


def _simulate(draw: random.Random, answer: Fraction, slip: Fraction) -> tuple[str, ...]:
    """Most problems are easy for this sampler. On some it agrees with itself on the slip."""
    skill = draw.betavariate(6, 0.6) if draw.random() < 0.8 else draw.betavariate(1, 4)
    errors = draw.choices([slip, answer + 1, None], weights=[8, 1, 1], k=SAMPLES)
    return tuple(_solution(draw, answer if draw.random() < skill else error) for error in errors)


def _solution(draw: random.Random, value: Fraction | None) -> str:
    if value is None:
        return "This simulated solution breaks off before it reaches anything."
    as_fraction = rf"\frac{{{value.numerator}}}{{{value.denominator}}}"
    spelling = draw.choice([str(value), as_fraction if value.denominator > 1 else str(value)])
    return rf"This simulated solution ends in $\boxed{{{spelling}}}$."


def _arithmetic(draw: random.Random) -> Posed:
    a, b, c = (draw.randint(11, 99) for _ in range(3))
    return rf"Compute ${a} + {b} \cdot {c}^2$.", a + b * c**2, (a + b) * c**2


def _fractions(draw: random.Random) -> Posed:
    a, b, c, d = (draw.randint(2, 19) for _ in range(4))
    text = rf"What is $\frac{{{a}}}{{{b}}} + \frac{{{c}}}{{{d}}}$? Express your answer as a common fraction."
    return text, Fraction(a, b) + Fraction(c, d), Fraction(a + c, b + d)


def _remainder(draw: random.Random) -> Posed:
    base, power, modulus = draw.randint(2, 30), draw.randint(20, 200), draw.randint(7, 97)
    text = f"Find the remainder when ${base}^{{{power}}}$ is divided by ${modulus}$."
    return text, pow(base, power, modulus), pow(base, power % modulus, modulus)


def _divisor(draw: random.Random) -> Posed:
    common = draw.randint(2, 30)
    a, b = 2 * common * draw.randint(2, 60), 2 * common * draw.randint(2, 60)
    return f"Find the greatest common divisor of ${a}$ and ${b}$.", gcd(a, b), gcd(a, b) // 2


def _binomial(draw: random.Random) -> Posed:
    n, k = draw.randint(9, 30), draw.randint(2, 6)
    return rf"Compute $\binom{{{n}}}{{{k}}}$.", comb(n, k), comb(n, k - 1)


def _equation(draw: random.Random) -> Posed:
    a, b, c = draw.randint(2, 12), draw.randint(1, 40), draw.randint(41, 99)
    return f"Solve for $x$: ${a}x + {b} = {c}$.", Fraction(c - b, a), Fraction(c + b, a)


def _story(draw: random.Random) -> Posed:
    crates, each, sold = draw.randint(4, 20), draw.randint(6, 30), draw.randint(2, 23)
    text = f"A stall has {crates} crates of {each} pears and sells {sold} pears. How many pears are left?"
    return text, crates * each - sold, crates * each


_KINDS: list[tuple[str, Callable[[random.Random], Posed]]] = [
    ("arithmetic", _arithmetic),
    ("arithmetic", _fractions),
    ("number theory", _remainder),
    ("number theory", _divisor),
    ("counting", _binomial),
    ("linear equations", _equation),
    ("word problems", _story),
]
