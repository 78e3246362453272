"""Statements as text: taking one from a reply, putting it in a file, and varying it for the probes.

A statement is what stands between a theorem's name and its proof. Nothing else of a reply ever reaches Lean.
"""

import re
from fractions import Fraction
from importlib.resources import files
from string import Template

from refold.analysis.answers.reading import read
from refold.analysis.answers.relations import is_assignment
from refold.analysis.answers.trees import Node
from refold.analysis.answers.values import value_of
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.verifiers.lean.screening import screen_statement
from refold.runtime.verifiers.lean.text.outline import THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import Token, tokenize, with_depth

NAME = "claim"
MAX_CHARACTERS = 8000

_FILE = Template(files(__package__).joinpath("claim.lean").read_text("utf-8"))


def lean_file(statement: str, tactic: str, *, mathlib: bool) -> str:
    return "import Mathlib\n" * mathlib + _FILE.substitute(statement=statement, tactic=tactic)


def statement_in(reply: str) -> str:
    """That of the reply's main theorem, without any proof. Empty if it has none."""
    code = extract_code(reply, "lean", [NAME]) or ""
    theorems = [command for command in outline(code) if command.kind in THEOREMS]
    if not theorems:
        return ""
    main = max(theorems, key=_prominence)
    tokens = main.tokens[main.keyword + (1 if main.kind == "example" else 2) : main.body]
    return code[tokens[0].start : tokens[-1].end] if tokens else ""


def _prominence(theorem: Command) -> tuple[bool, bool, bool, int]:
    """Models put lemmas before the claim, and checks of their own after it."""
    is_open = theorem.tokens[-1].text == "sorry"
    return theorem.name.rpartition(".")[2] == NAME, is_open, theorem.kind == "theorem", theorem.start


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
    """The statement with a numeral of the answer changed wherever the answer occurs.

    One that never mentions the answer is its own rival. An answer with no numeral has no other.
    """
    reading = read(answer)
    digits = [found for part in reading.spelling for found in re.findall(r"\d{1,100}", part)]
    if not digits and (reading.tree is None or reading.tree.op != "number"):
        words = re.findall(r"[a-z]+", statement.lower().replace("π", " pi "))
        return [] if {reading.words, *map(str.lower, reading.spelling)} & set(words) else [statement]
    places = _mentions(statement, _rational(reading.tree), digits)
    if not places:
        return [statement]
    edges = [0, *(edge for token in places for edge in (token.start, token.end)), len(statement)]
    around = [statement[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    value = int(places[0].text)
    # A numeral that occurs elsewhere too makes many a sound claim hold at 0 or 1, as 2 ^ 100 % 7 = 2 does.
    least = 2 if len(places) > 1 else 0
    return [str(other).join(around) for other in (value + 1, value - 1, 2 * value + 3) if other >= least]


def _rational(tree: Node | None) -> Fraction | None:
    if tree and is_assignment(tree):
        tree = tree.args[1]
    value = value_of(tree) if tree else None
    is_small = isinstance(value, Fraction) and abs(value.numerator) + value.denominator < 10**100
    return value if is_small else None


def _mentions(statement: str, value: Fraction | None, digits: list[str]) -> list[Token]:
    """Where one numeral of the answer stands, be it written as its value or with its own digits.

    A rational answer must be there whole: 7 mentions neither −7 nor 7/2.
    """
    numerals = [token for token in tokenize(statement) if token.kind == "number"]

    def standing(text: str) -> list[Token]:
        return [token for token in numerals if token.text.lstrip("0") == text.lstrip("0")]

    written = [standing(each) for each in digits]
    if value is None:
        return next(filter(None, written), [])
    if value < 0 and "-" not in statement:
        return []
    below = re.compile(rf"[\s)]*(?::\s*\w+\s*\))?\s*/[\s(]*{value.denominator}\b")
    tops = standing(str(abs(value.numerator)))
    exact = [top for top in tops if value.denominator == 1 or below.match(statement, top.end)]
    return exact or (written[0] if written and all(written) else [])
