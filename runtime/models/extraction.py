"""Finding the code in a model's reply. Every step takes linear time, whatever the reply holds."""

import re
from collections.abc import Sequence
from textwrap import dedent

from refold.runtime.models.fences import Block, fenced_blocks

_THOUGHT = "think|thinking|reasoning|thought"
_THOUGHT_TAG = re.compile(rf"<(/?)(?:{_THOUGHT})>|\[(/?)THINK\]", re.IGNORECASE)
_WRAPPER = re.compile(r"</?(?:code|pre|answer|proof|solution|lean4?|dafny)>", re.IGNORECASE)
_INLINE = re.compile(r"`([^`\n]+)`")

_MODIFIER = "private|protected|public|noncomputable|nonrec|ghost|static|twostate|least|greatest"
_KEYWORD = "theorem|lemma|example|def|instance|method|function|predicate|constructor"
_DECLARATION = re.compile(
    rf"^[ \t]*+(?:@\[[^\]\n]*+\] *+)?(?:(?:{_MODIFIER}) )*+(?:{_KEYWORD})\b"
    r"(?: method\b)?(?: ++\{:[^}\n]*+\})*+ *+([^\s(:{\[<]*+)",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"\b(?:sorry|admit)\b")
# Unindented, opening with a capital or with Markdown, and running on in plain words.
_PROSE = re.compile(r"(?:\*\*|#+ |> |\d+\. |[-*] [A-Z])|[A-Z][a-z'’]*+(?:[,:!.]? [A-Za-z`]|[:!.]?$)")
_ALIASES = {"dafny": ("dafny", "dfy")}


def extract_code(text: str, language: str, required: Sequence[str] = ()) -> str | None:
    """The code that a reply offers as its answer, or None if it offers none.

    Naming the `required` declarations lets an answer that is spread over several blocks be put together.
    """
    answer = without_thoughts(text.replace("\r\n", "\n"))
    blocks = fenced_blocks(answer)
    code = _choose(blocks, language, required) if blocks else _unfenced(answer)
    return code if code.strip() else None


def without_thoughts(text: str) -> str:
    """What is left outside `<think>` sections, including one that is never opened or never closed."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        closing = bool(tag[1] or tag[2])
        if thinking:
            position, thinking = (tag.end(), False) if closing else (position, True)
        elif _stands_apart(text, tag, position):
            kept = [] if closing else [*kept, text[position : tag.start()]]
            position, thinking = tag.end(), not closing
    return "".join(kept if thinking else [*kept, text[position:]])


def _stands_apart(text: str, tag: re.Match[str], position: int) -> bool:
    """A tag in the middle of a line is being talked about, or is part of the code."""
    before = text[max(position, tag.start() - 8) : tag.start()].rstrip(" ")
    after = text[tag.end() : tag.end() + 3]
    return before[-1:] in ("", "\n") or after[:1] in ("", "\n") or after == "```"


def _choose(blocks: list[Block], language: str, required: Sequence[str]) -> str:
    if len(blocks) == 1:
        return blocks[0].code
    labels = _ALIASES.get(language, (language.lower(),))
    ranked = sorted(blocks, key=lambda block: (_merit(block, labels), block.line), reverse=True)
    missing = {name.rpartition(".")[2] for name in required}
    chosen = []
    for block in ranked:
        declared = {name.rpartition(".")[2] for name in _DECLARATION.findall(block.code)}
        if declared & missing and not declared & ({name.rpartition(".")[2] for name in required} - missing):
            chosen.append(block)
            missing -= declared
    return "\n\n".join(block.code for block in sorted(chosen)) or ranked[0].code


def _merit(block: Block, labels: tuple[str, ...]) -> tuple[bool, ...]:
    """Among blocks of equal merit the last is the answer: models quote and draft before they conclude."""
    labelled = block.label.startswith(labels)
    whole = bool(_DECLARATION.search(block.code)) or block.code.startswith(("by", ":=", "{"))
    return labelled or not block.label, whole, not _PLACEHOLDER.search(block.code), labelled


def _unfenced(answer: str) -> str:
    """The first stretch of lines that is not prose, preferring one that declares something."""
    stretches: list[list[str]] = [[]]
    in_comment = False
    for line in _WRAPPER.sub("\n", answer).split("\n"):
        if not in_comment and _PROSE.match(line):
            stretches.append([])
        else:
            stretches[-1].append(line)
            opened, closed = max(line.rfind("/-"), line.rfind("/*")), max(line.rfind("-/"), line.rfind("*/"))
            in_comment = opened > closed or (in_comment and closed < 0)
    codes = [code for lines in stretches if (code := dedent("\n".join(lines)).strip("\n").rstrip())]
    declaring = [code for code in codes if _DECLARATION.search(code)]
    if declaring or codes:
        code = (declaring or codes)[-1]
        return inline[1] if (inline := _INLINE.fullmatch(code)) else code
    proofs: list[str] = [code for code in _INLINE.findall(answer) if code.startswith(("by ", "theorem "))]
    return proofs[-1] if proofs else ""
