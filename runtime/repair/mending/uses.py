"""Where a command names a constant, and which one it means."""

import re
from collections.abc import Iterator, Mapping

from refold.events.base import Record
from refold.runtime.repair.mending.commands import Command, Fault, Reference, Span
from refold.runtime.repair.mending.mends import Knowledge, put
from refold.runtime.repair.pruning import Change

NAME = r"[`']([^`\s]+?)✝?(?:`|'(?![\w'`.]))"
_UNKNOWN = re.compile(
    rf"(?:[Uu]nknown (?:identifier|constant|namespace)|does not contain"
    rf"|The identifier(?= \S+ is unknown)) {NAME}"
)
_NO_FIELD = re.compile(rf"{NAME} is not a (?:\(visible\) )?field of structure {NAME}")
DEPRECATED = re.compile(rf"{NAME} has been deprecated(.*)")


class Use(Record, frozen=True):
    """A constant's name where it stands. The span leaves out a receiver before it and fields after it."""

    name: str  # in full, as far as Lean says
    span: Span
    is_field: bool = False


def is_about_a_name(fault: Fault) -> bool:
    return any(pattern.search(fault.message) for pattern in (_UNKNOWN, _NO_FIELD, DEPRECATED))


def unknown_use(command: Command, fault: Fault, known: Knowledge) -> Use | None:
    """The name that a fault is about, if Lean does not know it or has deprecated it."""
    if found := _NO_FIELD.search(fault.message):
        return located(command, fault.span, f"{found[2]}.{found[1]}", is_field=True)
    if found := DEPRECATED.match(fault.message):
        return located(command, fault.span, found[1])
    if not (found := _UNKNOWN.search(fault.message)):
        return None
    parts = found[1].split(".")
    # `Nat.gone.mp` is reported whole.
    stems = (".".join(parts[: at + 1]) for at, part in enumerate(parts) if not part[:1].isupper())
    is_field = "does not contain" in found[0]
    missing = (stem for stem in stems if not is_field and not known.library.resolve(stem, command.namespaces))
    return located(command, fault.span, next(missing, found[1]), is_field=is_field)


def located(command: Command, near: Span, name: str, *, is_field: bool = False) -> Use | None:
    """The longest tail of the name that is written at a place."""
    parts = name.split(".")
    for first in range(len(parts) - 1 if is_field else 0, len(parts)):
        pattern = re.compile(rf"(?<![\w'?!]){re.escape('.'.join(parts[first:]))}(?![\w'?!])")
        if found := pattern.search(command.text, near.start, max(near.end, near.start + len(name))):
            return Use(name, Span(*found.span()), is_field or command.text[found.start() - 1] == ".")
    return None


def followed(command: Command, moved: Mapping[str, str]) -> list[Change]:
    """The changes by which a command's mentions of some constants follow them to their new names."""
    changes = []
    for reference in command.references:
        if reference.name in moved and (use := located(command, reference.span, reference.name)):
            depth = command.source(use.span).count(".") + 1
            changes.append(put(use.span, ".".join(moved[use.name].split(".")[-depth:])))
    return list(dict.fromkeys(changes))


def presumed(command: Command, fault: Fault, known: Knowledge) -> Iterator[Reference]:
    """Lean forgets what the names in a term meant when it gives up on all of it."""
    types = dict.fromkeys(token.text for token in command.tokens if token.text[0].isupper())
    for node in command.of_kind("app"):
        if node.span.meets(fault.span):
            name = command.source(node.parts[0])
            methods = (
                known.library.get(f"{each}.{name.rpartition('.')[2]}") for each in types if "." in name
            )
            if found := known.library.resolve(name, command.namespaces) or next(filter(None, methods), None):
                yield Reference(node.parts[0], found.name)


def readings(command: Command, use: Use) -> list[str]:
    """The full names that it may have had."""
    own = [*command.declared[:1], *(command.source(node.parts[0]) for node in command.of_kind("declId"))]
    is_rooted = any(name.startswith("_root_.") for name in own)  # such a name opens no namespace
    inside = [*command.namespaces, *(name.rpartition(".")[0] for name in own if not is_rooted)]
    spaces = (
        ".".join(parts[:depth])
        for each in inside
        if (parts := each.split("."))
        for depth in range(len(parts), 0, -1)
    )
    return list(
        dict.fromkeys([use.name, *(f"{space}.{use.name}" for space in spaces if space and not use.is_field)])
    )


def is_type(name: str) -> bool:
    """By Lean's conventions of naming."""
    own = name.rpartition(".")[2]
    return own[:1].isupper() and "_" not in own


def application(command: Command, use: Use) -> tuple[Span, list[str]]:
    """The whole of `xs.f a` or `f xs a`, and its arguments with the receiver first."""
    head, arguments = use.span, []
    if use.is_field:
        token = next((each for each in command.tokens if each.start < head.start <= each.end), None)
        receivers = (node.span.start for node in command.of_kind("proj") if node.parts[-1].holds(head))
        start = next(receivers, token.start if token else head.start)
        arguments = [each for each in [command.text[start : head.start - 1]] if each]
        head = Span(start, head.end)
    for node in command.of_kind("app"):
        if node.parts[0] == head:
            return node.span, [*arguments, *map(command.source, node.parts[1:])]
    return head, arguments
