"""What a run of any kind has paid for."""

from collections import Counter

from refold.analysis.report.content import Panel, Section
from refold.analysis.report.drawing import BLUE, GREY, bars
from refold.analysis.status import Status, money, status_tables


def spend_section(status: Status) -> Section:
    charged = Counter[str]()
    for arm in status.arms:
        charged[f"charged: {arm.controller}"] += arm.charged
    paid = {f"paid: {each.model}": each.calls for each in status.spend}
    if paid:
        plot = bars({**charged, **paid}, [GREY] * len(charged) + [BLUE] * len(paid), "calls")
        shared = "Arms that make the same request share one paid reply, and each is charged for it."
        panel = Panel("spend", "Calls", plot, shared if len(charged) > 1 else "")
    else:
        reason = "An import records no spend." if status.job == "import" else "The run has paid for no call."
        panel = Panel("spend", "Calls", reason)
    return Section("Spend", panels=[panel], tables=status_tables(status)[1:])


def spend_figures(status: Status) -> dict[str, str]:
    if not status.spend:
        return {}
    cost = {} if status.dollars is None else {"spent": money(status.dollars)}
    return {"calls paid": f"{status.calls_paid:,}"} | cost
