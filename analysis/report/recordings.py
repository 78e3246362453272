"""The recorded pools, in the form in which the page ranks them again."""

from collections.abc import Iterator, Mapping, Sequence

from refold.analysis.outlines.episodes import named
from refold.analysis.report.content import Recording
from refold.projections.process import Finished
from refold.projections.roster import Roster
from refold.projections.transcript import transcripts


def recordings(roster: Roster, finished: Mapping[str, Sequence[Finished]]) -> list[Recording]:
    """Of the controllers that had a choice to make. As for `refold replay`, only finished episodes count."""
    started = roster.run.started
    fields = {field: named(field, started.job == "import") for field in ("j", *started.fields)}
    return [
        Recording(controller, str(roster.rule_of(controller)), fields, _episodes(roster, controller))
        for controller, own in finished.items()
        if any(each.had_choice for each in own)
    ]


def _episodes(roster: Roster, controller: str) -> Iterator[object]:
    fields = roster.run.started.fields
    for transcript in transcripts(roster, roster.finished([controller])):
        for name in transcript.starts:
            pools = [
                (event.round, event.winner, [(each.j, *map(each.fields.get, fields)) for each in event.pool])
                for event in transcript.rounds[name]
                if event.pool
            ]
            yield name, pools
