"""A reply that goes on from where the prompt's statement ends, as a raw completion does."""

import re

from refold.runtime.models.replies.choosing import DECLARATION
from refold.runtime.models.replies.extraction import without_thoughts

# What follows a proof when a model runs on: the fence's end, or the file's next command.
_ENDS = {
    "lean": re.compile(
        r"```|^(?=(?:theorem|lemma|def|example|instance|import|namespace|section|end|open|variable)\b|/-[-!]|@\[|#)",
        re.MULTILINE,
    ),
    "dafny": re.compile(r"```|(?<=^\})", re.MULTILINE),
}
_FENCE = re.compile("```")


def continuation(reply: str, language: str, *, is_cut: bool) -> str | None:
    """The proof with which a reply starts. None if it starts anew, or was cut off before the proof's end."""
    text = without_thoughts(reply.replace("\r\n", "\n"))
    end = _ENDS.get(language, _FENCE).search(text)
    proof = text[: end.start()] if end else text
    opens_a_block = bool(end and re.match(r"```+[ \t]*\w", text[end.start() : end.start() + 20]))
    if opens_a_block or DECLARATION.match(proof.lstrip()) or (is_cut and not end):
        return None
    return proof.rstrip() or None
