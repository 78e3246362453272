"""A guess in a statement or a definition stands only while everything that depends on it checks."""

from collections.abc import Iterable

from refold.events.files import FaultLeft, GuessRefuted
from refold.runtime.repair.source import Source


def refute(left: FaultLeft, sources: Iterable[Source]) -> Source | None:
    """Withdraw the last guess in these files that a failing declaration depends on, and all after it."""
    for source in sources:
        for index, kept in reversed(list(enumerate(source.state.kept))):
            guess, line = kept.event.fix.guess, kept.event.lines[0]
            if guess and not set(left.uses).isdisjoint(guess.names):
                place = "" if left.file == source.name else f" in {left.file}"
                reason = f"{left.declaration or 'a command'}{place} does not check with it"
                source.record(GuessRefuted(source.name, line, guess.key, reason))
                source.withdraw(f"{guess.key}: {reason}", index, line)
                return source
    return None
