"""What each controller solved, and what it was charged for that."""

from collections.abc import Mapping, Sequence

from refold.analysis.outlines.nodes import counted
from refold.analysis.report.content import Standing
from refold.analysis.tables import money
from refold.projections.process import Finished, total_process


def standings(finished: Mapping[str, Sequence[Finished]]) -> list[Standing]:
    """The best first."""
    found = [
        Standing(controller, sum(each.solved for each in own), len(own), _cost(own))
        for controller, own in finished.items()
        if own
    ]
    return sorted(found, key=lambda each: -each.rate)


def _cost(episodes: Sequence[Finished]) -> str:
    """Without what is not known."""
    total, dollars = total_process(episodes), [each.dollars for each in episodes]
    said = [] if total.calls is None else [counted(total.calls, "call")]
    if tokens := (total.input_tokens or 0) + (total.output_tokens or 0):
        said.append(counted(tokens, "token"))
    if None not in dollars and any(dollars):
        said.append(money(sum(filter(None, dollars))))
    return ", ".join(said)
