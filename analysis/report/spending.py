"""What a run of any kind has paid for."""

from collections import Counter

from refold.analysis.outlines.nodes import plural
from refold.analysis.report.content import Panel, Section
from refold.analysis.report.drawing import BLUE, GREY, bars
from refold.analysis.status import Status, spend_tables
from refold.analysis.tables import money

_SHARED = "Controllers that make the same request share one paid reply, and each is charged for it."
_INHERITED = "A fork is charged for the rounds that it inherits, and does not pay for them."


def spend_section(status: Status) -> Section:
    return Section("Spend", panels=[_calls(status)], tables=spend_tables(status))


def _calls(status: Status) -> Panel:
    if not status.spend:
        reason = "An import records no spend." if status.job == "import" else "The run has paid for no call."
        return Panel("spend", "Calls", reason)
    charged = Counter[str]()
    for arm in status.arms:
        charged[f"charged: {arm.controller}"] += arm.charged or 0
    paid = {f"paid: {each.model}": each.calls for each in status.spend}
    plot = bars({**charged, **paid}, [GREY] * len(charged) + [BLUE] * len(paid), "calls")
    if status.job == "fork":
        return Panel("spend", "Calls", plot, _INHERITED)
    return Panel("spend", "Calls", plot, _SHARED if len(charged) > 1 else "")


def spend_figures(status: Status) -> dict[str, str]:
    if not status.spend:
        return {}
    cost = {} if status.dollars is None else {"spent": money(status.dollars)}
    return {f"{plural(status.calls_paid, 'call')} paid": f"{status.calls_paid:,}"} | cost
