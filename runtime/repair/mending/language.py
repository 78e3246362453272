"""For what changed in Lean itself and not in its library: the new spelling, or an option for the old ways."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec

from refold.events.base import Record
from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Mend, put, quoted
from refold.runtime.repair.pruning import Change


class Spelling(Record, frozen=True):
    when: str
    old: str
    new: str
    in_step: bool = False
    sure: bool = False


class Option(Record, frozen=True):
    set: str
    cost: float
    when: str = ""
    given: str = ""


class Changes(Record, frozen=True):
    spellings: list[Spelling]
    options: list[Option]


CHANGES = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=Changes)


def respellings(command: Command, fault: Fault) -> Iterator[Mend]:
    fitting = (each for each in CHANGES.spellings if re.search(each.when, fault.message))
    for rank, spelling in enumerate(fitting):
        starts = [token.start for token in command.tokens]
        if spelling.in_step:
            starts = [step[0][step[1]].start for step in [command.step_at(fault.span)] if step]
        pattern = re.compile(spelling.old)
        if found := list(filter(None, (pattern.match(command.text, at, command.end) for at in starts))):
            # `unsafe def` matches twice, and only the outer match counts.
            apart = [found[0], *(each for last, each in pairwise(found) if each.start() >= last.end())]
            changes = [put(Span(*each.span()), each.expand(spelling.new)) for each in apart]
            words = f"{quoted(found[0][0])} is now {quoted(changes[0].text)}"
            yield Mend(changes, 1 + 0.1 * rank, words, is_sure=spelling.sure)


def options(command: Command, fault: Fault) -> Iterator[Mend]:
    """For this command alone, as Lean's release notes advise."""
    written = command.text[command.start : command.end]
    # `in` would also end the scope of a `variable`, an `open` or a `local instance`.
    is_lasting = command.signature is not None and all(token.text != "local" for token in command.tokens)
    for option in CHANGES.options if is_lasting and fault.kind == "error" and not fault.is_of_syntax else ():
        prefix = f"set_option {option.set} in"
        fits = re.search(option.when, fault.message) and re.search(option.given, written)
        if fits and prefix not in written:
            change = Change(command.start, command.start, prefix + command.line_break(command.start))
            yield Mend([change], option.cost, f"added `{prefix}`", is_sure=True, is_blunt=True)
