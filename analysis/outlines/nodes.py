"""What an outline is made of. Every string in it is plain text."""

from typing import Literal

from refold.events.base import Record

Tone = Literal["good", "bad", "warn", "plain"]

_GAP = "\n[… cut here; `refold show --full` has it all …]\n"


class Field(Record, frozen=True, omit_defaults=True):
    name: str
    value: str
    decisive: bool = False


class Passage(Record, frozen=True):
    kind: Literal["code", "diff", "messages", "prose", "reply"]
    title: str
    text: str


class Node(Record, frozen=True, omit_defaults=True):
    title: str
    badge: str = ""
    tone: Tone = "plain"
    detail: str = ""
    chosen: str = ""  # the word for a node that was picked over its siblings
    fields: tuple[Field, ...] = ()
    passages: tuple[Passage, ...] = ()
    children: tuple["Node", ...] = ()


def shortened(text: str, most: int | None) -> str:
    """At most so many characters, from both ends, since a reply ends with its code."""
    if most is None or len(text) <= most:
        return text
    each = max(most - len(_GAP), 2) // 2
    head, tail = text[:each], text[-each:]
    # At a line's end, where that loses less than half.
    if (end := head.rfind("\n", each // 2)) > 0:
        head = head[:end]
    return head + _GAP + tail[tail.find("\n", 0, each // 2) + 1 :]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
