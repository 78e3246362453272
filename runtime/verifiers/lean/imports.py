"""Noticing that what a project's warm processes imported has been edited or built again."""

import time
from collections.abc import Iterable
from pathlib import Path

from refold.runtime.verifiers.lean.lake import MANIFEST, lakefile
from refold.runtime.verifiers.lean.project import Setting

# Looking takes at most about this share of the time, however many modules there are.
SHARE = 0.05

Stamp = tuple[int, int] | None


def stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class Imported:
    """The files of one project that processes have read, as they were then."""

    def __init__(self, root: Path) -> None:
        self.stamps = {file: stamp(file) for file in (lakefile(root), root / MANIFEST)}
        self._modules: set[str] = set()
        self._next_look = 0.0

    def add(self, setting: Setting, modules: Iterable[str]) -> None:
        places = [(setting.folders("LEAN_PATH"), ".olean"), (setting.folders("LEAN_SRC_PATH"), ".lean")]
        for module in set(modules) - self._modules:
            self._modules.add(module)
            for folders, suffix in places:
                for file in (folder / (module.replace(".", "/") + suffix) for folder in folders):
                    if found := stamp(file):
                        self.stamps[file] = found
                        break

    def has_changed(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        began = time.thread_time()
        if any(stamp(file) != then for file, then in self.stamps.items()):
            return True
        self._next_look = time.monotonic() + (time.thread_time() - began) / SHARE
        return False
