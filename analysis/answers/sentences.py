"""The answer that one sentence of a solution gives."""

import re

from refold.analysis.answers.reading import MAX_CHARACTERS, read
from refold.analysis.answers.units import SCALES

_MATH = re.compile(r"\$\$?([^$]+)\$\$?|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_NUMBER = re.compile(rf"(?<!\S)[^\s\d]*+\d\S*+(?: (?:{'|'.join(SCALES)})\b)?")  # with all that touches it
_WORD = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{2,}\b")
_SENTENCE_END = re.compile(
    r"(?<![.\s][a-z])\.\s+(?=[A-Z])|(?:(?<=\.\$\$)|(?<=\.\$)|(?<=\.\\\]))\s+(?=[A-Z])|\n"
)
_REASON = re.compile(r",? (?:because|since) |, (?:as|which) ")
_SPEECH = re.compile(r"(?:I|It|So|Thus|Hence|Therefore)(?:['’]|,? (?!and |or |only)[a-z$\\\d])")
_COPULA = re.compile(
    r"(?: (?:is|are|was|were|be|equals)|\b[Ii]t['’]s)(?: equal to| therefore| thus)?:? |(?<=[a-z]{2}): "
)
_REMARK = re.compile(
    r"(?:(?:not|also|indeed|quite|very|\w+ly) )*(?:correct|right|wrong|incorrect|reasonable|consistent|valid"
    r"|plausible|sensible|verified|confirmed|unique|expected|supposed|requested|required|rounded|simplified"
    r"|boxed|(?:given |expressed |already )?in (?:simplest|lowest|the \w+ form|line|agreement))\b"
    r"(?! angle| triangle)"
)
_SIGN_OFF = re.compile(r"(?:I hope|Hope|Let me know|Please let|Thank|(?:Th(?:is|at|e)|Our|My)\s*$)")
_SHORTEST_SOLUTION = 7  # words


def announced(rest: str) -> str:
    """The answer in what follows a marker such as "Final answer:", be it a formula or a sentence."""
    rest = rest.strip()[:MAX_CHARACTERS]
    display = _MATH.match(rest)
    sentence = _trimmed(display[0] if display and "\n" in display[0] else _SENTENCE_END.split(rest)[0])
    is_sentence = re.match(r"(?!At |All |Any |No |Not |Every |Less |More |Between )[A-Z][a-z]+ ", sentence)
    only = _only_formula(sentence) if is_sentence and len(_prose(sentence)) > 2 else ""
    return _complement(sentence) or only or _undelimited(sentence)


def concluding(solution: str) -> str:
    """What the last sentence ends in, a polite one aside. Empty if that is not plain."""
    sentences = [each for each in _SENTENCE_END.split(solution) if each.strip() and not _SIGN_OFF.match(each)]
    last = sentences[-1] if sentences else ""
    return _only_formula(last) or _complement(_trimmed(last))


def is_remark(said: str) -> bool:
    """Whether "the answer is ..." goes on to judge the answer, and not to give it."""
    return bool(_REMARK.match(said))


def is_formula(text: str) -> bool:
    return bool(re.search(r"[\d\\=]", text)) and read(text).tree is not None


def is_bare(text: str) -> bool:
    """A formula, or a phrase such as "at least 5", as opposed to a sentence or a whole solution."""
    if _SPEECH.match(text) or len(text) > MAX_CHARACTERS:
        return False
    prose = _WORD.findall(text)
    if not prose or text.startswith("\\begin"):
        return True
    is_sentence = len(prose) >= _SHORTEST_SOLUTION or (text[0].isupper() and text.endswith("."))
    return "\n" not in text and not (is_sentence and len(prose) > 2) and not _complement(_trimmed(text))


def _prose(sentence: str) -> list[str]:
    return _WORD.findall(_MATH.sub(" ", sentence))


def _trimmed(sentence: str) -> str:
    return _REASON.split(sentence)[0].strip().removesuffix(".").strip("* ")


def _undelimited(text: str) -> str:
    whole = _MATH.fullmatch(text)
    return whole[whole.lastindex or 0].strip() if whole else text


def _complement(sentence: str) -> str:
    """The 27 of "the smallest such k is 27". Empty if the sentence gives several things their values."""
    subject, *parts = _COPULA.split(sentence)
    if not parts or len(_prose(subject)) < 1 + subject[:1].islower() - (len(parts) > 1):
        return ""
    if any(re.match(r"[-$\\(\d].*(?:\band\b|[,;] )", part) for part in parts[:-1]):
        return ""
    last = _undelimited(parts[-1].strip("* "))
    return last if is_formula(last) else ""


def _only_formula(sentence: str) -> str:
    formulas = [found[found.lastindex or 0] for found in _MATH.finditer(sentence)]
    numbers = _NUMBER.findall(_MATH.sub(" ", sentence.removesuffix("!")))
    found = formulas + [number.rstrip(".,;:?").strip('*"') for number in numbers]
    return found[0] if len(found) == 1 else ""
