import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refold.analysis.answers import classify, is_correct, same_answer

CASES = Path(__file__).parent / "cases"
PIECES = (
    r"0 1 2 9 10 .5 99999 x y e i \pi + - * / ^ ! _ , . ( ) [ ] { } \{ \} | = < \le \in \cup \pm : "
    r"\% ^\circ \$ "
    r"\frac \sqrt \binom \sin \ln \log \tan \exp \gcd \infty \lfloor \rfloor \text{cm} or \approx \\ & \pmod "
    r"\begin{pmatrix} \end{pmatrix} \overline{3} \emptyset million"
).split()
soup = st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join)


def labelled_pairs():
    for line in (CASES / "answers.jsonl").read_text().splitlines():
        yield tuple(json.loads(line).values())
    for line in (CASES / "more_answers.txt").read_text().splitlines()[1:]:
        same = "  ==  " in line
        yield *line.split("  ==  " if same else "  !=  "), same


def test_every_labelled_pair_is_judged_rightly_both_ways():
    wrong = [
        (a, b, same) for a, b, same in labelled_pairs() if not same_answer(a, b) == same_answer(b, a) == same
    ]
    assert wrong == []


def test_threads_agree_with_the_labels():
    pairs = [(a + " ", b + "  ", same) for a, b, same in labelled_pairs()]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda pair: same_answer(*pair[:2]), pairs)) == [pair[2] for pair in pairs]


def test_hostile_answers_neither_hang_nor_run_off_the_main_thread(tmp_path):
    hostile = [
        "9^{9^{9^9}}",
        "9**9**9**9",
        "(10^{9})!",
        "((9!)!)!",
        r"\binom{10^{30}}{10^{15}}",
        r"\binom{2^{39000}}{3000}",
        r"e^{e^{e^{e^{e}}}}",
        r"\pi^{10^{40}}",
        r"\sin(10^{10000})",
        r"\sqrt[10^{-30}]{7}",
        r"\lfloor 10^{999999999} \rfloor",
        "x^{x^{x^{x}}}",
        "(x+y+z+1)^{99999}",
        "1e999999999",
        "9" * 100_000,
        "9" * 999,
        "(" * 400 + "1" + ")" * 400,
        "{" * 100_000,
        "2^" * 400 + "2",
        r"\sin" * 200 + " 1",
        r"\{" * 20 + r"\pm1" + r",1\}" * 20,
        "+".join(f"(x/{n})^{{999}}" for n in range(2, 70)),
        ",".join(["3000!"] * 160),
        "__import__('pathlib').Path('ran').touch()",
        r"\text{__import__('pathlib').Path('ran').touch()}",
        "open('ran','w')",
    ]
    script = (
        "import json, sys; from concurrent.futures import ThreadPoolExecutor\n"
        "from refold.analysis.answers import classify, final_answer\n"
        "answers = json.load(sys.stdin); list(map(final_answer, answers))\n"
        "print(len(set(ThreadPoolExecutor().submit(classify, answers).result())))"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, input=json.dumps(hostile), text=True, capture_output=True, cwd=tmp_path, timeout=300
    )
    assert done.stdout.strip() == str(len(hostile) - 1), done.stderr  # the two towers of nines are one class
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=600)
@given(soup | st.text(max_size=12), soup)
def test_any_two_texts_get_the_same_verdict_both_ways(a, b):
    assert same_answer(a, b) == same_answer(b, a)
    assert same_answer(a, f" {a}")


@given(st.fractions(), st.fractions(), st.integers(1, 50))
def test_fractions_agree_exactly_when_they_are_equal(a, b, scale):
    written = rf"\frac{{{a.numerator * scale}}}{{{a.denominator * scale}}}"
    assert same_answer(written, str(a))
    assert same_answer(written, str(b)) == (a == b)
    assert not same_answer(written, str(a + Fraction(1, 10**60)))


@given(st.integers(1, 99), st.integers(1, 99), st.integers(1, 9999))
def test_surds_agree_exactly_when_their_squares_do(outside, inside, other):
    written = rf"{outside}\sqrt{{{inside}}}"
    assert same_answer(written, rf"\sqrt{{{outside**2 * inside}}}")
    assert same_answer(written, rf"\sqrt{{{other}}}") == (other == outside**2 * inside)


@pytest.mark.parametrize(
    ("answer", "right"), [("52", True), ("52_{8}", True), ("42", False), ("52_6", False)]
)
def test_a_gold_in_a_base_takes_its_bare_digits(answer, right):
    assert is_correct(answer, "52_8") == right


SPELLINGS = ["5", "5.0", r"5\text{ cm}", r"5\text{ km}", "x=5", "y=5", r"500\%", "500", "6", None]


@given(st.lists(st.sampled_from(SPELLINGS), max_size=12), st.randoms())
def test_classes_ignore_order_and_all_their_members_agree(answers, random):
    labels = dict(zip(answers, classify(answers), strict=True))
    shuffled = random.sample(answers, len(answers))
    assert classify(shuffled) == [labels[answer] for answer in shuffled]
    given_answers = [answer for answer in labels if answer]
    assert all(same_answer(a, b) for a in given_answers for b in given_answers if labels[a] == labels[b])


def test_a_class_is_named_by_its_commonest_spelling():
    assert classify(["0.5", "1/2", None, "1/2", "2"]) == ["1/2", "1/2", None, "1/2", "2"]
