"""Finding the code in a model's reply. Every step takes linear time, whatever the reply holds."""

import re
from collections.abc import Sequence

from refold.runtime.models.fences import Block, ends_in_comment, fenced_blocks, tidy

_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning|thought)>|\[(/?)THINK\]", re.IGNORECASE)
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
    return (_choose(blocks, language, required) if blocks else _unfenced(answer)) or None


def without_thoughts(text: str) -> str:
    """What is left outside `<think>` sections, including one that is never opened or never closed."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        closing = bool(tag[1] or tag[2])
        counts = closing if thinking else _stands_apart(text, tag, position)
        if not counts:
            continue
        if not closing:
            kept.append(text[position : tag.start()])
        elif not thinking:  # the server's chat template opened this section
            kept.clear()
        position, thinking = tag.end(), not closing
    return "".join(kept if thinking else [*kept, text[position:]])


def _stands_apart(text: str, tag: re.Match[str], position: int) -> bool:
    """A tag in the middle of a line is being talked about, or is part of the code."""
    before = text[max(position, tag.start() - 8) : tag.start()].rstrip(" ")
    after = text[tag.end() : tag.end() + 3]
    return before[-1:] in ("", "\n") or after[:1] in ("", "\n") or after == "```"


def _choose(blocks: list[Block], language: str, required: Sequence[str]) -> str:
    """The best block for each required declaration, or else the best block."""
    if len(blocks) == 1:
        return blocks[0].code
    labels = _ALIASES.get(language, (language.lower(),))
    ranked = sorted(blocks, key=lambda block: _merit(block, labels), reverse=True)
    wanted, found = _last_parts(required), set[str]()
    chosen = []
    for block in ranked:
        declared = _last_parts(_DECLARATION.findall(block.code)) & wanted
        if declared and not declared & found:
            chosen.append(block)
            found |= declared
    return "\n\n".join(block.code for block in sorted(chosen)) or ranked[0].code


def _last_parts(names: Sequence[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in names}


def _merit(block: Block, labels: tuple[str, ...]) -> tuple[int, ...]:
    """Of blocks that are otherwise equal the last is the answer: models quote and draft, then conclude."""
    labelled = block.label.startswith(labels)
    whole = bool(_DECLARATION.search(block.code)) or block.code.startswith(("by", ":=", "{"))
    finished = not _PLACEHOLDER.search(block.code)
    return bool(block.code), labelled or not block.label, whole, finished, labelled, block.line


def _unfenced(answer: str) -> str:
    """The last stretch of lines that declares something, or else the last that is not prose."""
    stretches = _between_prose(_WRAPPER.sub("\n", answer))
    if candidates := [code for code in stretches if _DECLARATION.search(code)] or stretches:
        quoted = _INLINE.fullmatch(candidates[-1])
        return quoted[1] if quoted else candidates[-1]
    proofs: list[str] = [code for code in _INLINE.findall(answer) if code.startswith(("by ", "theorem "))]
    return proofs[-1] if proofs else ""


def _between_prose(text: str) -> list[str]:
    stretches: list[list[str]] = [[]]
    in_comment = False
    for line in text.split("\n"):
        if not in_comment and _PROSE.match(line):
            stretches.append([])
        else:
            stretches[-1].append(line)
            in_comment = ends_in_comment(line, in_comment)
    return [code for code in map(tidy, stretches) if code]
