"""What the text of a proved statement gives away, and the other answers that it is to be tried on."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from msgspec.structs import replace

from refold.analysis.answers.reading import COUNTING, read
from refold.analysis.answers.relations import is_assignment
from refold.analysis.answers.trees import Node
from refold.analysis.answers.values import value_of
from refold.events.base import Record
from refold.runtime.judge.statements import Claim
from refold.runtime.verifiers.lean.text.tokens import Token, tokenize, with_depth

_NUMBER = re.compile(r"\d{1,100}(?:\.\d{1,100})?")
_NUMBER_WORDS = dict(zip(COUNTING, range(len(COUNTING)), strict=True))
_NUMBER_WORDS |= {"half": 2, "twice": 2, "double": 2, "triple": 3, "third": 3, "quarter": 4, "dozen": 12}
_CONNECTIVES = frozenset(["∨", "∧", "↔", "∃", "¬", "if", "\\", "<", ">", "!"])


class Rival(Record, frozen=True):
    """Statements of another answer. If all of them hold, the proved statement does not single out its own."""

    claims: tuple[Claim, ...]
    tactic: str = ""  # by default, the proof that was found


def has_hypotheses(claim: Claim) -> bool:
    return bool(claim.parts[0] or "variable" in claim.preamble or re.search("→|->|∀", claim.statement))


def equated_to(claim: Claim, name: str) -> bool:
    return [name] in _sides(claim)


def is_circular(claim: Claim, problem: str) -> bool:
    """Whether its conclusion is one of its hypotheses, or has the same text on both sides.

    `3 / 8 = 3 / 8` is not, if the problem gives the 3 and the 8.
    """
    if not (sides := _sides(claim)):
        return False
    left, right = sides
    if left == right:
        numerals = _NUMBER.findall(" ".join(left))
        return len(numerals) < 2 or not set(numerals) <= set(_NUMBER.findall(problem))
    return any(each in ([*left, "=", *right], [*right, "=", *left]) for each in _hypotheses(claim))


def is_unrelated(claim: Claim, problem: str) -> bool:
    """Whether the problem has numbers and the statement uses none, as when the model did the work itself."""
    written = _NUMBER.findall(problem) + _NUMBER.findall(
        re.sub(r"(?<=\d)(?:,\\!|\{,\}|\\,|,)(?=\d)", "", problem)
    )
    if not written:
        return False
    numbers = {Fraction(each) / scale for each in written for scale in ((1, 100) if "%" in problem else (1,))}
    spellings = [*written, *re.findall(r"\d+", problem), *"".join(re.findall(r"frac ?(\d\d)", problem))]
    spellings += [str(part) for each in numbers for part in (each.numerator, each.denominator) if part > 1]
    spellings += [
        str(_NUMBER_WORDS[word]) for word in re.findall("[a-z]+", problem.lower()) if word in _NUMBER_WORDS
    ]
    text = f"{claim.preamble}\n{claim.statement}"
    code = " ".join(token.text for token in tokenize(text) if token.kind != "name").replace(" . ", ".")
    return set(map(_significant, spellings)).isdisjoint(map(_significant, _NUMBER.findall(code)))


def _significant(numeral: str) -> str:
    """So that 10% matches 0.1, and $6.30 matches 630 cents."""
    return numeral.replace(".", "").strip("0")


def rivals(claim: Claim, answer: str, problem: str) -> list[Rival]:
    """Of a statement that was written for this answer: the same with a numeral of the answer changed.

    One that ends in some other number is its own rival. One that spells the answer in its own way has none.
    """
    reading, statement = read(answer), claim.statement
    digits = [found for part in reading.spelling for found in re.findall(r"\d{1,100}", part)]
    tree = reading.tree.args[1] if reading.tree and is_assignment(reading.tree) else reading.tree
    places = _mentions(statement, _rational(tree), digits)
    if not places:
        return [Rival((claim,))] if _ends_in_another(claim, tree, problem) else []

    def changed(tokens: Sequence[Token], other: int) -> Claim:
        edges = [0, *(edge for token in tokens for edge in (token.start, token.end)), len(statement)]
        around = [statement[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        return replace(claim, statement=str(other).join(around))

    value = int(places[0].text)
    # A numeral that occurs elsewhere too makes many a sound claim hold at 0 or 1, as 2 ^ 100 % 7 = 2 does.
    least = 2 if len(places) > 1 else 0
    # If the problem has the numeral too, only the last may be the answer: max 3 7 = 7.
    is_given = len(places) > 1 and str(value) in re.findall(r"\d+", problem)
    choices = (places, places[-1:]) if is_given else (places,)
    others = (other for other in (value + 1, value - 1, 2 * value + 3) if other >= least)
    return [Rival(tuple(changed(tokens, other) for tokens in choices)) for other in others]


def _rational(tree: Node | None) -> Fraction | None:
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


def _ends_in_another(claim: Claim, answer: Node | None, problem: str) -> bool:
    """As `3 + 4 = 7` does for the answer 8: the model has corrected the answer that it was shown.

    An angle is often stated by its cosine, a percentage as a fraction, and any condition as `... = 0`.
    """
    sides, value = _sides(claim), _rational(answer)
    if not sides or value is None or re.search(r"angle|degree|\\circ|°", problem):
        return False
    stated = "".join(sides[1])
    if not re.fullmatch(r"-?\d{1,100}(?:\.\d{1,100}|/[1-9]\d{0,100})?", stated):
        return False
    return Fraction(stated) not in (0, value, 100 * value, value / 100)


def _clauses(proposition: str) -> list[list[Token]]:
    """Its premises and local definitions, and last its conclusion."""
    clauses: list[list[Token]] = [[]]
    for _, token, depth in with_depth(list(tokenize(proposition.replace("->", "→")))):
        if depth == 0 and token.text in ("→", ";", ","):
            clauses.append([])
        else:
            clauses[-1].append(token)
    return clauses


def _sides(claim: Claim) -> list[list[str]]:
    """Of the conclusion, if that is one equation."""
    *before, conclusion = _clauses(claim.parts[1])
    outer = [(index, token.text) for index, token, depth in with_depth(conclusion) if depth == 0]
    equals = [index for index, text in outer if text == "="]
    is_exists = any(token.text == "∃" for clause in before for token in clause)
    if len(equals) != 1 or is_exists or _CONNECTIVES & {text for _, text in outer}:
        return []
    return [_plain(conclusion[: equals[0]]), _plain(conclusion[equals[0] + 1 :])]


def _hypotheses(claim: Claim) -> Iterator[list[str]]:
    binders, proposition = claim.parts
    group: list[Token] = []
    for _, token, depth in with_depth(list(tokenize(binders))):
        if depth:
            group.append(token)
        elif group:
            yield _plain(group[next((at + 1 for at, each in enumerate(group) if each.text == ":"), 0) :])
            group = []
    for clause in _clauses(proposition)[:-1]:
        words = _plain(clause)
        is_definition = words[:1] == ["let"] and ":=" in words
        yield [words[1], "=", *words[words.index(":=") + 1 :]] if is_definition else words


def _plain(tokens: Sequence[Token]) -> list[str]:
    """Without round brackets and the types of numbers."""
    return re.sub(r": \S+ \)|[()]", "", " ".join(token.text for token in tokens)).split()
