"""Classing sampled answers, beside math-verify doing the same. Imports are left out on both sides."""

import argparse
from collections.abc import Sequence

from measuring import Row, cpu_of, print_rows, read_options

from refold.runtime.judge.demo import generate_problems
from refold.runtime.judge.problem_judge import class_samples
from refold.runtime.judge.problems import read_problems


def class_with_math_verify(samples: Sequence[str]) -> list[object]:
    """Each distinct sample is parsed once, and joins the first class whose first member it equals."""
    from math_verify import parse, verify

    firsts: list[object] = []
    for sample in filter(None, dict.fromkeys(samples)):
        parsed = parse(sample if "\\boxed" in sample else f"${sample}$")
        if not any(verify(first, parsed) for first in firsts):
            firsts.append(parsed)
    return firsts


def measure(options: argparse.Namespace) -> list[Row]:
    problems = read_problems(options.problems) if options.problems else generate_problems(500)
    samples = [problem.samples for problem in problems]
    warm_up = [r"\sqrt{99991}", r"\frac{99991}{\pi}"]
    class_samples(warm_up, None)
    class_with_math_verify(warm_up)
    ours = cpu_of(lambda: [class_samples(each, None) for each in samples])
    theirs = cpu_of(lambda: [class_with_math_verify(each) for each in samples])
    work = f"classing {sum(map(len, samples)):,} {'given' if options.problems else 'simulated'} samples"
    return [Row(work, "math-verify, each distinct sample once", ours, theirs, "CPU-s", 2)]


if __name__ == "__main__":
    print_rows(measure(read_options()))
