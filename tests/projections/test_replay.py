import random
from collections import Counter
from typing import NamedTuple
from unittest.mock import patch

import anyio
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from imported import import_rows, outcome_rows, pool_rows
from runs import ALL_FOUR, ask, run_toy

from refold.events.errors import RefoldError
from refold.events.reader import Reader, open_reader
from refold.events.repair import FIELDS, Candidate, RoundCommitted
from refold.projections.credit import credit
from refold.projections.funnel import audit
from refold.projections.pools import Pools
from refold.projections.replay import replay
from refold.projections.rules import Rule, parse_rule

NAMES = (*FIELDS, "order")  # a field of the user's, named as an SQL keyword is
RECORDED = parse_rule("branchcredit")
TERMS = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from("+-")), min_size=1, unique_by=lambda t: t[0]
)
RULES = TERMS.map(lambda terms: parse_rule(",".join(sign + name for name, sign in terms), NAMES))


class World(NamedTuple):
    reader: Reader
    episodes: list

    def _repr_pretty_(self, printer, cycle):  # keeps hypothesis from printing every pool
        printer.text("world")


def random_pool(rng):
    def fields():
        values = {name: rng.choice([0.0, -0.0, 0.0, 0.0, 1e-300, -1.5, 1e300]) for name in NAMES}
        v, i = rng.random() < 0.15, rng.random() < 0.9
        return values | {"v": float(v and i), "i": float(i)}

    return [Candidate(j, fields()) for j in rng.sample(range(6), rng.randint(1, 4))]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = random.Random(5)
    episodes = [[random_pool(rng) for _ in range(rng.randint(1, 4))] for _ in range(150)]
    with open_reader(import_rows(tmp_path_factory.mktemp("pools"), pool_rows(episodes, RECORDED))) as reader:
        yield World(reader, episodes)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    log = tmp_path_factory.mktemp("live") / "refold.duckdb"
    anyio.run(lambda: run_toy(log, toy.toy_tasks(25), controllers=ALL_FOUR))
    return log


def solved(pools, rule):
    return any(rule.choose(pool).fields["v"] for pool in pools)


def changed(episodes, rule):
    differs = [[rule.choose(pool) != RECORDED.choose(pool) for pool in pools] for pools in episodes]
    outcomes = sum(solved(pools, rule) != solved(pools, RECORDED) for pools in episodes)
    return sum(map(sum, differs)), sum(map(any, differs)), outcomes


@given(RULES, st.integers(30, 500))
def test_replay_chooses_what_the_live_rule_chooses(world, rule, at_once):
    reader, episodes = world
    pools = Pools(reader, reader.run())
    expected = [rule.choose(pool).j for episode in episodes for pool in episode]
    with patch("refold.projections.pools.POOLS_AT_ONCE", at_once):
        assert list(pools.decide(rule).j) == expected


@given(RULES)
def test_replay_equals_a_count_by_hand(world, rule):
    reader, episodes = world
    result, pools = replay(reader, str(rule)), [pool for episode in episodes for pool in episode]
    assert (result.episodes, result.rounds) == (len(episodes), len(pools))
    assert result.multi_candidate == sum(len(pool) > 1 for pool in pools)
    assert (result.changed_selections, result.changed_paths, result.changed_outcomes) == changed(
        episodes, rule
    )
    assert result.solved_recorded == sum(solved(episode, RECORDED) for episode in episodes)
    assert result.solved_replayed == sum(solved(episode, rule) for episode in episodes)
    assert +Counter(result.decided_by) == Counter(filter(None, map(rule.deciding_field, pools)))
    assert result.exact + result.off_policy == result.episodes


@given(RULES)
def test_a_score_changes_a_choice_only_where_the_ranking_reaches_it(world, rule):
    """Proposition 1, with the rule's last field as the score."""
    reader, _ = world
    pools = Pools(reader, reader.run())
    full, bare = pools.decide(rule), pools.decide(Rule((*rule.terms[:-2], rule.terms[-1])))
    assert not any((full.j != bare.j) & (full.place < len(rule.terms) - 2))


@settings(max_examples=20)
@given(RULES)
def test_no_gated_rule_changes_a_recorded_outcome(world, rule):
    gated = Rule((("v", 1), ("i", 1), *(term for term in rule.terms if term[0] not in ("v", "i"))))
    assert replay(world.reader, str(gated)).changed_outcomes == 0


def test_the_funnel_equals_a_count_by_hand(world):
    reader, episodes = world
    result, bare = audit(reader), parse_rule("creditfree")
    multi = [pool for episode in episodes for pool in episode if len(pool) > 1]
    unverified = [pool for pool in multi if not any(member.fields["v"] for member in pool)]
    latent = [pool for pool in unverified if parse_rule("c").choose(pool) != bare.choose(pool)]
    assert (result.rule, result.rule_assumed, result.departures, result.rank) == (str(RECORDED), True, 0, 8)
    assert (result.multi_candidate, result.holding_verified) == (len(multi), len(multi) - len(unverified))
    assert result.latent_disagreements == len(latent) > 0
    assert +Counter(result.settled_by) == Counter(map(RECORDED.deciding_field, latent))
    assert result.reaching_score == sum(RECORDED.deciding_field(pool) in "cj" for pool in multi) > 0
    assert list(result.at_rank) == list(range(1, 9))
    assert list(result.without) == list("vipehnr")
    rules = [(result.removed, bare), (result.promoted, parse_rule("promoted"))]
    rules += [(each, parse_rule(each.rule)) for each in (*result.at_rank.values(), *result.without.values())]
    for counts, rule in rules:
        assert (counts.selections, counts.paths, counts.outcomes) == changed(episodes, rule)


def test_an_audit_under_the_wrong_rule_draws_no_conclusion(world):
    result = audit(world.reader, "order", rule="v,i,-order")
    assert result.score == "-order"
    assert result.departures == changed(world.episodes, parse_rule("v,i,-order", NAMES))[0]
    assert result.conclusion.startswith("No conclusion")


def test_late_rounds_and_off_policy_episodes_are_told_apart(tmp_path):
    def pool(v=0.0):
        return [Candidate(1, {"v": v, "i": 1, "c": 0}), Candidate(2, {"v": v, "i": 1, "c": 1})]

    alone = pool()[:1]
    episodes = [[pool(), alone], [alone, pool()], [pool(1.0)[:1], pool(), alone]]
    with open_reader(import_rows(tmp_path, pool_rows(episodes, parse_rule("v,i")))) as reader:
        result = replay(reader, "v,i,c")
    assert (result.rounds, result.changed_paths, result.off_policy) == (7, 3, 2)
    assert (
        result.until_solved.rounds,
        result.until_solved.changed_paths,
        result.until_solved.off_policy,
    ) == (5, 2, 1)


@pytest.mark.parametrize("controller", ALL_FOUR)
def test_the_recorded_rule_and_weights_change_nothing(live, controller):
    with open_reader(live) as reader:
        result = replay(reader, controllers=[controller], weights={"success": 1.0})
    assert (result.episodes, result.exact, result.changed_selections) == (25, 25, 0)
    assert [(result.solved_replayed,)] == ask(
        live, f"SELECT sum(solved::INT) FROM episodes WHERE controller = '{controller}'"
    )


def test_other_weights_give_the_choices_of_that_credit(live):
    with open_reader(live) as reader:
        result = replay(reader, "v,i,c", weights={"tokens": 900.0, "novelty": -1.0})
        rounds = [at.event for at in reader.events("r1", RoundCommitted) if at.event.pool]

    def winner(pool):
        return max(
            pool, key=lambda x: (x.fields["v"], x.fields["i"], credit(x.terms, result.weights), -x.j)
        ).j

    assert result.changed_selections == sum(winner(event.pool) != event.winner for event in rounds) > 0


def test_a_column_defined_in_sql_is_a_field(live):
    define = {"size": "length(replacement)", "penalty": "-c -- less is better"}
    with open_reader(live) as reader:
        mirrored = replay(reader, "v,i,-penalty", define=define)
        assert mirrored.changed_selections == replay(reader, "v,i,c").changed_selections > 0
        assert audit(reader, "-size", define=define).promoted.selections > 0


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("nullif(j, 1)", "x is NULL in episode r1-"),
        ("c / 0", "must be a finite number"),
        ("strategy", "SQL: Conversion"),
        ("unnest([1, 2])", "exactly one value"),
        ("nothing", "SQL: Binder"),
        ("1) AS y FROM pooled) AS z; DELETE FROM log.stored_events; SELECT (1", "SQL: "),
        ("(WITH w AS (COPY (SELECT 1) TO 'leak.csv') SELECT 1)", "SQL: "),
        ("(SELECT count(*) FROM read_text('refold.duckdb'))", "not allowed"),
    ],
)
def test_a_bad_definition_is_refused_and_changes_nothing(live, monkeypatch, sql, message):
    monkeypatch.chdir(live.parent)
    before = {path: path.read_bytes() for path in live.parent.iterdir()}
    with open_reader(live) as reader, pytest.raises(RefoldError, match=message):
        replay(reader, "v,i,x", define={"x": sql})
    assert {path: path.read_bytes() for path in live.parent.iterdir()} == before


async def test_unfinished_episodes_are_left_out_and_counted(tmp_path):
    log = tmp_path / "refold.duckdb"
    await run_toy(log, toy.toy_tasks(10), caps={"calls": 45})
    statuses = dict(ask(log, "SELECT status, count(*) FROM episodes GROUP BY ALL"))
    with open_reader(log) as reader:
        result = replay(reader, "promoted")
    assert (result.episodes, result.scope.interrupted) == (
        statuses.get("finished", 0),
        statuses["interrupted"],
    )
    assert f"Left out: {statuses['interrupted']} interrupted" in str(result.scope)


def test_the_commands_say_what_they_cover(live, refold):
    replayed = refold("replay", "--rule", "-e,v", "--log", live, "--json")
    assert "ungated" in replayed.stderr
    assert replayed.json["episodes"] == 100
    assert list(replayed.json["decided_by"]) == ["e", "v", "j"]
    printed = refold("audit", "--log", live, "--format", "markdown").stdout
    assert "Covers 25 finished episodes of branchcredit" in printed
    assert "At rank 8, c " in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "v,i,q"}, "'q' is not a field"),
        ({}, "several rules"),
        ({"rule": "v", "controllers": ["best"]}, "no controller 'best'"),
        ({"rule": "v", "weights": {"luck": 1}}, "no term 'luck'"),
        ({"rule": "v", "define": {"C": "1"}}, "cannot define 'C'"),
    ],
)
def test_bad_arguments_are_named(live, options, message):
    with open_reader(live) as reader, pytest.raises(RefoldError, match=message):
        replay(reader, **options)


def test_outcomes_have_nothing_to_replay(tmp_path):
    log = import_rows(tmp_path, outcome_rows("a", [1]))
    with open_reader(log) as reader, pytest.raises(RefoldError, match="no run has candidate pools"):
        replay(reader, "v,i")
