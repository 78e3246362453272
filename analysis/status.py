"""How far a run has got, what it has spent, and what has gone wrong."""

from typing import Literal, TypeVar

import msgspec

from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.database import packaged_sql
from refold.events.reader import Reader, Run
from refold.events.repair import RepairSettings
from refold.events.runs import Caps, RunEnded, RunResumed, RunStarted

State = Literal["running", "complete", "stopped", "killed"]
Row = TypeVar("Row")


class ArmStatus(Record, frozen=True):
    model: str
    controller: str
    finished: int
    solved: int
    interrupted: int
    open: int
    charged: int  # calls of the finished episodes, whoever paid


class ModelSpend(Record, frozen=True):
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None  # None: the model has no known price
    truncated: int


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
    calls_charged: int
    dollars: float | None
    caps: Caps
    tasks: dict[str, int]  # by status
    checks: dict[str, int]  # by verdict
    arms: list[ArmStatus]
    spend: list[ModelSpend]
    failures: list[Failure]


def status(reader: Reader, run: str | None = None) -> Status:
    found = reader.run(run)

    def rows(name: str, shape: type[Row]) -> list[Row]:
        query = packaged_sql("refold.analysis", f"sql/status_{name}.sql")
        return [msgspec.convert(row, shape) for row in reader.rows(query, {"run": found.id})]

    def count(view: str, by: str) -> dict[str, int]:
        query = f"SELECT {by}, count(*) FROM {view} WHERE run = ? GROUP BY ALL ORDER BY ALL"
        return dict(reader.connection.execute(query, [found.id]).fetchall())

    arms, spend, tasks = rows("arms", ArmStatus), rows("spend", ModelSpend), count("tasks", "status")
    state, reason, caps = _last_sitting(reader, found)
    priced = [model.dollars for model in spend if model.dollars is not None]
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
        calls_charged=sum(arm.charged for arm in arms),
        dollars=sum(priced) if len(priced) == len(spend) else None,
        caps=caps,
        tasks=tasks,
        checks=count("checks", "verdict"),
        arms=arms,
        spend=spend,
        failures=rows("failures", Failure),
    )
    if found.started.job != "judge":
        return counted
    return msgspec.structs.replace(counted, unit="problems", **rows("problems", dict[str, int])[0])


def _last_sitting(reader: Reader, run: Run) -> tuple[State, str, Caps]:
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
    name = f" ({found.name})" if found.name else ""
    title = f"Run {found.run}{name}: {found.state}, {found.finished} of {found.planned} {found.unit} finished"
    arms = [
        (arm.model, arm.controller, arm.finished, arm.solved, arm.interrupted, arm.open, arm.charged)
        for arm in found.arms
    ]
    columns: tuple[str, ...] = (
        "model",
        "controller",
        "finished",
        "solved",
        "interrupted",
        "open",
        "calls charged",
    )
    tables = [Table(title, columns if arms else (), arms, "\n".join(_remarks(found)))]
    if found.spend:
        spend = [
            (
                each.model,
                each.calls,
                each.input_tokens,
                each.output_tokens,
                each.truncated,
                money(each.dollars),
            )
            for each in found.spend
        ]
        caps = [
            f"{most:,} {what}"
            for what, most in msgspec.structs.asdict(found.caps).items()
            if most is not None
        ]
        columns = ("model", "calls paid", "tokens in", "tokens out", "truncated", "cost")
        tables.append(Table("Spend", columns, spend, f"Caps: {', '.join(caps)}." if caps else ""))
    if found.failures:
        failures = [(each.model, each.attempts, each.error) for each in found.failures]
        tables.append(Table("Failed attempts", ("model", "attempts", "error"), failures))
    return tables


def money(dollars: float | None) -> str:
    return (
        "no known price" if dollars is None else f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"
    )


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
    if found.checks:
        remarks.append(f"Checks: {', '.join(f'{n} {verdict}' for verdict, n in found.checks.items())}.")
    if found.reason:
        remarks.append(f"Why it stopped: {found.reason}")
    return remarks
