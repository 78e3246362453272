"""What each controller solved, and what it was charged for that."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from refold.analysis.outlines.nodes import counted
from refold.analysis.report.content import Standing
from refold.analysis.report.roster import Roster
from refold.analysis.tables import money
from refold.events.repair import EpisodeFinished
from refold.events.runs import ModelReplied
from refold.projections.scope import controllers_of


def standings(roster: Roster) -> list[Standing]:
    """Over finished episodes, the best first."""
    ends = defaultdict(list)
    for name, end in roster.ends.items():
        ends[roster.starts[name].controller].append(end)
    prices = {at.event.request: at.event.dollars for at in roster.reader.events(roster.run.id, ModelReplied)}
    tokens = Counter[str]()
    dollars: defaultdict[str, list[float | None]] = defaultdict(list)
    for name, event in roster.rounds():
        controller = roster.starts[name].controller
        tokens[controller] += sum(call.input_tokens + call.output_tokens for call in event.calls)
        dollars[controller] += (prices.get(call.request, 0.0) for call in event.calls)
    found = [
        Standing(name, sum(end.solved for end in own), len(own), _cost(own, tokens[name], dollars[name]))
        for name in controllers_of(roster.run)
        if (own := ends[name])
    ]
    return sorted(found, key=lambda each: -each.rate)


def _cost(ends: Sequence[EpisodeFinished], tokens: int, dollars: Sequence[float | None]) -> str:
    """Without what is not known."""
    calls = [end.calls for end in ends]
    said = [] if None in calls else [counted(sum(filter(None, calls)), "call")]
    if tokens:
        said.append(counted(tokens, "token"))
    if None not in dollars and any(dollars):
        said.append(money(sum(filter(None, dollars))))
    return ", ".join(said)
