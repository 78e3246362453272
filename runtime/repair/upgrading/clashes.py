"""A name that the library has taken in a module that only a later file imports.

The file that declares it is given that import, and then meets the clash as any other.
"""

import re
from collections.abc import Iterator

from refold.events.files import Fix
from refold.runtime.repair.ordering import imported_modules
from refold.runtime.repair.source import Source
from refold.runtime.repair.upgrading.imports import with_import

_CLASH = re.compile(r"import (\S+) failed, environment already contains [`'](\S+)[`'] from (\S+)")


def expose(source: Source, upstream: list[Source]) -> Iterator[Source]:
    """The files that are to be upgraded again for the sake of one whose imports clash."""
    for clash in filter(None, (_CLASH.search(left.reason) for left in source.state.left)):
        owners = {module: each for module in (clash[1], clash[3]) for each in upstream if _is(each, module)}
        if len(owners) != 1:
            continue
        (owner,), (theirs,) = owners.values(), {clash[1], clash[3]} - owners.keys()
        if all(token.text != theirs for token in imported_modules(owner.state.text)):
            words = f"added `import {theirs}`, which {source.name} sees and which also has `{clash[2]}`"
            owner.withdraw(words, len(owner.state.kept), reopened=1)
            owner.keep(
                with_import(owner.state.text, theirs), ("import",), (1,), Fix(changes=(words,), review=True)
            )
            yield owner


def _is(source: Source, module: str) -> bool:
    return source.path.as_posix().endswith(f"/{module.replace('.', '/')}.lean")
