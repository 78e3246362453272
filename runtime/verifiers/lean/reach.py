"""What a candidate's `where` and `let rec` definitions could do to the text after them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from refold.runtime.verifiers.lean.edit import Edit
from refold.runtime.verifiers.lean.local_definitions import (
    has_local_definitions,
    local_names,
    local_part,
    runnable,
)
from refold.runtime.verifiers.lean.text.outline import TERMINATION, THEOREMS, Command, outline
from refold.runtime.verifiers.lean.text.tokens import components, words

_TAKE_EFFECT_LATER = TERMINATION | {"monotonicity", "@[", "lemma"}


def run_later(edit: Edit) -> Iterator[str]:
    """Why the candidate might have Lean run a definition of its own."""
    originals = {command: outline(edit.source)[index] for index, command in edit.required.items()}
    edited = [each for each in edit.editable if _is_new(each, originals.get(each))]
    hosts = (each for each in edited if has_local_definitions(each))
    in_reach = [each for each in hosts if each is not edited[-1] or _is_in_reach(edit.text, each)]
    return runnable({host: originals.get(host) for host in in_reach}, edited)


def redefined(edit: Edit) -> Iterator[str]:
    """Why a theorem's local definitions had to stay: later statements or definitions speak of them."""
    originals = outline(edit.source)
    for index, command in edit.required.items():
        original = originals[index]
        if command.kind not in THEOREMS or local_part(command) == local_part(original):
            continue
        own = {(components(original.name)[-1], name) for name in local_names(original)}
        for later in originals[index + 1 :] if own else ():
            said = words(later.lexed[: later.body] if later.kind in THEOREMS else later.lexed)
            if used := next((word for word in said if own.intersection(pairwise(components(word)))), ""):
                yield f"changes `{used}`, which later statements or definitions use"


def _is_new(command: Command, original: Command | None) -> bool:
    return original is None or words(original.tokens) != words(command.tokens)


def _is_in_reach(text: str, last: Command) -> bool:
    """Whether anything could still run the local definitions of the last command that was edited."""
    name = re.escape(components(last.name)[-1])
    is_used = re.search(rf"{name}»?\.|\b(namespace|open)\b.*{name}", text[last.end :]) is not None
    return is_used or not _TAKE_EFFECT_LATER.isdisjoint(words(last.tokens[last.body :]))
