"""The recorded pools, in the form in which the page ranks them again."""

from collections.abc import Iterator

from refold.analysis.outlines.episodes import named
from refold.analysis.report.content import Recording
from refold.projections.scope import controllers_of
from refold.projections.transcript import Transcript


def recordings(transcript: Transcript) -> list[Recording]:
    """Of the controllers that had a choice to make. As for `refold replay`, only finished episodes count."""
    started = transcript.run.started
    fields = {field: named(field, started.job == "import") for field in ("j", *started.fields)}
    choosing = {
        start.controller
        for name, start in transcript.starts.items()
        if name in transcript.ends and any(len(event.pool) > 1 for event in transcript.rounds[name])
    }
    return [
        Recording(name, str(transcript.rules[name]), fields, _episodes(transcript, name))
        for name in controllers_of(transcript.run)
        if name in choosing
    ]


def _episodes(transcript: Transcript, controller: str) -> Iterator[object]:
    fields = transcript.run.started.fields
    for name, started in transcript.starts.items():
        if started.controller == controller and name in transcript.ends:
            pools = [
                (event.round, event.winner, [(each.j, *map(each.fields.get, fields)) for each in event.pool])
                for event in transcript.rounds[name]
                if event.pool
            ]
            yield name, pools
