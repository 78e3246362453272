"""What an outline is made of. Every string in it is plain text."""

from typing import Any, Literal

from refold.events.base import Record

Tone = Literal["good", "bad", "warn", "plain"]

_GAP = "\n[… cut here; `refold show --full` has it all …]\n"


class Field(Record, frozen=True, omit_defaults=True):
    name: str
    value: str
    decisive: bool = False


class Mark(Record, frozen=True, array_like=True):
    """A verifier's message about one line of a passage."""

    line: int
    severity: str
    text: str


class Passage(Record, frozen=True, omit_defaults=True):
    kind: Literal["code", "diff", "messages", "prose", "reply"]
    title: str
    text: str
    language: str = ""  # this and the rest are for the page
    lines: tuple[int, int] | None = None  # of code: its first and last in the file, before any cut
    marks: tuple[Mark, ...] = ()
    typeset: tuple[Any, ...] = ()  # the text with its mathematics as MathML


class Node(Record, frozen=True, omit_defaults=True):
    title: str
    badge: str = ""
    tone: Tone = "plain"
    detail: str = ""
    chosen: str = ""  # the word for a node that was picked over its siblings
    fields: tuple[Field, ...] = ()
    passages: tuple[Passage, ...] = ()
    children: tuple["Node", ...] = ()
    typeset: tuple[Any, ...] = ()  # the title, as for a passage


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


def plural(number: int, noun: str) -> str:
    """The noun in the form that goes with this number."""
    if number == 1:
        return noun
    return noun[:-1] + "ies" if noun.endswith("ly") else noun + "s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {plural(number, noun)}"


def was(number: int) -> str:
    return "was" if number == 1 else "were"
