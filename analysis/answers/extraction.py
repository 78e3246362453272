"""Finding the final answer in a solution."""

import re
from collections.abc import Sequence
from itertools import pairwise

from refold.analysis.answers.equivalence import same_answer
from refold.analysis.answers.reading import MAX_CHARACTERS
from refold.analysis.answers.sentences import announced, concluding, is_bare, is_formula, is_remark

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_EMPTY_BOX = re.compile(r"\\boxed\s*+\{\s*+\}")  # as in "I will use \boxed{}"
_MARKER = re.compile(
    r"""^\#\#\#\#(?=[ ]*+[-\d$\\.(])
    | ^(?-i:A):(?=[ ]*+[-$\\]*+[\d.][^\n]{0,40}\Z)
    | \b(?P<which>(?:this|that|final)[ ])?answer\b\**+
      (?:[ ]is\b:?|:|[ ]=|(?=[ ]*+(?:\$|\\[(\[]))|(?=[ ]*+\n\s*+[-\d$\\]))\**+""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_BEFORE_TURN = re.compile(
    r"\A(?:.*<\|channel\|>final<\|message\|>|\s*<\|im_start\|>(?:.*?<\|im_start\|>)??assistant)", re.DOTALL
)
_END_OF_TURN = re.compile(
    r"<[|｜](?:im_end|im_start|endoftext|end_of_text|eot_id|eom_id|end|return|end▁of▁sentence)[|｜]>"
    r"|</s>|<eos>|<end_of_turn>"
)
_NEXT_QUESTION = re.compile(r"\n[#*\[ ]*+(?:Q|Question|Problem|Human|User)(?: \d++)?\**+[:\]]")
_SPACING = r"[\s$]|\\[()\[\] ,;]|\\q?quad"
_LABEL = re.compile(rf"(?:^|(?<=[\s$(\[,]))(\\?[a-zA-Z]++(?:_\{{?\w++\}}?)?)\s*+=(?:{_SPACING})*+$")
_JOINER = re.compile(r"(?<!\\)[,;]|\b(?:and|or)\b")
# Between two boxes, any of these says that the second follows from the first, or replaces it.
_NOT_A_LIST = re.compile(
    r"[=<>.!?:+]|\\[rR]ightarrow|\\implies|\b(?:so|thus|hence|then|therefore|but|wait|no|not|actually|rather"
    r"|instead|finally|sorry|mean|giv\w+|get\w*|is|are|which|that|total|sum|approx\w*|about|roughly)\b",
    re.IGNORECASE,
)
_MOST_BOXES = 16
_MOST_MARKERS = 8
_LONGEST_JOINER = 60  # characters


def final_answer(sample: str) -> str | None:
    """The last boxed answer, else the last announced one, else the sample itself if it is a bare answer.

    Failing those, it is what the last sentence ends in: "so the area is 12", or its only formula.
    """
    text = _own_turn(_EMPTY_BOX.sub("", _conclusion(sample))).strip()
    if boxes := list(_BOX.finditer(text)):
        answer = _restated(text[boxes[-1].end() :], _last_boxes(text, boxes))
    else:
        answer = _unboxed(text)
    answer = re.sub(r"^\$(?=[\d,.]+$)", r"\\$", answer.strip())
    return answer if re.search(r"[^\s.…?*$\\{}]|\{\\\}", answer) else None


def _conclusion(sample: str) -> str:
    """What a reasoning model says after it has thought, or between its answer tags."""
    thought, _, said = sample.rpartition("</think>")
    if said.lstrip().startswith("<think>"):
        return ""  # it was cut off
    _, opened, tagged = (said := said.strip() or thought).rpartition("<answer>")
    return tagged.partition("</answer>")[0] if opened and "</answer>" in tagged else said


def _own_turn(text: str) -> str:
    """Without what a model goes on to write once it has answered: other turns, and questions of its own."""
    text = next(filter(str.strip, _END_OF_TURN.split(_BEFORE_TURN.sub("", text))), "")
    for question in list(_NEXT_QUESTION.finditer(text))[:_MOST_MARKERS]:
        before = text[: question.start()]
        said = _unboxed(before) if _MARKER.search(before) else ""
        if _BOX.search(before) or is_formula(said) or len(said.split()) == 1:
            return before
    return text


def _unboxed(text: str) -> str:
    end = len(text)
    for marker in reversed(markers := list(_MARKER.finditer(text))[-_MOST_MARKERS:]):
        answer = announced(text[marker.end() : end])
        refers_back = (marker["which"] or "").lower() in ("this ", "that ") and marker is not markers[0]
        if not (refers_back or is_remark(answer)):
            return answer
        end = marker.start()
    if not markers:
        return text if is_bare(text) else concluding(text[-MAX_CHARACTERS:])
    # With nothing before it to remark on, "right" is the answer: a side, or a kind of triangle.
    return concluding(text[:end][-MAX_CHARACTERS:]) or (answer if answer == "right" else "")


def _restated(after: str, boxed: str) -> str:
    """A box that is followed by more working, and then by another "final answer", held only a step."""
    finals = [each for each in _MARKER.finditer(after) if (each["which"] or "").lower() == "final "]
    if not (boxed and finals and "=" in after[len(boxed) : finals[-1].start()]):
        return boxed
    later = announced(after[finals[-1].end() :])
    return later if is_formula(later) and is_formula(boxed) and not same_answer(later, boxed) else boxed


def _last_boxes(text: str, boxes: Sequence[re.Match[str]]) -> str:
    """Boxes that stand in a list, as in "a = 2 and b = 3", are one answer, unless they only restate it."""
    answers = [_box_content(text[boxes[-1].end() :])]
    for box, following in reversed(list(pairwise(boxes[-_MOST_BOXES:]))):
        rest = text[box.end() : following.start()]
        content = _box_content(rest)
        between = rest.removeprefix(f"{{{content}}}")
        if len(between) > _LONGEST_JOINER or not (content and answers[0]):
            break
        labels = _LABEL.search(text[: box.start()][-_LONGEST_JOINER:]), _LABEL.search(between)
        if labels[0] and labels[1]:
            between = between[: labels[1].start()]
        if not _JOINER.search(between) or _NOT_A_LIST.search(between):
            break
        if same_answer(content, answers[0]) and not (
            labels[0] and labels[1] and labels[0][1] != labels[1][1]
        ):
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
