"""Finding the final answer in a solution."""

import re
from collections.abc import Sequence
from itertools import pairwise

from refold.analysis.answers.equivalence import same_answer
from refold.analysis.answers.reading import MAX_CHARACTERS
from refold.analysis.answers.units import SCALES

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_MARKER = re.compile(r"^####(?= *[-\d$\\.(])|\banswer\b\**(?: is\b:?|:| =)\**", re.IGNORECASE | re.MULTILINE)
_MATH = re.compile(r"\$\$?([^$]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_EMPTY_BOX = re.compile(r"\\boxed\s*+\{\s*+\}")  # as in "I will use \boxed{}"
_NUMBER = re.compile(rf"(?<!\S)[^\s\d]*+\d\S*+(?: (?:{'|'.join(SCALES)})\b)?")  # with all that touches it
_SENTENCE_END = re.compile(r"(?<![.\s][a-z])\.\s+(?=[A-Z])|\n")
_REASON = re.compile(r",? (?:because|since) |, (?:as|which) ")
_SPEECH = re.compile(r"(?:I|It|So|Thus|Hence|Therefore)(?:['’]|,? (?!and |or |only)[a-z$\\\d])")
_JOINER = re.compile(r"(?:[\s$,]|\\[()\[\] ,;]|\\q?quad|\\text\{ ?(?:and|or) ?\}|and\b|or\b)*+")
_MOST_BOXES = 16
_SHORTEST_SOLUTION = 7  # words


def final_answer(sample: str) -> str | None:
    """The last boxed answer, else the last announced one, else the sample itself if it is a bare answer.

    Failing those, a solution whose last sentence holds just one formula or number is taken to end in it.
    """
    text = _EMPTY_BOX.sub("", _conclusion(sample)).strip()
    if boxes := list(_BOX.finditer(text)):
        answer = _last_boxes(text, boxes)
    elif markers := list(_MARKER.finditer(text)):
        answer = _announced(text[markers[-1].end() :].strip()[:MAX_CHARACTERS])
    elif _is_bare(text):
        answer = text
    else:
        answer = _only_formula(_SENTENCE_END.split(text[-MAX_CHARACTERS:])[-1])
    answer = re.sub(r"^\$(?=[\d,.]+$)", r"\\$", answer.strip())
    return answer if re.search(r"[^\s.…?*$\\{}]|\{\\\}", answer) else None


def _conclusion(sample: str) -> str:
    """What a reasoning model says after it has thought, or between its answer tags."""
    thought, _, said = sample.rpartition("</think>")
    if said.lstrip().startswith("<think>"):
        return ""  # it was cut off
    _, opened, tagged = (said := said.strip() or thought).rpartition("<answer>")
    return tagged.partition("</answer>")[0] if opened and "</answer>" in tagged else said


def _last_boxes(text: str, boxes: Sequence[re.Match[str]]) -> str:
    """Boxes that stand in a list, as in "2 and 3", are one answer, unless they only restate it."""
    answers = [_box_content(text[boxes[-1].end() :])]
    for box, following in reversed(list(pairwise(boxes[-_MOST_BOXES:]))):
        rest = text[box.end() : following.start()]
        content = _box_content(rest)
        between = rest.removeprefix(f"{{{content}}}")
        is_listed = _JOINER.fullmatch(between) and re.search(r"(?<!\\),|and|or", between)
        if not (is_listed and content and answers[0]) or same_answer(content, answers[0]):
            break
        answers.insert(0, content)
    return ", ".join(answers)


def _box_content(rest: str) -> str:
    if not rest.startswith("{"):
        return re.split(r"[\s$]", rest, maxsplit=1)[0]
    depth = 0
    for brace in re.finditer(r"\\.|[{}]", rest):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return rest[1 : brace.start()]
    return ""


def _announced(rest: str) -> str:
    display = _MATH.match(rest)
    sentence = display[0] if display and "\n" in display[0] else _SENTENCE_END.split(rest)[0]
    sentence = _REASON.split(sentence)[0].strip().removesuffix(".").strip("* ")
    whole = _MATH.fullmatch(sentence.removesuffix("$") if sentence.endswith("$$") else sentence)
    return whole[whole.lastindex or 0] if whole else sentence


def _is_bare(text: str) -> bool:
    """A formula, or a phrase such as "at least 5", as opposed to a sentence or a whole solution."""
    if _SPEECH.match(text):
        return False
    prose = re.findall(r"(?<![\\a-zA-Z{])[a-zA-Z]{2,}\b", text)
    if not prose or text.startswith("\\begin"):
        return len(text) <= MAX_CHARACTERS
    is_sentence = len(prose) >= _SHORTEST_SOLUTION or (text[0].isupper() and text.endswith("."))
    return "\n" not in text and not (is_sentence and len(prose) > 2)


def _only_formula(sentence: str) -> str:
    formulas = [found[found.lastindex or 0] for found in _MATH.finditer(sentence)]
    numbers = _NUMBER.findall(_MATH.sub(" ", sentence.removesuffix("!")))
    found = formulas + [number.rstrip(".,;:?").strip('*"') for number in numbers]
    return found[0] if len(found) == 1 else ""
