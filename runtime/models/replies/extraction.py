"""Finding the code in a model's reply. Every step takes linear time, whatever the reply holds."""

import re
from collections.abc import Iterator, Sequence

from refold.runtime.models.replies.choosing import DECLARATION, choose
from refold.runtime.models.replies.fences import Block, between_prose, fenced_blocks, tidy
from refold.runtime.models.replies.patches import is_diff, new_side, patched

MOST_DIFFS = 10  # each costs passes over the file

_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning|thought)>|\[(/?)THINK\]", re.IGNORECASE)
_FINAL_CHANNEL = "<|channel|>final<|message|>"  # gpt-oss, from a server that does not part its channels
_WRAPPER = re.compile(r"</?(?:code|pre|answer|proof|solution|lean4?|dafny)>", re.IGNORECASE)
_INLINE = re.compile(r"`([^`\n]+)`")
_ELISION = re.compile(r"^(?:\.\.\.|…)$", re.MULTILINE)


def extract_code(
    text: str, language: str, required: Sequence[str] = (), *, parent: str = "", broken: str = ""
) -> str | None:
    """The code that a reply offers as its answer, or None if it offers none.

    Naming the `required` declarations lets an answer that is spread over several blocks be put together.
    A diff is applied to `parent`, and a block that only quotes the `broken` file gives way to any other.
    """
    answer = without_thoughts(text.replace("\r\n", "\n"))
    blocks = list(
        _with_diffs_applied(_only_closed(answer) or fenced_blocks(answer) or _unfenced(answer), parent)
    )
    code = choose(blocks, language, required, broken) if blocks else ""
    return _ELISION.sub("", code).strip("\n") or None


def without_thoughts(text: str) -> str:
    """What is left outside `<think>` sections, including one that is never opened or never closed."""
    text = text.rpartition(_FINAL_CHANNEL)[2]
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


def _with_diffs_applied(blocks: list[Block], parent: str) -> Iterator[Block]:
    """A diff becomes the file that it makes. Each goes on from the last, if it can."""
    latest = original = parent.replace("\r\n", "\n")
    left = MOST_DIFFS
    for block in blocks:
        if left and (block.label in ("diff", "patch") or is_diff(block.code)):
            left -= 1
            if file := patched(latest, block.code) or patched(original, block.code):
                block, latest = Block(block.line, "", file), file
            else:
                block = Block(block.line, "diff", tidy(new_side(block.code)))
        yield block


def _only_closed(answer: str) -> list[Block]:
    """Code and then a lone, bare fence: the model took the block to be open already."""
    before, fence, after = answer.partition("```")
    if not fence or "```" in after or after.partition("\n")[0].strip("` \t"):
        return []
    code = tidy(before.split("\n"))
    is_code = between_prose(before) == [code] and not code.endswith(":")
    return [Block(0, "", code)] if is_code and not DECLARATION.search(after) else []


def _unfenced(answer: str) -> list[Block]:
    """The stretches of lines that declare or patch something, or else the last that is not prose."""
    stretches = [code for part in _WRAPPER.split(answer) for code in between_prose(part)]
    proofs = [code for code in _INLINE.findall(answer) if code.startswith(("by ", "theorem "))]
    whole = [code for code in stretches if DECLARATION.search(code) or is_diff(code)]
    found = whole or stretches[-1:] or proofs[-1:]
    return [Block(number, "", _unquoted(code)) for number, code in enumerate(found)]


def _unquoted(code: str) -> str:
    return quoted[1] if (quoted := _INLINE.fullmatch(code)) else code
