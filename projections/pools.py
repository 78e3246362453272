"""A run's recorded pools, ranked again by rules compiled to SQL. An array here has one entry per pool."""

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
from refold.projections.scope import Scope, controllers_of, pick_controllers, pick_run, query

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]

_BOOKKEEPING = ("#pool", "#episode", "round", "j", "committed")
RESERVED = ("rowid", "round", "j", "committed")  # names that no field can have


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
        counts = np.bincount(self.place[among] + 1, minlength=len(self.rule.terms) + 1)[1:]
        return {field: int(count) for (field, _), count in zip(self.rule.terms, counts, strict=True)}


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
        self._gather(weights)
        if define:
            self._define(define)
        episodes = self._arrays("SELECT number, arm FROM covered WHERE finished ORDER BY number")
        pools = self._arrays(query("pools"))
        self.episode_arms: Numbers = episodes["arm"]
        self.episode: Numbers = np.searchsorted(episodes["number"], pools["number"])
        self.round: Numbers = pools["round"]
        self.recorded = Choices(pools["j"], pools["solved"])
        self.every: Mask = np.ones(len(self.round), dtype=bool)
        self.until_solved = ~self.after(self.recorded.solved)

    @cached_property
    def holds_verified(self) -> Mask:
        holds: Mask = self._arrays(query("verified"))["holds_verified"]
        return holds

    def choose(self, rule: Rule) -> Choices:
        return Choices(**self._arrays(query("choices", winners=_winners(rule))))

    def decide(self, rule: Rule) -> Decisions:
        fields = (identifier(field) for field, _ in rule.terms)
        differences = " ".join(
            f"WHEN rival.{name} != winner.{name} THEN {n}" for n, name in enumerate(fields)
        )
        found = self._arrays(query("deciders", winners=_winners(rule), differences=differences))
        return Decisions(rule=rule, **found)

    def changes(self, choices: Choices, among: Mask) -> Changes:
        changed = among & (choices.j != self.recorded.j)
        was_solved = self.episodes_with(among & self.recorded.solved)
        is_solved = self.episodes_with(among & choices.solved)
        return Changes(count(changed), count(self.episodes_with(changed)), count(is_solved != was_solved))

    def episodes_with(self, pools: Mask) -> Mask:
        """For each episode, whether it has one of these pools."""
        return np.bincount(self.episode[pools], minlength=self.scope.episodes) > 0

    def after(self, pools: Mask) -> Mask:
        """The pools that follow one of these in their episode."""
        first = np.full(self.scope.episodes, np.iinfo(self.round.dtype).max, dtype=self.round.dtype)
        np.minimum.at(first, self.episode[pools], self.round[pools])
        return self.round > first[self.episode]

    def episode_names(self) -> list[str]:
        return list(self._arrays("SELECT episode FROM covered WHERE finished ORDER BY number")["episode"])

    def _cover(self, controllers: tuple[str, ...]) -> Scope:
        arm = "0"  # which saves reading any event's body
        if len(controllers_of(self.run)) > 1:
            names = ", ".join(map(literal, controllers))
            arm = f"list_position([{names}], json_extract_string(body, '$.controller')) - 1"
        self._reader.connection.execute(query("covered", run=literal(self.run.id), arm=arm))
        (counts,) = self._reader.rows(query("statuses"))
        return Scope(self.run.id, controllers, **counts)

    def _gather(self, weights: Weights | None) -> None:
        run, terms = literal(self.run.id), ""
        values = {field: field if field in FIELDS else f"extra[{literal(field)}]" for field in self.fields}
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


def _winners(rule: Rule) -> str:
    terms = (identifier(field) + (" DESC" if sign > 0 else "") for field, sign in rule.terms)
    return query("winners", terms=", ".join(terms))
