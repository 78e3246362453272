"""A file of a run. It changes only by an event, which goes to the log and to its state alike."""

import stat
from os import W_OK, access
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from refold.events.base import Event
from refold.events.checks import Task
from refold.events.errors import RefoldError
from refold.events.files import EditKept, EditsWithdrawn, FaultLeft, FileWritten, Fix
from refold.events.log import RunLog
from refold.events.repair import Edit
from refold.runtime.files.text import replacing
from refold.runtime.notices import notices
from refold.runtime.repair.state import FileState
from refold.runtime.verifiers.edits import smallest_edit
from refold.runtime.verifiers.lean.text.outline import shared_start

_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


class Source:
    def __init__(self, state: FileState, log: RunLog) -> None:
        self.state = state
        self.name = state.name
        self.path = Path(state.task.path or state.name)
        self._log = log

    @property
    def task(self) -> Task:
        """The file as it now stands."""
        return replace(self.state.task, family=self.name, text=self.state.text)

    def record(self, event: Event, text: str = "") -> None:
        """`text` is the one that the event names, if it names one."""
        self._log.post(None, event)
        self.state.apply(event, lambda _: text)

    def keep(
        self, text: str, names: tuple[str, ...], lines: tuple[int, ...], fix: Fix, at: int | None = None
    ) -> None:
        """`at` is where the command starts. Its removal is then not taken for an edit of the next one."""
        old = self.state.text
        start, end, replacement = smallest_edit(old, text)
        if at is not None and at < start:
            tail = shared_start(old[at:][::-1], text[at:][::-1])
            start, end, replacement = at, len(old) - tail, text[at : len(text) - tail]
        edit = Edit(start, end, self._log.store(replacement))
        self.record(EditKept(self.name, names, lines, edit, fix), replacement)
        notices.info("repaired", file=self.name, declaration=", ".join(names))

    def leave(
        self, reason: str, declaration: str | None = None, line: int | None = None, **details: Any
    ) -> None:
        self.record(FaultLeft(self.name, declaration, line, reason, **details))
        if declaration:
            notices.info("left", file=self.name, declaration=declaration)

    def withdraw(self, reason: str, kept: int = 0, reopened: int | None = None) -> None:
        self.record(EditsWithdrawn(self.name, kept, reason, reopened))

    async def write(self) -> None:
        """Replace the file, unless it is read-only or somebody has edited it since it was read."""
        state = self.state
        content, expected = state.bom + state.text, state.bom + state.on_disk
        await self._log.log.flush()  # the file never holds an edit that the log lacks
        try:
            with replacing(self.path) as partial:
                if not (self.path.stat().st_mode & _ANYONE_WRITES and access(self.path, W_OK)):
                    raise RefoldError("the file is read-only. Apply the diff, or make it writable.")
                partial.write_bytes(content.encode())
                # It may hold the new text already, if a crash came between writing and recording.
                if self.path.read_bytes() not in (expected.encode(), content.encode()):
                    raise RefoldError("it was edited during the repair. Apply the diff, or run again.")
        except RefoldError as error:
            self.leave(f"not written: {error}", unfinished=not state.finished)
        else:
            self.record(FileWritten(self.name, self._log.store(content)), content)
