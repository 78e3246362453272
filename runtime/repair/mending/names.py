"""Another name for one that is deprecated, is gone, or now means something else."""

import re
from collections.abc import Iterator

from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Knowledge, Mend, put, quoted
from refold.runtime.repair.mending.successors import REMOVED, alike
from refold.runtime.repair.mending.uses import (
    DEPRECATED,
    NAME,
    Use,
    application,
    is_type,
    located,
    presumed,
    readings,
    unknown_use,
)
from refold.runtime.repair.ordering import TOOLCHAIN_LIBRARIES
from refold.runtime.repair.pruning import Change
from refold.runtime.verifiers.lean.library import likeness

CANDIDATES = 6
LIKENESS_IN_PROOFS = 0.55  # Lean has the last word on a proof
LIKENESS_ELSEWHERE = 0.78

_NO_TYPE = re.compile(r"type expected|Application type mismatch")
_WORD = re.compile(r"[\w.'?!]+")
_RETYPED = re.compile(r"(?s)different type:.*?(\S+)\ninstead of\n.*?(\S+)(?:\n\n|\s*$)")
_EXPECTED = re.compile(rf"Invalid alternative name {NAME}: Expected (.*)")


def renamings(command: Command, fault: Fault, use: Use, known: Knowledge) -> Iterator[Mend]:
    full, in_proof = readings(command, use), command.is_proof(use.span)
    removed = REMOVED["definitions"]
    sure = [*_advised(fault, use, known), *(removed[each] for each in full if each in removed)]
    for new in sure:
        yield from _renamed(command, use, new, 0.5, known, is_sure="different type" not in fault.message)
        yield from _converted(command, fault, use, new, known)
    if DEPRECATED.match(fault.message) or (sure and not in_proof):
        return
    for new in (known.renames[each] for each in full if each in known.renames):
        yield from _renamed(command, use, new, 0.7, known)
    least = LIKENESS_IN_PROOFS if in_proof else LIKENESS_ELSEWHERE
    for rank, (score, new) in enumerate(alike(command, use, known, least)[:CANDIDATES]):
        yield from _renamed(command, use, new, 1 + 0.3 * rank + 6 * max(0, 0.92 - score), known)


def repurposed(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a name that Lean knows, but that may have been given to something else."""
    for reference in dict.fromkeys([*command.references, *presumed(command, fault, known)]):
        if not (use := located(command, reference.span, reference.name)):
            continue
        if new := REMOVED["repurposed"].get(use.name):
            is_blamed = application(command, use)[0].meets(fault.span)
            yield from _renamed(command, use, new, 0.7 if is_blamed else 2, known, is_sure=is_blamed)
            continue
        if use.name in known.renames:
            yield from _renamed(command, use, known.renames[use.name], 0.9, known)
        constant = known.library.get(use.name)
        is_lemma = constant is not None and constant.kind == "theorem" and command.is_proof(use.span)
        if fault.span.start != reference.span.start or not (
            is_lemma or (is_type(use.name) and _NO_TYPE.match(fault.message))
        ):
            continue
        others = [new for _, new in alike(command, use, known, LIKENESS_ELSEWHERE)]
        if not is_lemma:  # the old type lives on inside the new one's namespace, or beside it
            others = [new for new in others if set(use.name.split(".")) < set(new.split("."))]
            others.sort(key=lambda new: not new.startswith(use.name))
        for rank, new in enumerate(others[:3]):
            yield from _renamed(command, use, new, 3 + 0.3 * rank, known)


def auto_bound(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a type that is gone from a statement, where Lean takes its name for a variable."""
    signature = command.signature
    for token in command.tokens if signature else ():
        span, name = Span(token.start, token.end), token.text
        is_suspect = signature and signature.span.holds(span) and len(name) > 2 and is_type(name)
        is_blamed = is_suspect and re.search(rf"(?<![\w.]){re.escape(name)}\b(?!\.)", fault.message)
        if is_blamed and not any(each.span.meets(span) for each in command.references):
            yield from renamings(command, fault, Use(name, span), known)


def alternatives(command: Command, fault: Fault) -> Iterator[Mend]:
    """For a case of `cases` or `induction` whose constructor was renamed."""
    if (found := _EXPECTED.match(fault.message)) and (use := located(command, fault.span, found[1])):
        for new in sorted(re.findall(NAME, found[2]), key=lambda new: -likeness(use.name, new))[:CANDIDATES]:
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


def _advised(fault: Fault, use: Use, known: Knowledge) -> Iterator[str]:
    if found := DEPRECATED.match(fault.message):
        named = [known.library.replacement(use.name), *re.findall(NAME, found[2])]
        yield from dict.fromkeys(filter(None, named))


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
        whole, arguments = application(command, use)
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
    whole, arguments = application(command, use)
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


def _bare(term: str) -> str:
    is_wrapped = term.startswith("(") and term.endswith(")") and not re.search(r"[,:·]|\).*\(", term)
    return term[1:-1] if is_wrapped else term
