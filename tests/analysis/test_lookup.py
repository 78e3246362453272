import anyio
import pytest
import toy
from imported import import_rows, outcome_rows
from planted import run_planted
from reported import record_judged
from runs import ALL_FOUR, ask, run_toy

from refold.analysis.lookup import find_tree, outline
from refold.analysis.outlines.nodes import shortened
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.projections.funnel import audit
from refold.projections.roster import Roster
from refold.projections.transcript import Transcript
from refold.projections.tree import episode_trees
from refold.runtime.experiments.forking import fork


@pytest.fixture
def log(tmp_path):
    return tmp_path / "refold.duckdb"


def tree_of(log, name, run=None):
    with open_reader(log) as reader:
        return find_tree(reader, name, run)


async def test_a_tree_has_each_siblings_parent_diff_reply_key_and_the_deciding_field(log):
    proofs = ["errors 3 goals 0", "errors 1 goals 0", "qed", "", "cheat", "hang"]
    await run_toy(log, toy.toy_tasks(1), toy.ToyModel(answer=lambda brief: proofs[brief.j - 1]))
    tree = tree_of(log, "r1-1")
    assert (tree.outcome, tree.calls, tree.root.excerpt) == ("solved", 6, "theorem t0\nerrors 2 goals 0")
    assert [(each.winner, each.decided_by, each.adopted) for each in tree.rounds] == [
        (2, "e", True),
        (3, None, True),
        (6, "i", False),
    ]
    loser, _, solved, missed, _, hung = (sibling for each in tree.rounds for sibling in each.siblings)
    assert (loser.committed, loser.parent, loser.key[:4]) == (False, None, [0, 1, 0, -3])
    assert loser.check.diagnostics[0].message == "3 steps fail and 0 goals are left"
    assert (solved.parent, solved.reply) == (2, "```toy\nqed\n```")
    assert solved.diff == "@@ -1,2 +1,2 @@\n theorem t0\n-errors 1 goals 0\n+qed"
    assert (missed.miss, missed.fields, missed.check) == ("empty", {}, None)
    assert hung.check.verdict == "timeout"
    fields = outline(tree).children[-1].children[-1].fields
    assert [each.name for each in fields if each.decisive] == ["i"]
    assert fields[3].value == "unchecked"


async def test_one_tree_equals_its_place_among_all_and_they_agree_with_the_audit(log):
    await run_toy(log, toy.toy_tasks(6), controllers=ALL_FOUR)
    with open_reader(log) as reader:
        trees = list(episode_trees(Transcript(Roster(reader, reader.run()))))
        assert [tree.episode for tree in trees] == [f"r1-{n}" for n in range(1, 25)]
        assert [find_tree(reader, tree.episode) for tree in trees[:8]] == trees[:8]
        decided = [
            each.decided_by for tree in trees if tree.controller == "branchcredit" for each in tree.rounds
        ]
        audited = audit(reader).decided_by
    assert {field: decided.count(field) for field in audited} == audited
    assert all(
        sibling.reply is not None for tree in trees for each in tree.rounds for sibling in each.siblings
    )


async def test_a_fork_shows_what_was_forced_and_the_replies_of_its_own_original(log):
    await run_planted(log, toy.toy_tasks(2), ["branchcredit"])
    await run_toy(log, toy.toy_tasks(2), toy.ToyModel(answer=lambda brief: f"hang {brief.j}"))
    await fork(log, "promoted", run="r1", points=1)
    tree = tree_of(log, "r3-1")
    forced, original = tree.rounds[0], tree_of(log, tree.origin.episode).rounds[0]
    assert (forced.override, forced.decided_by, original.decided_by) == ("fork", None, "p")
    assert forced.winner != original.winner
    assert [(each.reply, each.diff) for each in forced.siblings] == [
        (e.reply, e.diff) for e in original.siblings
    ]


def test_an_import_has_an_assumed_rule_and_says_where_a_choice_departs_from_it(log, tmp_path):
    def row(turn, j, e, committed):
        return {
            "family": "f",
            "episode": "007",
            "round": turn,
            "j": j,
            "v": 0,
            "i": 1,
            "e": e,
            "committed": committed,
        }

    import_rows(tmp_path, [row(1, 1, 2, False), row(1, 2, 1, True), row(2, 3, 1, False), row(2, 4, 5, True)])
    import_rows(tmp_path, outcome_rows("a", [True]))
    tree = tree_of(log, "007")
    assert (tree.run, tree.rule, tree.rule_assumed, tree.root) == ("r1", "v,i,-e,-j", True, None)
    assert [(each.decided_by, each.override) for each in tree.rounds] == [("e", None), (None, "unknown")]
    assert "no round is recorded" in outline(tree_of(log, "1")).detail


def test_a_problem_has_its_classes_by_votes_with_their_statements(log):
    anyio.run(lambda: record_judged(log, 4, unjudged=1))
    tree = tree_of(log, "p3")
    assert [(each.votes, each.answer_class.status) for each in tree.classes] == [
        (3, "unformalized"),
        (1, "refuted"),
    ]
    assert tree.classes[1].statements[0].attempts[0].verdict == "failed"
    assert [outline(tree_of(log, name)).badge for name in ("p0", "p3", "p4")] == [
        "proved",
        "no proof",
        "not judged yet",
    ]


async def test_an_id_names_its_own_run_and_an_unknown_one_says_what_there_is(log):
    await run_toy(log, toy.toy_tasks(3))
    await run_toy(log, toy.toy_tasks(1))
    assert ask(log, "SELECT max(run) FROM runs") == [("r2",)]
    assert tree_of(log, "r1-2").run == "r1"
    with pytest.raises(
        RefoldError, match=r"no episode or problem 'r1-9'. Run r1 has 3, from 'r1-1' to 'r1-3'"
    ):
        tree_of(log, "r1-9")
    with pytest.raises(RefoldError, match="run r2 has no episode or problem 'r1-2'"):
        tree_of(log, "r1-2", run="r2")


def test_a_long_text_keeps_both_ends_within_its_limit():
    text = "".join(f"line {n}\n" for n in range(1000))
    short = shortened(text, 300)
    assert len(short) <= 300 and short.startswith("line 0\n") and short.endswith("line 999\n")
    assert all(line in text.split("\n") or "cut here" in line for line in short.split("\n"))
    assert shortened(short, 300) == short
