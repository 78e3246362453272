"""Another name for one that is deprecated, is gone, or now means something else."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from refold.events.base import Record
from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.mending.commands import Command, Fault, Reference, Span
from refold.runtime.repair.mending.mends import Knowledge, Mend, put, quoted
from refold.runtime.repair.pruning import Change
from refold.runtime.repair.workspace import TOOLCHAIN_LIBRARIES
from refold.runtime.verifiers.lean.library import likeness

CANDIDATES = 6
LIKENESS_IN_PROOFS = 0.55  # Lean has the last word on a proof
LIKENESS_ELSEWHERE = 0.78

REMOVED = tomllib.loads((Path(__file__).parent / "removed.toml").read_text(encoding="utf-8"))
_NAME = r"[`']([^`\s]+?)✝?(?:`|'(?![\w'`.]))"
_UNKNOWN = re.compile(
    rf"(?:[Uu]nknown (?:identifier|constant|namespace)|does not contain"
    rf"|The identifier(?= \S+ is unknown)) {_NAME}"
)
_NO_FIELD = re.compile(rf"{_NAME} is not a (?:\(visible\) )?field of structure {_NAME}")
_DEPRECATED = re.compile(rf"{_NAME} has been deprecated(.*)")
_NO_TYPE = re.compile(r"type expected|Application type mismatch")
_WORD = re.compile(r"[\w.'?!]+")
_RETYPED = re.compile(r"(?s)different type:.*?(\S+)\ninstead of\n.*?(\S+)(?:\n\n|\s*$)")
_EXPECTED = re.compile(rf"Invalid alternative name {_NAME}: Expected (.*)")


class Use(Record, frozen=True):
    """A constant's name where it stands. The span leaves out a receiver before it and fields after it."""

    name: str  # in full, as far as Lean says
    span: Span
    is_field: bool = False


def is_about_a_name(fault: Fault) -> bool:
    return any(pattern.search(fault.message) for pattern in (_UNKNOWN, _NO_FIELD, _DEPRECATED))


def unknown_use(command: Command, fault: Fault, known: Knowledge) -> Use | None:
    """The name that a fault is about, if Lean does not know it or has deprecated it."""
    if found := _NO_FIELD.search(fault.message):
        return located(command, fault.span, f"{found[2]}.{found[1]}", is_field=True)
    if found := _DEPRECATED.match(fault.message):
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


def renamings(command: Command, fault: Fault, use: Use, known: Knowledge) -> Iterator[Mend]:
    full, in_proof = readings(command, use), command.is_proof(use.span)
    removed = REMOVED["definitions"]
    sure = [*_advised(fault, use, known), *(removed[each] for each in full if each in removed)]
    for new in sure:
        yield from _renamed(command, use, new, 0.5, known, is_sure="different type" not in fault.message)
        yield from _converted(command, fault, use, new, known)
    if _DEPRECATED.match(fault.message) or (sure and not in_proof):
        return
    for new in (known.renames[each] for each in full if each in known.renames):
        yield from _renamed(command, use, new, 0.7, known)
    least = LIKENESS_IN_PROOFS if in_proof else LIKENESS_ELSEWHERE
    for rank, (score, new) in enumerate(_alike(command, use, known, least)[:CANDIDATES]):
        yield from _renamed(command, use, new, 1 + 0.3 * rank + 6 * max(0, 0.92 - score), known)


def repurposed(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a name that Lean knows, but that may have been given to something else."""
    for reference in dict.fromkeys([*command.references, *presumed(command, fault, known)]):
        if not (use := located(command, reference.span, reference.name)):
            continue
        if new := REMOVED["repurposed"].get(use.name):
            is_blamed = _application(command, use)[0].meets(fault.span)
            yield from _renamed(command, use, new, 0.7 if is_blamed else 2, known, is_sure=is_blamed)
            continue
        if use.name in known.renames:
            yield from _renamed(command, use, known.renames[use.name], 0.9, known)
        constant = known.library.get(use.name)
        is_lemma = constant is not None and constant.kind == "theorem" and command.is_proof(use.span)
        if fault.span.start != reference.span.start or not (
            is_lemma or (_is_type(use.name) and _NO_TYPE.match(fault.message))
        ):
            continue
        alike = [new for _, new in _alike(command, use, known, LIKENESS_ELSEWHERE)]
        if not is_lemma:  # the old type lives on inside the new one's namespace, or beside it
            alike = [new for new in alike if set(use.name.split(".")) < set(new.split("."))]
            alike.sort(key=lambda new: not new.startswith(use.name))
        for rank, new in enumerate(alike[:3]):
            yield from _renamed(command, use, new, 3 + 0.3 * rank, known)


def auto_bound(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a type that is gone from a statement, where Lean takes its name for a variable."""
    signature = command.signature
    for token in command.tokens if signature else ():
        span, name = Span(token.start, token.end), token.text
        is_suspect = signature and signature.span.holds(span) and len(name) > 2 and _is_type(name)
        is_blamed = is_suspect and re.search(rf"(?<![\w.]){re.escape(name)}\b(?!\.)", fault.message)
        if is_blamed and not any(each.span.meets(span) for each in command.references):
            yield from renamings(command, fault, Use(name, span), known)


def alternatives(command: Command, fault: Fault) -> Iterator[Mend]:
    """For a case of `cases` or `induction` whose constructor was renamed."""
    if (found := _EXPECTED.match(fault.message)) and (use := located(command, fault.span, found[1])):
        for new in sorted(re.findall(_NAME, found[2]), key=lambda new: -likeness(use.name, new))[:CANDIDATES]:
            yield Mend([put(use.span, new)], 1, f"case {quoted(use.name)} is now {quoted(new)}")


def ambiguous(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a name that an open namespace has gained. What the toolchain declares is likely the newcomer."""
    if not fault.message.lower().startswith("ambiguous") or not (
        written := _WORD.match(command.source(fault.span))
    ):
        return
    meant = re.findall(rf"[\w.]+\.{re.escape(written[0])}(?![\w'?!])", fault.message)
    use = Use(written[0], Span(fault.span.start, fault.span.start + written.end()))
    for new in dict.fromkeys(meant):
        theirs = known.library.get(new.removeprefix("_root_."))
        is_built_in = theirs is not None and theirs.module.partition(".")[0] in TOOLCHAIN_LIBRARIES
        yield Mend([put(use.span, new)], 1 + is_built_in, f"{quoted(use.name)} is now {quoted(new)}")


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


def _advised(fault: Fault, use: Use, known: Knowledge) -> Iterator[str]:
    if found := _DEPRECATED.match(fault.message):
        named = [known.library.replacement(use.name), *re.findall(_NAME, found[2])]
        yield from dict.fromkeys(filter(None, named))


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


def _alike(command: Command, use: Use, known: Knowledge, least: float) -> list[tuple[float, str]]:
    """The names that it may have been given, with their likeness to it, the likeliest first."""
    if (key := (use.name, use.is_field)) not in known.ranked:
        known.ranked[key] = sorted(_scored(command, use, known), key=lambda each: -each[0])
    return [(score, new) for score, new in known.ranked[key] if score >= least]


def _scored(command: Command, use: Use, known: Knowledge) -> Iterator[tuple[float, str]]:
    full, library = readings(command, use), known.library
    spaces = [each.removesuffix(f".{use.name}") for each in full[1:]]
    modern = [_modernised(each) for each in full]
    conventional = [
        re.sub(old, new, name, count=1) for name in (*full, *modern) for old, new in REMOVED["conventions"]
    ]
    context, own = command.text[command.start : use.span.end], use.name.rpartition(".")[2]
    constants = [
        *filter(None, map(library.get, conventional)),
        *(
            each
            for name in {use.name: 0, modern[0]: 0}
            for each in library.similar(name, context, spaces, 40)
        ),
        *(each for each in (library.inside(use.name) if _is_type(own) else ()) if each.kind == "inductive"),
    ]
    is_lemma = "_" in own
    found = [
        each.name
        for each in constants
        if each.kind != "axiom"
        and not each.deprecated
        and (is_lemma or each.kind != "theorem" or command.is_proof(use.span))
    ]
    stems = [word[:4] for word in own.split("_") if len(word) > 2] or [own]
    found += [name for name in known.own if any(stem in name.rpartition(".")[2] for stem in stems)]
    homes = {each.rpartition(".")[0] for each in full}
    for new in dict.fromkeys(found):
        home, _, new_own = new.rpartition(".")
        is_near = (
            home in homes
            or home in full
            or any(set(each.split(".")) < set(home.split(".")) for each in homes)
        )
        # Elsewhere, a short name is more likely another thing than the same one moved.
        may_have_moved = (is_lemma and not use.is_field) or (new_own == own and (is_near or len(own) > 5))
        is_plausible = home in homes or home in full or may_have_moved
        if is_plausible and new not in full and _is_type(new) == _is_type(own) and "Internal" not in new:
            score = max(likeness(old, new) for old in {*full, *modern})
            yield (
                (
                    max(score, 0.92)
                    if new in conventional and is_lemma
                    else score - 0.1 * (home not in homes and not is_near)
                ),
                new,
            )


def _is_type(name: str) -> bool:
    """By Lean's conventions of naming."""
    own = name.rpartition(".")[2]
    return own[:1].isupper() and "_" not in own


def _modernised(name: str) -> str:
    home, dot, own = name.rpartition(".")
    return (
        home + dot + "_".join(REMOVED["words"].get(word, word) for word in own.split("_"))
        if "_" in own
        else name
    )


def _renamed(
    command: Command, use: Use, new: str, cost: float, known: Knowledge, *, is_sure: bool = False
) -> Iterator[Mend]:
    """At every place in the command where it is written alike, and failing that at this one."""
    places = _written_alike(command, use, known)
    for extra, uses in enumerate([places, [use]] if len(places) > 1 else [[use]]):
        changes = [change for each in uses if (change := _rewritten(command, each, new, known))]
        if changes:
            shown = new.format("xs", "i", "j")
            renames = {} if "{" in new else {_likeliest(command, use, new): new}
            yield Mend(
                changes, cost + 2 * extra, f"{quoted(use.name)} is now {quoted(shown)}", renames, is_sure
            )


def _converted(command: Command, fault: Fault, use: Use, new: str, known: Knowledge) -> Iterator[Mend]:
    """For a successor that returns another type: `trim` gave a string, and `trimAscii` gives a slice."""
    found = _RETYPED.search(fault.message)
    method = f"to{found[2].rpartition('.')[2]}" if found else ""
    if (
        found
        and known.library.get(f"{found[1]}.{method}")
        and (change := _rewritten(command, use, new, known))
    ):
        whole, arguments = _application(command, use)
        term = changed(command.text[: whole.end], [change])[whole.start :]
        is_atom = len(arguments) == use.is_field
        converted = put(
            whole if is_atom else command.with_parentheses(whole),
            f"{term if is_atom else f'({term})'}.{method}",
        )
        yield Mend([converted], 0.7, f"{quoted(use.name)} is now {quoted(new)}, with `.{method}`")


def _likeliest(command: Command, use: Use, new: str) -> str:
    return max(readings(command, use), key=lambda old: likeness(old, new))


def _written_alike(command: Command, use: Use, known: Knowledge) -> list[Use]:
    if use.is_field:  # another receiver may have another type
        uses = (unknown_use(command, fault, known) for fault in command.faults)
        return list(dict.fromkeys([use, *(each for each in uses if each and each.name == use.name)]))
    written = command.source(use.span)
    starts = (token.start for token in command.tokens if f"{token.text}.".startswith(f"{written}."))
    return [Use(use.name, Span(at, at + len(written))) for at in starts if command.text[at - 1] != "."] or [
        use
    ]


def _rewritten(command: Command, use: Use, new: str, known: Knowledge) -> Change | None:
    home, _, own = new.rpartition(".")
    if "{" not in new and not use.is_field:
        return put(use.span, _spelled(command, use, new, known))
    if "{" not in new and home == use.name.rpartition(".")[0]:
        return put(use.span, own)
    whole, arguments = _application(command, use)
    if "{" in new:
        if len(arguments) != len(set(re.findall(r"{\d}", new))):
            return None
        placed = (_bare(each) if f"[{{{at}}}]" in new else each for at, each in enumerate(arguments))
        return put(command.with_parentheses(whole), new.format(*placed))
    applied = " ".join([new, *arguments])
    return put(whole, applied if len(arguments) != 1 else f"({applied})")


def _spelled(command: Command, use: Use, new: str, known: Knowledge) -> str:
    """With as little of its namespace as the old name was written with, where Lean can do without."""
    depth, parts = command.source(use.span).count(".") + 1, new.split(".")
    spaces = [each.removesuffix(f".{use.name}") for each in readings(command, use)[1:]]
    for first in range(max(len(parts) - depth, 0), 0, -1):
        short = ".".join(parts[first:])
        meant = known.library.resolve(short, spaces)
        if meant.name == new if meant else new in known.own and ".".join(parts[:first]) in spaces:
            return short
    return new


def _application(command: Command, use: Use) -> tuple[Span, list[str]]:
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


def _bare(term: str) -> str:
    is_wrapped = term.startswith("(") and term.endswith(")") and not re.search(r"[,:·]|\).*\(", term)
    return term[1:-1] if is_wrapped else term
