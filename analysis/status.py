"""How far a run has got, what it has spent, and what has gone wrong."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, astuple, replace

from refold.analysis.equal_cost import (
    AtEqualCost,
    PassAtK,
    at_equal_cost,
    equal_cost_table,
    is_sampling,
    pass_at_k,
    pass_at_k_table,
)
from refold.analysis.tables import Table, money
from refold.events.base import Record
from refold.events.database import packaged_sql
from refold.events.reader import Reader, Run, open_reader
from refold.events.repair import RepairSettings
from refold.events.runs import NOTABLE_SHARE_CUT, Caps, RunEnded, RunResumed, RunStarted
from refold.projections.scope import controllers_of

WATCH_SECONDS = 2.0

State = Literal["running", "complete", "stopped", "killed"]
Row = TypeVar("Row")
Number = TypeVar("Number", int, float)


class ArmStatus(Record, frozen=True):
    model: str
    controller: str
    finished: int
    solved: int
    interrupted: int
    open: int
    charged: int | None  # calls of the finished episodes, whoever paid; None: imported without a count


class ModelSpend(Record, frozen=True):
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None  # None: the model has no known price
    truncated: int
    cache_read_tokens: int  # this and the next are parts of `input_tokens`
    cache_write_tokens: int


class Presumed(Record, frozen=True):
    """Attempts whose cost is unknown, at the most that they can have cost."""

    attempts: int
    tokens: int
    dollars: float


class Failure(Record, frozen=True):
    model: str
    error: str
    attempts: int


class Status(Record, frozen=True):
    run: str
    job: str
    name: str
    state: State
    reason: str
    unit: str  # what `planned` and `finished` count
    planned: int
    finished: int
    solved: int
    interrupted: int
    calls_paid: int
    calls_charged: int | None
    dollars: float | None
    presumed: Presumed
    caps: Caps
    tasks: dict[str, int]  # by status
    checks: dict[str, int]  # by verdict
    arms: list[ArmStatus]
    spend: list[ModelSpend]
    failures: list[Failure]
    set_aside: dict[str, int] = {}  # the commonest details of why tasks were left out
    pass_at_k: list[PassAtK] = []  # this and the next: of a run that has the sampling controller
    equal_cost: list[AtEqualCost] = []


def status(reader: Reader, run: str | None = None) -> Status:
    found = reader.run(run)

    def rows(name: str, shape: type[Row]) -> list[Row]:
        query = packaged_sql("refold.analysis", f"sql/status_{name}.sql")
        return [msgspec.convert(row, shape) for row in reader.rows(query, {"run": found.id})]

    def count(view: str, by: str) -> dict[str, int]:
        query = f"SELECT {by}, count(*) FROM {view} WHERE run = ? GROUP BY ALL ORDER BY ALL"
        return dict(reader.connection.execute(query, [found.id]).fetchall())

    arms, spend, tasks = rows("arms", ArmStatus), rows("spend", ModelSpend), count("tasks", "status")
    state, reason, caps = _last_execution(reader, found)
    counted = Status(
        run=found.id,
        job=found.started.job,
        name=found.started.name,
        state=state,
        reason=reason,
        unit="episodes",
        planned=_planned(found, tasks, arms),
        finished=sum(arm.finished for arm in arms),
        solved=sum(arm.solved for arm in arms),
        interrupted=sum(arm.interrupted for arm in arms),
        calls_paid=sum(model.calls for model in spend),
        calls_charged=_total([arm.charged for arm in arms]),
        dollars=_total([model.dollars for model in spend]),
        presumed=rows("presumed", Presumed)[0],
        caps=caps,
        tasks=tasks,
        checks=count("checks", "verdict"),
        arms=arms,
        spend=spend,
        failures=rows("failures", Failure),
        set_aside={row["detail"]: row["tasks"] for row in rows("set_aside", dict[str, Any])},
    )
    if found.started.job == "judge":
        return replace(counted, unit="problems", **rows("problems", dict[str, int])[0])
    if found.started.job in ("check", "serve"):
        verdicts = count("proofs", "verdict")
        done, solved = sum(verdicts.values()), verdicts.get("solved", 0)
        return replace(counted, unit="checks", planned=done, finished=done, solved=solved, checks=verdicts)
    return _beside_sampling(reader, found, counted) if found.started.job == "repair" else counted


def watch_status(log: Path, run: str | None = None) -> Iterator[Status]:
    """The status now and after each change, until the run stops. The log is closed in between."""
    last = None
    while last is None or last.state == "running":
        began = monotonic()
        with open_reader(log) as reader:
            found = status(reader, last.run if last else run)
        pause = max(WATCH_SECONDS, 4 * (monotonic() - began))  # a large run keeps most of the processor
        if found != last:
            yield found
        last = found
        if found.state == "running":
            sleep(pause)


def _beside_sampling(reader: Reader, run: Run, counted: Status) -> Status:
    arms = [(run, name) for name in controllers_of(run)]
    baseline = next(filter(is_sampling, arms), None)
    if baseline is None:
        return counted
    beside = [row for arm in arms if arm != baseline for row in at_equal_cost(reader, arm, baseline)]
    return replace(counted, pass_at_k=pass_at_k(reader, run.id), equal_cost=beside)


def _total(parts: Sequence[Number | None]) -> Number | None:
    """Unknown if any part is."""
    known = [part for part in parts if part is not None]
    return sum(known) if len(known) == len(parts) else None


def _last_execution(reader: Reader, run: Run) -> tuple[State, str, Caps]:
    marks = [at.event for at in reader.events(run.id, RunStarted, RunResumed, RunEnded)]
    caps = next(mark.caps for mark in reversed(marks) if isinstance(mark, RunStarted | RunResumed))
    if isinstance(end := marks[-1], RunEnded):
        return "complete" if end.complete else "stopped", end.reason, caps
    (newest,) = reader.rows("SELECT arg_max(run, seq) AS run FROM stored_events")
    return "running" if reader.live and newest["run"] == run.id else "killed", "", caps


def _planned(run: Run, tasks: dict[str, int], arms: list[ArmStatus]) -> int:
    if run.started.job != "repair":
        return sum(arm.finished + arm.interrupted + arm.open for arm in arms)
    settings = run.settings(RepairSettings)
    per_task = len(settings.models) * len(settings.seeds) * len(settings.controllers)
    return (tasks.get("admitted", 0) + tasks.get("listed", 0)) * per_task


def status_tables(found: Status) -> list[Table]:
    return [progress_table(found), *sampling_tables(found), *spend_tables(found)]


def sampling_tables(found: Status) -> list[Table]:
    tables = [pass_at_k_table(found.pass_at_k), equal_cost_table(found.equal_cost)]
    return [table for table in tables if table.rows]


def spend_tables(found: Status) -> list[Table]:
    tables = []
    if found.spend or found.presumed.attempts:
        tables.append(_spend_table(found))
    if found.failures:
        failures = [(each.model, each.attempts, each.error) for each in found.failures]
        tables.append(Table("Failed attempts", ("model", "attempts", "error"), failures))
    return tables


def progress_table(found: Status) -> Table:
    name = f" ({found.name})" if found.name else ""
    title = f"Run {found.run}{name}: {found.state}, {found.finished} of {found.planned} {found.unit} finished"
    columns = ("model", "controller", "finished", "solved", "interrupted", "open", "calls charged")
    rows = [astuple(arm) for arm in found.arms]
    return Table(title, columns if rows else (), rows, "\n".join(_remarks(found)))


def _spend_table(found: Status) -> Table:
    columns = ("model", "calls paid", "tokens in", "of them cached", "tokens out", "truncated", "cost")
    rows = [
        (
            each.model,
            each.calls,
            each.input_tokens,
            each.cache_read_tokens,
            each.output_tokens,
            each.truncated,
            money(each.dollars),
        )
        for each in found.spend
    ]
    remarks = [
        f"{each.truncated / each.calls:.0%} of the replies of {each.model} were cut at the token limit. "
        "Raise --output-tokens."
        for each in found.spend
        if each.truncated >= NOTABLE_SHARE_CUT * each.calls
    ]
    if caps := [f"{most:,} {what}" for what, most in asdict(found.caps).items() if most is not None]:
        remarks.append(f"Caps: {', '.join(caps)}.")
    if (presumed := found.presumed).attempts:
        cost = f" and {money(presumed.dollars)}" if presumed.dollars else ""
        remarks.append(
            f"Attempts in flight, lost or with no reported usage: {presumed.attempts:,}. "
            f"They may add up to {presumed.tokens:,} tokens{cost}, which caps count."
        )
    return Table("Spend", columns, rows, "\n".join(remarks))


def _remarks(found: Status) -> list[str]:
    meanings = {
        "admitted": "admitted",
        "listed": "not yet examined",
        "verifies": "left out as they already verify",
        "statement": "left out as their statements do not compile",
    }
    remarks = []
    if found.tasks:
        remarks.append(f"Tasks: {', '.join(f'{n} {meanings[how]}' for how, n in found.tasks.items())}.")
    remarks += [f"Left out ({tasks:,}): {detail}" for detail, tasks in found.set_aside.items()]
    if found.checks:
        remarks.append(f"Checks: {', '.join(f'{n} {verdict}' for verdict, n in found.checks.items())}.")
    if found.reason:
        remarks.append(f"Why it stopped: {found.reason}")
    return remarks
