"""Repair beside sampling: pass@k, and what each solves for the same calls, tokens and dollars."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, get_args

import msgspec

from refold.analysis.tables import Table, money, span
from refold.events.base import Record
from refold.events.database import packaged_sql
from refold.events.reader import Reader, Run
from refold.projections.scope import controllers_of

Unit = Literal["calls", "tokens", "dollars"]
Arm = tuple[Run, str]


class PassAtK(Record, frozen=True):
    """A row of the view `pass_at_k`."""

    model: str
    controller: str
    k: int
    rate: float
    low: float | None  # this and the next: the 95% interval over families; None with one family
    high: float | None
    tasks: int
    tokens: float  # this and the next: the mean spend of an episode that stops at its first solve
    dollars: float | None


class AtEqualCost(Record, frozen=True):
    model: str
    a: str
    b: str
    unit: Unit
    budget: float  # for a task: calls, or mean tokens or dollars; the largest that both arms reached
    tasks: int
    rate_a: float
    rate_b: float
    interval: tuple[float, float] | None = None  # of a minus b, in points: 95%, over families


class _Point(Record, frozen=True):
    model: str
    is_a: bool
    calls: int
    tokens: float
    dollars: float | None
    rates: list[float]  # by task
    families: list[str] | None  # by task, on a curve's first point


def is_sampling(arm: Arm) -> bool:
    run, name = arm
    return run.started.job == "repair" and bool((known := controllers_of(run)[name]) and known.sampling)


def pass_at_k(reader: Reader, run: str) -> list[PassAtK]:
    return msgspec.convert(reader.rows("FROM pass_at_k WHERE run = ?", [run]), list[PassAtK])


def at_equal_cost(reader: Reader, a: Arm, b: Arm, *, seed: int | None = None) -> list[AtEqualCost]:
    """For each model and each unit that is known. With a `seed`, each has a bootstrap interval."""
    arms = {"run_a": a[0].id, "a": a[1], "run_b": b[0].id, "b": b[1]}
    rows = reader.rows(packaged_sql("refold.analysis", "sql/equal_cost.sql"), arms)
    names = (a[1], b[1]) if a[0].id == b[0].id else (f"{a[0].id}:{a[1]}", f"{b[0].id}:{b[1]}")
    found = []
    for model, points in groupby(msgspec.convert(rows, list[_Point]), key=lambda point: point.model):
        theirs, ours = (list(curve) for _, curve in groupby(points, key=lambda point: point.is_a))
        for unit in get_args(Unit):
            if budget := min(getattr(curve[-1], unit) or 0 for curve in (ours, theirs)):
                x, y = _rates_at(ours, unit, budget), _rates_at(theirs, unit, budget)
                interval = None if seed is None else _interval(x, y, ours[0].families or (), seed)
                rates = sum(x) / len(x), sum(y) / len(y)
                found.append(AtEqualCost(model, *names, unit, budget, len(x), *rates, interval))
    return found


def _rates_at(curve: Sequence[_Point], unit: Unit, budget: float) -> list[float]:
    """Between two points of the curve, as if some episodes were allowed one call more than the others."""
    costs = [getattr(point, unit) for point in curve]
    index = min(bisect_left(costs, budget), len(costs) - 1)
    cheaper, below = (costs[index - 1], curve[index - 1].rates) if index else (0, [0.0] * len(curve[0].rates))
    share = (budget - cheaper) / (costs[index] - cheaper)
    return [low + share * (high - low) for low, high in zip(below, curve[index].rates, strict=True)]


def _interval(
    ours: Sequence[float], theirs: Sequence[float], families: Sequence[str], seed: int
) -> tuple[float, float] | None:
    from refold.analysis.statistics import cluster_bootstrap  # which loads numpy

    sizes = Counter(families)
    totals = dict.fromkeys(sizes, 0.0)
    for family, x, y in zip(families, ours, theirs, strict=True):
        totals[family] += 100 * (x - y)
    return cluster_bootstrap([round(total, 6) for total in totals.values()], list(sizes.values()), seed=seed)


def pass_at_k_table(points: Sequence[PassAtK]) -> Table:
    """At the powers of two, and at the last k of each arm."""
    last = set({(point.model, point.controller): point.k for point in points}.values())
    rows = [
        (
            at.model,
            at.controller,
            at.k,
            round(at.rate, 3),
            None if at.low is None or at.high is None else span((at.low, at.high)),
            round(at.tokens),
            money(at.dollars),
        )
        for at in points
        if at.k.bit_count() == 1 or at.k in last
    ]
    columns = ("model", "controller", "k", "pass@k", "95% over families", "tokens", "cost")
    note = "The share of tasks solved within k calls, and the mean spend on each up to its first solve."
    return Table("pass@k", columns, rows, note)


def equal_cost_table(found: Sequence[AtEqualCost]) -> Table:
    intervals = any(each.interval for each in found)
    rows = [
        (
            *(each.model, each.a, each.b, _budget(each), round(each.rate_a, 3), round(each.rate_b, 3)),
            round(100 * (each.rate_a - each.rate_b), 1),
            *[span(each.interval, 1)] * intervals,
        )
        for each in found
    ]
    columns = ("model", "a", "b", "for each task", "a solves", "b solves", "a minus b, points")
    note = "Each budget is the largest that both reached. Spend is a mean, up to the first solve."
    return Table("At equal cost", (*columns, *["95% over families"] * intervals), rows, note)


def _budget(at: AtEqualCost) -> str:
    return money(at.budget) if at.unit == "dollars" else f"{at.budget:,.0f} {at.unit}"
