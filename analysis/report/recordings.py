"""The recorded pools, in the form in which the page ranks them again."""

from collections.abc import Iterator

import msgspec

from refold.analysis.outlines.episodes import named
from refold.analysis.report.content import Recording
from refold.analysis.report.roster import Roster
from refold.projections.scope import controllers_of


def recordings(roster: Roster) -> list[Recording]:
    """Of the controllers that had a choice to make. As for `refold replay`, only finished episodes count."""
    started = roster.run.started
    fields = {field: named(field, started.job == "import") for field in ("j", *started.fields)}
    choosing = {
        roster.starts[name].controller: name for name, event in roster.rounds() if len(event.pool) > 1
    }
    rules = roster.transcript(choosing.values()).rules
    return [
        Recording(name, str(rules[name]), fields, _episodes(roster, name))
        for name in controllers_of(roster.run)
        if name in choosing
    ]


def _episodes(roster: Roster, controller: str) -> Iterator[object]:
    """A pool takes far less memory as JSON."""
    fields = roster.run.started.fields
    own = (name for name, started in roster.starts.items() if started.controller == controller)
    pools: dict[str, list[msgspec.Raw]] = {name: [] for name in own if name in roster.ends}
    for name, event in roster.rounds(pools):
        if event.pool:
            candidates = [(each.j, *map(each.fields.get, fields)) for each in event.pool]
            pools[name].append(msgspec.Raw(msgspec.json.encode((event.round, event.winner, candidates))))
    yield from pools.items()
