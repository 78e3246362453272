"""The modules whose constants a file's imports let it see."""

from collections import deque
from collections.abc import Iterator, Mapping

from refold.runtime.verifiers.lean.library.indexing import Module
from refold.runtime.verifiers.lean.text.header import Header
from refold.runtime.verifiers.lean.text.tokens import unquoted


def direct(header: Header) -> dict[str, bool]:
    """Each module that the file imports itself, and whether it sees that module's private parts too."""
    named = [("Init", False)] * (not header.is_prelude) + [(each.module, each.all) for each in header.imports]
    return {unquoted(name): is_all or not header.is_module for name, is_all in sorted(named)}


def reached(header: Header, modules: Mapping[str, Module]) -> Iterator[tuple[str, int]]:
    """Every module that the file sees, and how many imports away. `modules` may grow as they are given."""
    imported = direct(header)
    seen = set(imported)
    waiting = deque((name, 1) for name in imported)
    while waiting:
        name, distance = waiting.popleft()
        yield name, distance
        if module := modules.get(name):
            hidden = () if imported.get(name, not header.is_module) else module.private_imports
            new = set(module.imports).difference(seen, hidden)
            seen |= new
            waiting += ((each, distance + 1) for each in new)
