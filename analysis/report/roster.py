"""A run's episodes by name. Their rounds and texts stay in the log, and are read a few at a time."""

from collections.abc import Collection, Iterator

from refold.events.reader import Reader, Run
from refold.events.repair import EpisodeFinished, EpisodeStarted, RoundCommitted
from refold.projections.transcript import Transcript

BATCH = 4_000  # episodes whose transcripts are in memory at once


class Roster:
    def __init__(self, reader: Reader, run: Run, rule: str | None = None) -> None:
        """`rule` is the one that made an import's commitments, if it is known."""
        self.reader = reader
        self.run = run
        self._rule = rule
        starts = [(at.episode or "", at.event) for at in reader.events(run.id, EpisodeStarted)]
        if run.started.job != "import":  # by number, which keeps a task's episodes together
            starts.sort(key=lambda each: (len(each[0]), each[0]))
        self.starts = dict(starts)
        self.ends = {at.episode or "": at.event for at in reader.events(run.id, EpisodeFinished)}

    def rounds(self, only: Collection[str] | None = None) -> Iterator[tuple[str, RoundCommitted]]:
        """Those of finished episodes, in the order of the log."""
        for at in self.reader.events(self.run.id, RoundCommitted, episodes=only):
            if at.episode and at.episode in self.ends:
                yield at.episode, at.event

    def transcript(self, names: Collection[str]) -> Transcript:
        return Transcript(self.reader, self.run, names, self._rule)

    def batches(self) -> Iterator[list[str]]:
        names = list(self.starts)
        return (names[first : first + BATCH] for first in range(0, len(names), BATCH))
