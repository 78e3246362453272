"""The values in a file of problems: texts, samples and golds. A gold that could be misread is refused."""

import math
import re
from dataclasses import replace
from decimal import Decimal

from refold.analysis.answers import final_answer, is_correct
from refold.events.errors import RefoldError
from refold.runtime.files.numerals import Mark, readings
from refold.runtime.files.rows import Row

GOLDS = ("answer", "gold", "final_answer", "gold_answer", "ground_truth", "expected_answer", "target")

_MISSING = ("nan", "n/a", "#n/a", "null", "<na>")
_TEXT_KEYS = ("content", "text", "completion", "response", "generation", "message")
_COMMA_NUMBER = re.compile(r"[-+−]?\d[\d.]*,\d+")
_PRINTED_LIST = re.compile(r"""\[\s*(['"]).*\1\s*\]""", re.DOTALL)
_MONTHS = "jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz]"
# What a spreadsheet makes of 1/2, and of a number of twelve digits.
_MANGLED = re.compile(
    rf"(?i:\d\d?[-.] ?(?:{_MONTHS})|(?:{_MONTHS})-\d\d)|\d\d?[./]\d\d?[./]20\d\d"
    r"|\d[.,]\d{5}E\+[1-9]\d|#[A-Z/0]+[!?]"
)


def text_of(value: object, place: str, key: str) -> str:
    """A text that may have been saved as a number. Empty if it is missing."""
    if isinstance(value, list | dict):
        raise RefoldError(f"{place}: {key} must be text or a number, not {str(value)[:60]}.")
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{Decimal(repr(value)):f}".removesuffix(".0")
    return "" if value is None else str(value).strip()


def message_text(value: object, place: str, key: str, role: str) -> str:
    """As `text_of`, of what may be a message, its parts, or a chat whose last turn of `role` is meant."""
    for _ in range(6):  # a chat, its message, that one's parts, and to spare
        if isinstance(value, dict) and (held := next(filter(value.__contains__, _TEXT_KEYS), None)):
            value = value[held]
        elif isinstance(value, list) and all(isinstance(each, dict) for each in value):
            turns = [each for each in value if each.get("role") == role]
            texts = (each["text"] for each in value if isinstance(each.get("text"), str))
            value = turns[-1] if turns else "\n".join(texts)
        else:
            break
    return text_of(value, place, key)


class Cells:
    """Reads the answers of one file. `separator` is that of a CSV file, and `decimal` what its user said."""

    def __init__(self, separator: str | None, decimal: Mark | None) -> None:
        self._separator = separator
        self._decimal = decimal

    def sample(self, row: Row, value: object) -> str:
        return self._with_point(row, message_text(value, row.place, "a sample", "assistant"))

    def gold(self, row: Row) -> str | None:
        given = {key: gold for key in GOLDS if (gold := self._gold(row, key, row.values.get(key)))}
        if isinstance(reward := row.values.get("reward_model"), dict):  # as verl's data sets have it
            given |= {"reward_model": self._gold(row, "ground_truth", reward.get("ground_truth"))}
        if not given and not any(key in row.values for key in GOLDS):
            worked = text_of(row.values.get("solution"), row.place, "solution")
            return final_answer(worked) if "####" in worked or "\\boxed" in worked else None
        first, gold = next(iter(given.items()), ("", ""))
        for key, other in given.items():
            if not (is_correct(other, gold) or is_correct(gold, other)):
                raise row.error(
                    f"{first} is {gold[:40]!r} and {key} is {other[:40]!r}, and either could be the gold. "
                    "Keep one. A model's answer goes in a column named sample."
                )
        return gold or None

    def check_comma(self, place: str, gold: str, samples: tuple[str, ...]) -> None:
        """In any file, 2,5 is not taken for a list if the samples say 2.5 and never 2, 5."""
        if self._decimal or not _COMMA_NUMBER.fullmatch(gold):
            return
        answers = set(filter(None, map(final_answer, set(samples))))
        if not any(is_correct(each, gold) for each in answers) and any(
            is_correct(each, _pointed(gold)) for each in answers
        ):
            raise RefoldError(f"{place}: {_ambiguity(gold)}")

    def _gold(self, row: Row, key: str, value: object) -> str:
        if isinstance(value, str) and _PRINTED_LIST.fullmatch(value.strip()):
            value = replace(row, values={key: value}).items(key)
        if isinstance(value, list) and len(value) > 1:
            raise row.error(
                f"{key} must be text or a number, not the list {str(value)[:60]}, which could hold the parts "
                'of one answer or its spellings. Write "1, 2" for parts, or keep one spelling.'
            )
        value = next(iter(value), None) if isinstance(value, list) else value
        if any(mark in str(value) for mark in "\f\b") or re.search(
            r"\t(imes|ext|heta|an|frac)|\right", str(value)
        ):
            raise row.error(f"{key} holds a control character. In JSON, write \\frac as \\\\frac.")
        text = text_of(value, row.place, key)
        if self._separator and _MANGLED.fullmatch(text):
            raise row.error(
                f"{key} is {text!r}, which a spreadsheet makes of a fraction, a long number or a formula. "
                f"Format the column as text and enter it again, or write ${text}$ if it is meant."
            )
        if "####" in text or "\\boxed" in text or ("\n" in text and "\\begin" not in text):
            if (stated := final_answer(text)) is None:
                raise row.error(f"{key} is a worked solution, and no final answer can be found in it.")
            return stated
        return "" if text.lower() in _MISSING else self._with_point(row, text)

    def _with_point(self, row: Row, text: str) -> str:
        if self._separator and re.match(r"'[-+=@]", text):  # how a sheet keeps text from being computed
            text = text[1:]
        if self._decimal == "," and re.fullmatch(r"[-+−\d.,]+", text) and "," in readings(text):
            return _pointed(text)
        if self._decimal is None and self._separator in (";", "\t") and _COMMA_NUMBER.fullmatch(text):
            raise row.error(_ambiguity(text))
        return text


def _pointed(number: str) -> str:
    return number.replace(".", "").replace(",", ".")


def _ambiguity(number: str) -> str:
    return (
        f"{number!r} could be {_pointed(number)}, or have a comma between items or thousands. "
        "Name the decimal mark: --decimal , or --decimal ."
    )
