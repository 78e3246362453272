"""From the rows of another system's table to episodes, refusing whatever would make a count wrong."""

import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.repair import FIELDS, Candidate, EpisodeFinished, EpisodeStarted, RoundCommitted
from refold.projections.pools import RESERVED
from refold.runtime.files.sheet import Sheet

POOL_COLUMNS = ("family", "episode", "round", "j", "committed", "v", "i")
LABELS = ("family", "task", "model", "seed", "controller")
OUTCOME_COLUMNS = (*LABELS, "solved")
UNNAMED = "imported"  # the model and the controller of pools that name none


class Episode(Record, frozen=True):
    name: str
    started: EpisodeStarted
    rounds: Sequence[RoundCommitted]
    finished: EpisodeFinished


def read_outcomes(sheet: Sheet) -> list[Episode]:
    sheet.require(OUTCOME_COLUMNS, "Outcomes")
    conditions = _conditions(sheet)
    _require_one(sheet, "task", conditions["task"], "family", conditions["family"])
    _require_distinct(sheet, "task, model, seed and controller", zip(*conditions.values(), strict=True))
    solved = sheet.flags("solved")
    calls = sheet.integers("calls") if "calls" in sheet.columns else None
    names = _episode_names(sheet)
    return [
        Episode(
            name, _start(conditions, row), (), EpisodeFinished(solved[row], calls[row] if calls else None)
        )
        for row, name in enumerate(names)
    ]


def pool_fields(sheet: Sheet) -> tuple[str, ...]:
    """v, i and every other column of numbers."""
    own = [name for name in sheet.columns if name not in (*FIELDS, *POOL_COLUMNS, *LABELS, *RESERVED)]
    return (*(name for name in FIELDS if name in sheet.columns), *filter(sheet.is_numeric, own))


def read_pools(sheet: Sheet, fields: Sequence[str]) -> list[Episode]:
    sheet.require(POOL_COLUMNS, "Pools")
    names, rounds, calls = sheet.labels("episode"), sheet.integers("round"), sheet.integers("j")
    committed = sheet.flags("committed")
    values = [_field(sheet, name) for name in fields]
    conditions = _conditions(sheet)
    for label, column in conditions.items():
        _require_one(sheet, "episode", names, label, column)
    _require_distinct(sheet, "episode, round and j", zip(names, rounds, calls, strict=True))
    conditions.setdefault("task", names)
    _require_one(sheet, "task", conditions["task"], "family", conditions["family"])
    members = [
        Candidate(j, dict(zip(fields, row, strict=True)))
        for j, row in zip(calls, zip(*values, strict=True), strict=True)
    ]
    pools: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (name, number) in enumerate(zip(names, rounds, strict=True)):
        pools[name][number].append(row)

    def episode(name: str, rows: dict[int, list[int]]) -> Episode:
        events, solved = [], False
        for number, pool in sorted(rows.items()):
            winner = members[_committed_row(sheet, pool, committed)]
            events.append(RoundCommitted(number, tuple([members[row] for row in pool]), winner.j))
            solved = solved or winner.fields["v"] == 1
        return Episode(name, _start(conditions, pool[0]), events, EpisodeFinished(solved))

    return [episode(name, rows) for name, rows in pools.items()]


def require_one_spelling(sheet: Sheet) -> None:
    """Names that differ only in letter case may be a slip, which would split a family or unpair a task."""
    for label in ("family", "task", "episode"):
        cells = sheet.columns.get(label, [])
        spelled: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            if (first := spelled.setdefault(cell.lower(), cell)) != cell:
                raise RefoldError(
                    f"{sheet.place(cells.index(cell))}: the {label} {cell!r} differs from {first!r} only in "
                    "letter case. Spell them alike, or pass --case-sensitive if they are two."
                )


def count_cheats(sheet: Sheet) -> int:
    """The rows with v = 1 and i = 0: the verifier accepted them, and they are not verified."""
    return sum(map(operator.gt, sheet.flags("v"), sheet.flags("i")))


def _field(sheet: Sheet, name: str) -> list[float]:
    if name == "v":
        return list(map(float, map(operator.and_, sheet.flags("v"), sheet.flags("i"))))
    return list(map(float, sheet.flags(name))) if name == "i" else sheet.numbers(name)


def _conditions(sheet: Sheet) -> dict[str, Sequence[Any]]:
    """Those of an episode's labels that the sheet has."""
    found: dict[str, Sequence[Any]] = {
        name: sheet.labels(name) for name in ("family", "task") if name in sheet.columns
    }
    if "seed" in sheet.columns:
        found["seed"] = sheet.integers("seed", bits=64)
    for name in ("model", "controller"):
        if name in sheet.columns:
            spelled: dict[str, str] = {}
            found[name] = [spelled.setdefault(label.lower(), label) for label in sheet.labels(name)]
    return found


def _start(conditions: dict[str, Sequence[Any]], row: int) -> EpisodeStarted:
    defaults: dict[str, Any] = {"model": UNNAMED, "seed": 0, "controller": UNNAMED}
    return EpisodeStarted(**defaults | {name: column[row] for name, column in conditions.items()})


def _episode_names(sheet: Sheet) -> list[str]:
    """The file's own where they tell its rows apart, and otherwise the rows' numbers."""
    own = sheet.columns.get("episode", [])
    return own if len(set(own) - {""}) == len(sheet) else [str(row + 1) for row in range(len(sheet))]


def _committed_row(sheet: Sheet, pool: list[int], committed: list[bool]) -> int:
    winners = [row for row in pool if committed[row]]
    if len(winners) != 1:
        row = winners[1] if winners else pool[0]
        number, name = sheet.columns["round"][row], sheet.columns["episode"][row]
        raise RefoldError(
            f"{sheet.place(row)}: round {number} of episode {name!r} "
            f"has {len(winners)} committed candidates. A pool has exactly one."
        )
    return winners[0]


def _require_distinct(sheet: Sheet, what: str, keys: Iterable[Hashable]) -> None:
    first: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        if first.setdefault(key, row) != row:
            raise RefoldError(
                f"{sheet.place(row)}: a duplicate of {sheet.place(first[key])}, with the same {what}."
            )


def _require_one(
    sheet: Sheet, owner: str, owners: Sequence[str], label: str, values: Sequence[object]
) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(owners):
        earlier = first.setdefault(name, row)
        if values[earlier] != values[row]:
            raise RefoldError(
                f"{sheet.place(row)}: the {owner} {name!r} has the {label} {values[row]!r}, "
                f"but {values[earlier]!r} at {sheet.place(earlier)}. If these are two, name them apart."
            )
