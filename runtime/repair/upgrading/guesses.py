"""A guess in a statement or a definition stands only while everything that depends on it checks."""

from collections.abc import Iterable
from itertools import islice

from refold.events.files import FaultLeft, GuessRefuted
from refold.runtime.repair.context import Context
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


def refute_across_files(context: Context) -> bool:
    """Whether a guess was withdrawn for the sake of another file. Those that import its file start again."""
    sources, reopened = [context.sources[name] for name in context.imports], set[Source]()
    for source in sources:
        if source.state.left and reopened.isdisjoint(above := context.upstream(source)):
            refuted = filter(None, (refute(left, above) for left in source.state.left))
            reopened.update(islice(refuted, 1))
    for source in sources:
        if not reopened.isdisjoint(context.upstream(source)):
            source.withdraw("a guess in a file that it imports was withdrawn", reopened=1)
    return bool(reopened)
