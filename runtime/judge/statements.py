"""Statements as text: taking one from a reply, putting it in a file, and varying it for the probes.

A statement is what stands between a theorem's name and its proof. Nothing else of a reply ever reaches Lean.
"""

import re
from fractions import Fraction
from importlib.resources import files
from string import Template

from refold.analysis.answers.reading import read
from refold.analysis.answers.values import value_of
from refold.runtime.models.extraction import extract_code
from refold.runtime.verifiers.lean.outline import outline
from refold.runtime.verifiers.lean.screening import screen_statement
from refold.runtime.verifiers.lean.tokens import tokenize, with_depth

NAME = "claim"
MAX_CHARACTERS = 8000

_FILE = Template(files(__package__).joinpath("claim.lean").read_text("utf-8"))


def lean_file(statement: str, tactic: str, *, mathlib: bool) -> str:
    return "import Mathlib\n" * mathlib + _FILE.substitute(statement=statement, tactic=tactic)


def statement_in(reply: str) -> str:
    """That of the reply's last theorem, without any proof. Empty if it has none."""
    code = extract_code(reply, "lean") or ""
    theorems = [command for command in outline(code) if command.kind in ("theorem", "lemma", "example")]
    if not theorems:
        return ""
    last = theorems[-1]
    tokens = last.tokens[last.keyword + (1 if last.kind == "example" else 2) : last.body]
    return code[tokens[0].start : tokens[-1].end] if tokens else ""


def objection(statement: str) -> str:
    """Why Lean may not be shown this statement. Empty if it may."""
    if len(statement) > MAX_CHARACTERS:
        return f"It is longer than the limit of {MAX_CHARACTERS} characters."
    reasons = screen_statement(f"theorem {NAME} {statement}")
    return f"It {', and '.join(reasons)}." if reasons else ""


def absurd(statement: str) -> str | None:
    """The claim that the hypotheses contradict each other. None if there are no binders and no premises."""
    outer = [token for _, token, depth in with_depth(list(tokenize(statement))) if depth == 0]
    colons = [token for token in outer if token.text == ":"]
    marks = colons[:1] + [token for token in outer if token.text == "→"]
    return f"{statement[: marks[-1].end]} False" if marks and marks[-1].start else None


def rivals(statement: str, answer: str) -> list[str]:
    """The statement with a numeral of the answer changed wherever it occurs.

    One that never mentions the answer is its own rival. An answer with no numeral has none.
    """
    numerals = _numerals(answer)
    written = [token for token in tokenize(statement) if token.kind == "number"]
    present = {token.text for token in written}
    numeral = next((each for each in numerals if each in present), None)
    if numeral is None:
        return [statement] if numerals else []
    places = [token for token in written if token.text == numeral]
    edges = [0, *(edge for token in places for edge in (token.start, token.end)), len(statement)]
    around = [statement[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    value = int(numeral)
    # A numeral that occurs elsewhere too makes many a sound claim hold at 0 or 1, as 2 ^ 100 % 7 = 2 does.
    least = 2 if len(places) > 1 else 0
    return [str(other).join(around) for other in (value + 1, value - 1, 2 * value + 3) if other >= least]


def _numerals(answer: str) -> list[str]:
    """As the answer writes them, and as its value would be written: 0.5 may appear as 1 / 2."""
    reading = read(answer)
    value = value_of(reading.tree) if reading.tree else None
    exact = [abs(value.numerator)] if isinstance(value, Fraction) and abs(value.numerator) < 10**100 else []
    written = [digits for part in reading.spelling for digits in re.findall(r"\d{1,100}", part)]
    return [*map(str, exact), *written, *(digits.lstrip("0") for digits in written if digits.strip("0"))]
