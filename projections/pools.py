"""A run's recorded pools, ranked again by other rules. Most arrays here have one entry per pool."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from refold.events.base import Record
from refold.events.database import identifier, literal
from refold.events.errors import RefoldError
from refold.events.queries import users_sql
from refold.events.reader import Reader, Run
from refold.events.repair import FIELDS, Weights
from refold.projections.rules import Rule
from refold.projections.scope import Scope, pick_controllers, pick_run, query

Mask = NDArray[np.bool_]
Numbers = NDArray[np.signedinteger[Any]]

_BOOKKEEPING = ("#row", "#pool", "#episode", "round", "j", "committed")
_FLAGS = ("v", "i")  # 0 or 1
RESERVED = ("rowid", "round", "j", "committed")  # names that no field can have
POOLS_AT_ONCE = 8192  # so that the arrays of a comparison stay in the processor's cache


class Choices(Record, frozen=True):
    j: Numbers
    solved: Mask


class Decisions(Choices, frozen=True):
    rule: Rule
    place: Numbers  # of the term that is the first to leave one candidate; -1 in a pool of one

    @property
    def multi(self) -> Mask:
        """The pools that have a choice to make."""
        return self.place >= 0

    def by_field(self, among: Mask) -> dict[str, int]:
        return {field: count(among & (self.place == n)) for n, (field, _) in enumerate(self.rule.terms)}


class Changes(Record, frozen=True):
    """How some choices differ from the recorded ones."""

    selections: int
    paths: int
    outcomes: int


def run_with_pools(reader: Reader, wanted: str | None) -> Run:
    return pick_run(reader, wanted, "candidate pools", lambda run: run.started.fields)


class Pools:
    """They are held in the reader's temporary tables, so a reader serves only its newest `Pools`."""

    def __init__(
        self,
        reader: Reader,
        run: Run,
        controllers: Sequence[str] = (),
        weights: Weights | None = None,
        define: Mapping[str, str] | None = None,
    ) -> None:
        self._reader = reader
        self.run = run
        self.fields = run.started.fields
        self.scope = self._cover(pick_controllers(run, controllers))
        self._read_pools()
        # These have one entry per candidate. Each is read when a rule first needs it.
        self._columns: dict[str, NDArray[Any]] = {"j": self._j}
        self._derived = {*(define or ()), *("c" if weights else ())}
        if self._derived:
            self._gather(weights)
        if define:
            self._define(define)
        self._verified = self._column("v") == 1
        self.recorded = Choices(self._j[self._committed], self._verified[self._committed])
        self.every: Mask = np.ones(len(self.round), dtype=bool)
        self.until_solved = ~self.after(self.recorded.solved)

    @cached_property
    def holds_verified(self) -> Mask:
        holds: Mask = np.logical_or.reduceat(self._verified, self._first)
        return holds

    def decide(self, rule: Rule) -> Decisions:
        """The best so far meets the second candidate of many pools at once, then the third, and so on."""
        best = self._first.copy()
        place = np.full(len(best), -1, dtype=np.int16)
        for start in range(0, len(best), POOLS_AT_ONCE):
            pools, member = start + np.flatnonzero(self._size[start : start + POOLS_AT_ONCE] > 1), 1
            while len(pools):
                rivals, leaders = self._first[pools] + member, best[pools]
                wins, term = self._compare(rule, rivals, leaders)
                best[pools] = np.where(wins, rivals, leaders)
                place[pools] = np.where(wins, term, np.maximum(term, place[pools]))
                member += 1
                pools = pools[self._size[pools] > member]
        return Decisions(self._j[best], self._verified[best], rule, place)

    def _compare(self, rule: Rule, ours: Numbers, theirs: Numbers) -> tuple[Mask, Numbers]:
        """For pairs of candidates: whether ours wins, and the place of the term that decides it."""
        wins, term = np.zeros(len(ours), dtype=bool), np.zeros(len(ours), dtype=np.int16)
        pairs = np.arange(len(ours))
        for place, (field, sign) in enumerate(rule.terms):
            column = self._column(field)
            a, b = column[ours], column[theirs]
            wins[pairs], term[pairs] = a > b if sign > 0 else a < b, place
            if not len(tied := np.flatnonzero(a == b)):
                break
            pairs, ours, theirs = pairs[tied], ours[tied], theirs[tied]
        return wins, term

    def changes(self, choices: Choices, among: Mask) -> Changes:
        changed = among & (choices.j != self.recorded.j)
        was_solved = self.episodes_with(among & self.recorded.solved)
        is_solved = self.episodes_with(among & choices.solved)
        return Changes(count(changed), count(self.episodes_with(changed)), count(is_solved != was_solved))

    def episodes_with(self, pools: Mask) -> Mask:
        """For each episode, whether it has one of these pools."""
        has = np.zeros(self.scope.episodes, dtype=bool)
        has[self.episode.compress(pools)] = True
        return has

    def after(self, pools: Mask) -> Mask:
        """The pools that follow one of these in their episode."""
        first = np.full(self.scope.episodes, np.iinfo(self.round.dtype).max, dtype=self.round.dtype)
        np.minimum.at(first, self.episode.compress(pools), self.round.compress(pools))
        return self.round > first[self.episode]

    def episode_names(self) -> list[str]:
        return list(self._arrays("SELECT episode FROM covered")["episode"])

    def _cover(self, controllers: tuple[str, ...]) -> Scope:
        """Make the table `covered`. Matching names is costly, and a complete run needs none of it."""
        execute, run = self._reader.connection.execute, literal(self.run.id)
        execute(query("covered", run=run, controllers=", ".join(map(literal, controllers))))
        interrupted = still_open = 0
        if execute(query("unfinished", run=run)).fetchall() != [(0,)]:
            ((interrupted, still_open),) = execute(query("left_out", run=run)).fetchall()
        ((episodes,),) = execute("SELECT count(*) FROM covered").fetchall()
        return Scope(self.run.id, controllers, episodes, interrupted, still_open)

    def _read_pools(self) -> None:
        """A pool's candidates are next to each other in the log, and one of them is committed."""
        self.episode_arms: Numbers = self._arrays("SELECT arm FROM covered")["arm"]
        found = self._arrays(query("candidates", run=literal(self.run.id)))
        pools = self._arrays(query("pools", run=literal(self.run.id)))
        order = np.argsort(pools["seq"], kind="stable")
        self.episode: Numbers = pools["place"][order]
        self._rows: Mask | slice = slice(None)
        if len(order) < count(found["committed"]):
            self._rows = np.isin(found["seq"], pools["seq"])
        seq, self._j = found["seq"][self._rows], found["j"][self._rows]
        self._committed = np.flatnonzero(found["committed"][self._rows])
        self.round: Numbers = pools["round"][order]
        self._first = np.flatnonzero(np.r_[len(seq) > 0, seq[1:] != seq[:-1]])
        self._size = np.diff(self._first, append=len(seq))

    def _column(self, field: str) -> NDArray[Any]:
        if field in self._columns:
            return self._columns[field]
        if field in self._derived:
            values = self._arrays(f'SELECT {identifier(field)} AS x FROM pooled ORDER BY "#row"')["x"]
        else:
            value = f"{field}::TINYINT" if field in _FLAGS else _stored(field)
            select = f"SELECT {value} AS x FROM log.stored_candidates WHERE run = {literal(self.run.id)}"
            values = self._arrays(select)["x"][self._rows]
        return self._columns.setdefault(field, values)

    def _gather(self, weights: Weights | None) -> None:
        """Make the table `pooled`, over which SQL derives fields."""
        run, terms = literal(self.run.id), ""
        values = {field: _stored(field) for field in self.fields}
        if weights:
            products = (
                f"terms.{term} * {literal(weight)}::DOUBLE" for term, weight in asdict(weights).items()
            )
            values["c"], terms = f"round({' + '.join(products)}, 9)", query("terms", run=run)
        fields = ", ".join(f"{value} AS {identifier(field)}" for field, value in values.items())
        self._reader.connection.execute(query("pooled", run=run, fields=fields, terms=terms))

    def _define(self, define: Mapping[str, str]) -> None:
        kept = ", ".join(map(identifier, (*_BOOKKEEPING, *self.fields)))
        for name in define:
            if not re.fullmatch(r"\w+", name) or name.lower() in map(str.lower, (*RESERVED, *self.fields)):
                raise RefoldError(
                    f"cannot define {name!r}. Use a new name of letters, digits and underscores."
                )
            self.fields += (name,)
        columns = ", ".join(f"({sql}\n)::DOUBLE AS {identifier(name)}" for name, sql in define.items())
        select = query("defined", run=literal(self.run.id), kept=kept, columns=columns)
        with users_sql(self._reader, select) as connection:
            candidates = connection.execute("SELECT count(*) FROM pooled").fetchall()
            rows = connection.execute(f"CREATE OR REPLACE TEMP TABLE pooled AS {select}").fetchall()
        if rows != candidates:
            raise RefoldError("a defined field must have exactly one value for each candidate.")
        self._require_finite(define)

    def _require_finite(self, fields: Iterable[str]) -> None:
        for name in fields:
            for row in self._reader.rows(query("undefined", field=identifier(name))):
                raise RefoldError(
                    f"{name} is {row['value']} in episode {row['episode']}, call {row['j']}. "
                    "A field must be a finite number everywhere: try coalesce()."
                )

    def _arrays(self, select: str) -> dict[str, Any]:
        return self._reader.connection.execute(select).fetchnumpy()


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _stored(field: str) -> str:
    return field if field in FIELDS else f"extra[{literal(field)}]"
