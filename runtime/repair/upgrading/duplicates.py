"""A declaration whose name the library has taken."""

import re

from refold.events.base import Record
from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.mending import uses
from refold.runtime.repair.mending.commands import Command
from refold.runtime.repair.mending.mender import Mender
from refold.runtime.verifiers.lean.library import Constant

_TAKEN = re.compile(r"[`'](\S+)[`'] has already been declared")
_SIMP = re.compile(r"@\[(?:[^\]]*, *)?((?:local |scoped )?simp)\b")


class Duplicate(Record, frozen=True):
    theirs: Constant
    apart: Command  # the project's own, under a name that is free
    moved: dict[str, str]  # from what it declared to what it declares under that name
    cover: str  # see Session/Cover.lean


async def duplicate_in(command: Command, mender: Mender, line: int) -> Duplicate | None:
    known, session = await mender.knowledge(command), mender.session
    for fault in command.errors:
        if not (taken := _TAKEN.search(fault.message)) or not (theirs := known.library.get(taken[1])):
            continue
        if not (use := uses.located(command, fault.span, theirs.name)):
            continue
        primes = "'"
        while known.library.get(theirs.name + primes) or command.source(use.span) + primes in command.text:
            primes += "'"
        old, new = theirs.name, theirs.name + primes
        text = command.text[: use.span.end] + primes + command.text[use.span.end :]
        apart = await session.attempt(text, command.index, compared=(new, old))
        if recursive := uses.followed(apart, {old: new}):
            apart = await session.attempt(changed(text, recursive), command.index, compared=(new, old))
        cover = apart.cover
        if not cover and any(not apart.is_proof(each.span) for each in apart.errors):
            stated = (await mender.mend(apart, line)).command
            cover = (await session.attempt(stated.text, command.index, compared=(new, old))).cover
        inner = (name.removeprefix(new) for name in apart.declared if name.startswith(f"{new}."))
        return Duplicate(theirs, apart, {old + rest: new + rest for rest in ("", *inner)}, cover)
    return None


def is_mentioned_below(command: Command, name: str) -> bool:
    return (
        re.search(rf"(?<![\w']){re.escape(name.rpartition('.')[2])}(?![\w'])", command.text[command.end :])
        is not None
    )


def removed(command: Command, theirs: Constant) -> str:
    """The file without the command. If it was a `simp` lemma and the library's is not, that stays true."""
    before, after = command.text[: command.start], command.text[command.end :]
    name = next(command.of_kind("declId"), None)
    marked = _SIMP.search(command.text, command.start, name.span.start) if name else None
    if marked and not theirs.simp:
        return f"{before}attribute [{marked[1]}] {theirs.name}{after}"
    if not after.strip():
        return before.rstrip() + after if before.strip() else ""
    gap = before[len(before.rstrip()) :]
    spare = len(after) - len(after.lstrip())
    keeps_wider_gap = (
        before.strip() and after.count("\n", 0, spare) > gap.count("\n") and not _ends_in_comment(before)
    )
    return before.rstrip() + after if keeps_wider_gap else before + after.lstrip()


def _ends_in_comment(text: str) -> bool:
    return text.rstrip().rpartition("\n")[2].lstrip().startswith("--")
