"""What must be repaired before what: imported files first, and within a file from the top."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.lean.text.tokens import Token, components, tokenize

TOOLCHAIN_LIBRARIES = ("Init", "Std", "Lean", "Lake")

_HEADER_WORDS = frozenset(["module", "prelude", "public", "meta", "import", "all"])


def imports_among(tasks: Sequence[Task]) -> dict[str, list[str]]:
    """For each task, the others that its file imports, directly or through files that are not given.

    Tasks are named by their families, and each comes after those that it imports.
    """
    given = {Path(task.path or task.id): task for task in tasks}
    reached: dict[Path, dict[str, None]] = {}
    for file, imports in import_graph(given).items():
        reached[file] = {}
        for imported in imports:
            reached[file] |= {given[imported].family: None} if imported in given else reached[imported]
    return {given[file].family: list(names) for file, names in reached.items() if file in given}


def import_graph(given: Mapping[Path, Task]) -> dict[Path, list[Path]]:
    """These files and all of their projects' that they import, each after those that it imports."""
    edges: dict[Path, list[Path]] = {}
    waiting = [(file, task.project) for file, task in reversed(list(given.items()))]
    while waiting:
        file, project = waiting.pop()
        if file not in edges:
            text = given[file].text if file in given else read_text(file)
            edges[file] = list(own_imports(file, text, Path(project)).values()) if project else []
            waiting += [(imported, project) for imported in edges[file]]
    try:
        return {file: edges[file] for file in TopologicalSorter(edges).static_order()}
    except CycleError as error:
        raise RefoldError(f"{error.args[1][0]}: its imports lead back to itself.") from None


def own_imports(file: Path, text: str, project: Path) -> dict[str, Path]:
    """The modules of its own project that a file imports. Their root lies between it and the project's."""
    roots = [folder for folder in file.parents[::-1] if folder.is_relative_to(project)] or [project]
    found = {}
    for module in imported_modules(text):
        places = (root / ("/".join(components(module.text)) + ".lean") for root in roots)
        if place := next((place for place in places if place != file and place.is_file()), None):
            found[module.text] = place.resolve()
    return found


def imported_modules(text: str) -> Iterator[Token]:
    expected = False
    for token in tokenize(text):
        if token.text in _HEADER_WORDS:
            expected = token.text in ("import", "all")
        elif expected:
            expected = False
            yield token
        else:
            return


def units(task: Task, failing: Sequence[str]) -> list[tuple[str, ...]]:
    """The failing declarations one at a time, but those of a `mutual` block together."""
    blocks = _mutual_blocks(task.text) if task.language == "lean" else {}
    grouped: dict[str | int, tuple[str, ...]] = {}
    for name in failing:
        key = blocks.get(name, name)
        grouped[key] = (*grouped.get(key, ()), name)
    return list(grouped.values())


def _mutual_blocks(text: str) -> Mapping[str, int]:
    blocks: dict[str, int] = {}
    opened = None
    for command in outline(text):
        if command.kind in ("mutual", "end"):
            opened = command.start if command.kind == "mutual" else None
        elif opened is not None:
            blocks[command.name] = opened
    return blocks
