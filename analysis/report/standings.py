"""What each controller solved, and what it was charged for that."""

from collections import defaultdict
from collections.abc import Sequence

from refold.analysis.outlines.nodes import counted
from refold.analysis.report.content import Standing
from refold.analysis.tables import money
from refold.projections.scope import controllers_of
from refold.projections.transcript import Transcript


def standings(transcript: Transcript) -> list[Standing]:
    """Over finished episodes, the best first."""
    episodes = defaultdict(list)
    for name, started in transcript.starts.items():
        if name in transcript.ends:
            episodes[started.controller].append(name)
    found = [
        Standing(
            controller, sum(transcript.ends[name].solved for name in own), len(own), _cost(transcript, own)
        )
        for controller in controllers_of(transcript.run)
        if (own := episodes[controller])
    ]
    return sorted(found, key=lambda each: -each.rate)


def _cost(transcript: Transcript, episodes: Sequence[str]) -> str:
    charged = [transcript.ends[name].calls for name in episodes]
    if None in charged:
        return ""
    said = [counted(sum(filter(None, charged)), "call")]
    calls = [call for name in episodes for event in transcript.rounds[name] for call in event.calls]
    if tokens := sum(call.input_tokens + call.output_tokens for call in calls):
        said.append(counted(tokens, "token"))
    prices = [reply.dollars for call in calls if (reply := transcript.replies.get(call.request))]
    if None not in prices and any(prices):
        said.append(money(sum(filter(None, prices))))
    return ", ".join(said)
