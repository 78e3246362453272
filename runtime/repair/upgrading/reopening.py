"""What one file shows to be wrong with another, once all have been through."""

from itertools import chain, islice

from refold.runtime.repair.context import Context
from refold.runtime.repair.source import Source
from refold.runtime.repair.upgrading import clashes, guesses


def reopen(context: Context) -> bool:
    """Whether a file was opened again for the sake of another. Those that import it then start afresh."""
    sources, reopened = [context.sources[name] for name in context.imports], set[Source]()
    for source in sources:
        if source.state.left and reopened.isdisjoint(above := context.upstream(source)):
            refuted = filter(None, (guesses.refute(left, above) for left in source.state.left))
            reopened.update(islice(chain(clashes.expose(source, above), refuted), 1))
    for source in sources:
        if not reopened.isdisjoint(context.upstream(source)):
            source.withdraw("a file that it imports is upgraded again", reopened=1)
            context.workspace(source).forget_builds()
    return bool(reopened)
