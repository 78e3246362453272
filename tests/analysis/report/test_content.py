import random
from pathlib import Path

import anyio
import pytest
import toy
from imported import import_rows, outcome_rows
from planted import run_planted
from reported import record_checked, record_files, record_judged
from runs import ask, run_toy

from refold.analysis.judging.regimes import Target
from refold.analysis.report import content
from refold.analysis.report.audits import Audited
from refold.analysis.report.drawing import inline_svg, labels
from refold.analysis.report.mathematics import typeset
from refold.analysis.report.page import page
from refold.analysis.report.repairs import repair_report
from refold.analysis.report.solves import solve_curves
from refold.analysis.status import status
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.projections import transcript
from refold.projections.process import finished_episodes
from refold.projections.roster import Roster
from refold.runtime.experiments.forking import fork
from refold.runtime.exports.report import report_of
from refold.runtime.importing.run import import_file

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "refold.duckdb"


class Made:
    """A log's latest run, reported. `drawn` are the figures to draw in earnest."""

    def __init__(self, log, drawn=(), audited=None, target=None):
        with open_reader(log) as reader:
            run, progress = reader.run(), status(reader)
            self.report = report_of(reader, run, progress, audited or Audited(), target or Target())
            self.entries = list(self.report.listing.entries)
            self.pools = [list(each.episodes) for each in self.report.recordings]
        self.headline = self.report.summary.headline
        panels = [panel for section in self.report.sections for panel in section.panels]
        self.reasons = {panel.name: panel.plot for panel in panels if isinstance(panel.plot, str)}
        self.svgs = {name: inline_svg(name, self.report.plots[name]) for name in drawn}


async def test_a_planted_difference_is_the_headline_and_every_figure_is_there(log):
    await run_planted(log, toy.toy_tasks(30), ["branchcredit", "promoted"])
    made = Made(log, ["comparisons"])
    (_, worse), (_, better) = ask(
        log, "SELECT controller, sum(solved::INT) FROM episodes GROUP BY 1 ORDER BY 1"
    )
    points = f"{100 * (better - worse) / 30:.1f}"
    assert (
        made.headline
        == f"{better + worse} of 60 episodes were solved, and promoted beats branchcredit by {points} points."
    )
    assert f"-{points} [" in made.svgs["comparisons"]
    assert len(made.report.plots) == 7 and not made.reasons
    assert [(each.controller, each.solved) for each in made.report.summary.standings] == [
        ("promoted", better),
        ("branchcredit", worse),
    ]
    assert "No recorded outcome could differ, as the rule is gated" in made.report.summary.findings[0]


@pytest.mark.parametrize(("case", "solved", "points"), [("six", 26, 30), ("six2", 38, 85)])
async def test_among_six_controllers_every_pair_is_compared_and_the_best_leads(log, case, solved, points):
    await import_file(CASES / f"{case}.csv", log)
    made = Made(log)
    assert made.headline == (
        f"best did best, with {solved} of 40 episodes solved, and beats worst by {points}.0 points."
    )
    assert len(made.report.sections[0].panels[1].tables[0].rows) == 15


async def test_imported_columns_are_not_given_our_meanings(log):
    await import_file(CASES / "rp.csv", log)
    made = Made(log, ["deciding-fields"], Audited("r", rule="v,i,r,p"))
    report = made.report
    said = repr((made.entries, made.svgs, report.summary, report.listing.lead, report.recordings[0].fields))
    assert "decided by r" in said and "v (verified)" in said
    assert "repeats" not in said and "progress" not in said


def test_long_names_get_labels_that_differ_where_the_names_do():
    names = [f"branchcredit-temp{heat}-width2-budget6" for heat in ("0.2", "0.7", "1.0")]
    assert [short[7:14] for short in labels(names, 20).values()] == ["temp0.2", "temp0.7", "temp1.0"]
    draw = random.Random(0)
    for _ in range(200):
        names = {"".join(draw.choices("a-b\n", (30, 3, 1, 1), k=draw.randrange(60))) for _ in range(8)}
        found = labels(sorted(names), 20)
        assert len(set(found.values())) == len(names) and max(map(len, found.values())) <= 23


@pytest.mark.parametrize("job", ["check", "serve"])
async def test_checked_proofs_are_counted_by_verdict(log, job):
    await record_checked(log, job)
    made = Made(log)
    assert made.headline == "1 of 3 proofs was solved."
    assert [row.badge for row, _ in made.entries] == ["solved", "failed", "unusable"]
    await record_checked(log, job, proofs=0)
    assert Made(log).headline.startswith("No proof has been checked")


@pytest.mark.parametrize("job", ["files", "upgrade"])
async def test_a_run_over_files_says_what_was_repaired_and_what_was_left(log, job):
    await record_files(log, job)
    made = Made(log)
    assert made.headline == "1 declaration in 1 file was repaired, and 1 fault was left."
    ((row, node),) = made.entries
    assert row.badge == "partly repaired" and "+theorem a : p := new" in node.passages[0].text
    assert [(each.title, each.badge) for each in node.children] == [("a", "to review"), ("b", "left")]
    await record_files(log, job, broken=False)
    assert Made(log).headline == "Nothing needed repair in 1 file."


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"Let $x$ and \(y\) have \[x < y\] and $$x^2.$$", 4),
        (r"\begin{align*} x &= 1 \\ y &= 2 \end{align*}", 1),
        (r"It costs $5 or $6.", 0),
        (r"It costs \$5, or $\$x$.", 1),
        (r"$\frac{$ and $\def\a{\a\a}\a$", 0),
    ],
)
def test_formulas_are_told_from_prices_and_from_what_cannot_be_read(text, formulas):
    assert sum(not isinstance(piece, str) for piece in typeset(text)) == formulas


def test_no_text_makes_typesetting_fail_or_link():
    parts = [*"${}^_&x ", r"\frac", r"\left(", r"\[", r"\]", r"\href{there}{x}", r"\style{color:red}{x}"]
    draw = random.Random(0)
    for _ in range(500):
        made = repr(typeset("$" + "".join(draw.choices(parts, k=6)) + "$"))
        assert "'href':" not in made and "'style':" not in made


def test_the_headline_corrects_for_the_number_of_comparisons(log, tmp_path):
    rows = outcome_rows("a", [True] * 6) + outcome_rows("b", [False] * 6)  # p = 1/32
    import_rows(tmp_path, rows)
    assert "a beats b by 100.0 points" in Made(log).headline
    import_rows(tmp_path, rows + outcome_rows("c", [True, False] * 3))
    hedged = "and leads b by 100.0 points (p = 0.031 alone), but no difference between the controllers is"
    assert hedged in Made(log).headline


def test_a_pair_that_cannot_be_compared_is_named(log, tmp_path):
    apart = [row | {"seed": 2} for row in outcome_rows("c", [True])]
    import_rows(tmp_path, outcome_rows("a", [True]) + outcome_rows("b", [True]) + apart)
    assert "Not compared: a and c finished no episode" in Made(log).report.sections[0].panels[1].caption


async def test_a_solve_counts_from_when_its_whole_round_is_charged(log):
    def answer(brief):
        return "qed" if brief.j == 3 and brief.task.id == "t0" else f"hang {brief.j}"

    arms = ["branchcredit", "verifierguided"]
    await run_toy(log, toy.toy_tasks(2), toy.ToyModel(answer=answer), controllers=arms, calls=4)
    with open_reader(log) as reader:
        curves = solve_curves(finished_episodes(Roster(reader, reader.run())))
    assert curves == {"branchcredit": [0, 0, 0, 0, 0.5], "verifierguided": [0, 0, 0, 0.5, 0.5]}


async def test_one_sequential_controller_has_no_comparison_and_no_audit(log):
    await run_toy(log, toy.toy_tasks(1), controllers=["verifierguided"])
    reasons = Made(log).reasons
    assert "one controller" in reasons["comparisons"]
    assert "No pool has two candidates" in reasons["funnel"]
    assert "both solved and unsolved" in reasons["auc"]


def test_imported_outcomes_of_one_family_have_a_difference_with_no_interval(log, tmp_path):
    one = {"family": lambda task: 0}
    import_rows(tmp_path, outcome_rows("a", [True, True], **one) + outcome_rows("b", [True, False], **one))
    made = Made(log, ["comparisons"])
    assert "+50.0 (no interval), p = 1" in made.svgs["comparisons"]
    assert list(made.reasons) == ["solves", "funnel", "auc", "spend"]
    assert not any(str(log) in reason for reason in made.reasons.values())


def test_imported_pools_without_credit_are_audited_by_the_score_that_is_named(log, tmp_path):
    rows = [{"family": "f", "episode": "e", "round": 1, "j": j, "v": 0, "i": 1, "reward": j} for j in (1, 2)]
    import_rows(tmp_path, [row | {"committed": row["j"] == 2} for row in rows])
    assert "--score one of v, i, reward" in Made(log).reasons["funnel"]
    made = Made(log, ["authority"], Audited("reward", rule="v,i,reward"))
    assert "without reward, 1 of its 1 choice between" in made.report.summary.findings[0]
    assert made.entries[0][1].children[0].detail == "decided by reward"
    with pytest.raises(RefoldError, match="no field 'typo'"):
        Made(log, audited=Audited("typo"))


async def test_a_fork_run_is_reported_by_its_gains_and_harms(log):
    await run_planted(log, toy.toy_tasks(12), ["branchcredit"], chances=(1, 0))
    await fork(log, "promoted", control=True)
    made = Made(log, ["forks"])
    assert made.headline.startswith(
        "In 12 forks, the other choice gained 12 solves and lost 0, so it is better"
    )
    assert "forced: gains" in made.svgs["forks"] and len(made.entries) == 24


async def test_a_run_with_no_finished_episode_concludes_nothing_and_says_so_while_live(log):
    await run_toy(log, toy.toy_tasks(2), controllers=["branchcredit", "promoted"], caps={"calls": 2})
    made = Made(log)
    assert made.headline.startswith("No episode has finished")
    assert list(made.report.plots) == ["spend"]
    assert {row.badge for row, _ in made.entries} <= {"interrupted", "open"} and made.entries
    with open_reader(log) as reader:
        started = reader.run().started
    async with open_log(log) as writer:
        await writer.start_run(started)

        def write(reader):
            run, progress = reader.run(), status(reader)
            return page(repair_report(reader, run, progress, Audited()), run, progress)

        assert "This run is still going" in await writer.read(write)


async def test_a_larger_run_keeps_less_of_each_text(log, monkeypatch):
    await run_toy(log, toy.toy_tasks(2), toy.ToyModel(answer=lambda brief: f"hang {str(brief.j) * 5000}"))

    def longest():
        calls = (call for _, tree in Made(log).entries for each in tree.children for call in each.children)
        return max(len(passage.text) for call in calls for passage in call.passages)

    assert longest() > 5000
    monkeypatch.setattr(content, "TEXT_BUDGET", 12 * 1000)
    assert 500 < longest() <= 1000


async def test_a_run_with_sampling_has_its_pass_at_k(log):
    await run_toy(log, toy.toy_tasks(4), controllers=["branchcredit", "sampling"])
    made = Made(log, ["pass-by-calls"])
    assert "pass@k" in [section.title for section in made.report.sections]
    assert ">sampling<" in made.svgs["pass-by-calls"]


async def test_episodes_read_in_batches_are_those_read_at_once(log, monkeypatch):
    await run_toy(log, toy.toy_tasks(8), controllers=["branchcredit", "promoted"])

    def contents():
        made = Made(log)
        tables = [section.tables for section in made.report.sections]
        return made.entries, made.pools, made.report.summary, tables

    at_once = contents()
    monkeypatch.setattr(transcript, "BATCH", 3)  # which parts two episodes that share their calls
    assert contents() == at_once and len(at_once[0]) == 16


def test_a_judge_run_is_certified_at_the_target_that_is_given(log):
    anyio.run(record_judged, log, 80)
    made = Made(log, ["risk"])
    assert made.headline.startswith(
        "COVCAL accepts 60 of all 80 problems. On new ones like them, at most 15%"
    )
    assert ">certified<" in made.svgs["risk"]
    strict = Made(log, ["risk"], target=Target(epsilon=0.01))
    assert "no rule is certified" in strict.headline and ">certified<" not in strict.svgs["risk"]
    assert {row.badge for row, _ in strict.entries} == {"abstained"}


@pytest.mark.parametrize(
    ("judged", "gold", "headline"),
    [(4, False, "Lean proves an answer to 3 of 4"), (0, True, "No problem has been")],
)
async def test_a_judge_run_with_nothing_labelled_draws_nothing(log, judged, gold, headline):
    await record_judged(log, judged, gold=gold, unjudged=1)
    made = Made(log)
    assert made.headline.startswith(headline) and not made.report.plots
    assert made.entries[-1][0].badge == "not judged yet"
