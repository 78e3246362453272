"""What has become of each file of a run: a fold of the run's events."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from refold.events.base import Event, Record, TextId
from refold.events.checks import Task
from refold.events.files import (
    EditKept,
    EditsWithdrawn,
    FaultLeft,
    FileConfirmed,
    FileFinished,
    FileListed,
    FileWritten,
    GuessRefuted,
)
from refold.events.reader import Reader
from refold.events.runs import RunResumed

BOM = "\ufeff"


class Kept(Record, frozen=True):
    event: EditKept
    replacement: str

    def applied(self, text: str) -> str:
        return text[: self.event.edit.start] + self.replacement + text[self.event.edit.end :]


@dataclass
class FileState:
    name: str
    task: Task  # as it was read, without the byte order mark
    bom: str
    text: str  # with the edits that are kept
    on_disk: str  # as it was read, or last written
    kept: list[Kept] = field(default_factory=list)
    left: list[FaultLeft] = field(default_factory=list)
    refuted: list[GuessRefuted] = field(default_factory=list)
    confirmed: bool = False  # as it now stands
    finished: bool = False

    @classmethod
    def listed(cls, event: FileListed, content: str) -> "FileState":
        text = content.removeprefix(BOM)
        return cls(
            event.file, replace(event.task, text=text), content[: len(content) - len(text)], text, text
        )

    def apply(self, event: Event, text_of: Callable[[TextId], str]) -> None:
        match event:
            case EditKept():
                self.kept.append(Kept(event, text_of(event.edit.text)))
                self.text, self.confirmed = self.kept[-1].applied(self.text), False
            case EditsWithdrawn(kept=count, reopened=line):
                self.kept, self.text, self.finished = self.kept[:count], self.task.text, False
                self.confirmed = False
                for each in self.kept:
                    self.text = each.applied(self.text)
                if line is not None:
                    self.left = [each for each in self.left if (each.line or line) < line]
            case GuessRefuted():
                self.refuted.append(event)
            case FaultLeft():
                self.left.append(event)
            case FileConfirmed():
                self.confirmed = not event.error
            case FileFinished():
                self.finished = True
            case FileWritten():
                self.on_disk = text_of(event.text).removeprefix(self.bom)
            case RunResumed():
                self.left = [each for each in self.left if not each.unfinished]

    @property
    def is_interrupted(self) -> bool:
        return any(each.unfinished for each in self.left)

    @property
    def importable(self) -> str:
        """The text with a stand-in for each command that is left with errors."""
        text = self.text
        for each in reversed([left.stand_in for left in self.left if left.stand_in]):
            text = text[: each.start] + each.text + text[each.end :]
        return text

    def original_line(self, offset: int) -> int:
        """The line, in the file as it was read, of an offset in the present text."""
        for each in reversed(self.kept):
            edit = each.event.edit
            if offset >= edit.start + bool(each.replacement):
                offset = max(edit.start, offset - len(each.replacement) + edit.end - edit.start)
        return self.task.text.count("\n", 0, offset) + 1


def file_states(reader: Reader, run: str) -> dict[str, FileState]:
    kinds = (
        FileListed,
        EditKept,
        EditsWithdrawn,
        GuessRefuted,
        FaultLeft,
        FileConfirmed,
        FileFinished,
        FileWritten,
    )
    events = [at.event for at in reader.events(run, *kinds, RunResumed)]
    whole = {event.text for event in events if isinstance(event, FileListed | FileWritten)}
    texts = reader.texts(whole | {event.edit.text for event in events if isinstance(event, EditKept)})
    states: dict[str, FileState] = {}
    for event in events:
        if isinstance(event, FileListed):
            states[event.file] = FileState.listed(event, texts[event.text])
        else:
            for state in [states[event.file]] if isinstance(event, kinds) else states.values():
                state.apply(event, texts.__getitem__)
    return states
