import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from populations import population, simulate
from reported import record_judged
from scipy.stats import binom

from refold.analysis.judging.certification import certify
from refold.analysis.judging.decisions import decide
from refold.analysis.judging.evidence import Evidence, run_evidence
from refold.analysis.judging.regimes import Target, upper_bound
from refold.analysis.judging.selectors import COVCAL, VOTES
from refold.analysis.judging.splits import split
from refold.analysis.judging.tables import certification_tables
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.projections.coverage import AnswerClass, Observation, diagnose
from refold.runtime.judge.observations import read_observations

CASES = Path(__file__).parent / "cases"
REGIMES = ("sequence", "bonferroni", "dev-then-cal")


def proved(count, split="cal", weight=1.0, correct=True, rest=0.0):
    classes = (
        AnswerClass("1", weight, "proved", correct),
        AnswerClass("2", rest, "illtyped", correct is False),
    )
    return [Observation(f"{split} {weight} {correct} {n}", classes, split) for n in range(count)]


def certified(observations, *target, **options):
    return certify(Evidence("test", observations), Target(*target), **options)


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
@pytest.mark.parametrize("regime", ["bonferroni", "dev-then-cal"])
def test_every_value_equals_that_of_the_authors_code(case, regime):
    expected = json.loads((CASES / case / "expected.json").read_text())
    target = Target(regime, expected["epsilon"], expected["delta"])
    found = json.loads(
        msgspec.json.encode(certify(read_observations(CASES / case / "observations.jsonl"), target))
    )
    for key, value in expected[regime.replace("-", "_")].items():
        assert found[key] == pytest.approx(value, abs=1e-9), key
    assert found["diagnostics"] == expected["diagnostics"]


@pytest.mark.parametrize(
    ("scenario", "stop_early", "selector"),
    [
        ("sparse", False, COVCAL),
        ("dense", True, COVCAL),
        ("just too risky", False, COVCAL),
        ("just too risky, start varies", True, VOTES),
    ],
)
def test_no_regime_breaks_its_bound_more_than_delta_of_the_time(scenario, stop_early, selector):
    tallies = simulate(population(scenario, 10_000, stop_early=stop_early), 300, selector)
    assert max(tally.violated for tally in tallies.values()) <= 0.05
    if scenario == "sparse":
        assert tallies["sequence"].certified >= 1.5 * tallies["dev-then-cal"].certified > 0
    if scenario == "just too risky":
        assert tallies["sequence"].violated > 0, "the simulation could not have seen a violation"


@given(st.integers(0, 200), st.integers(1, 200), st.floats(1e-4, 0.5))
def test_the_bound_is_the_rate_at_which_so_few_errors_are_that_unlikely(errors, right, level):
    bound = upper_bound(errors, errors + right, level)
    assert binom.cdf(errors, errors + right, bound) == pytest.approx(level, rel=1e-6)


@pytest.mark.parametrize(("regime", "needed"), [("bonferroni", 49), ("dev-then-cal", 19), ("sequence", 18)])
def test_a_flawless_record_certifies_from_a_known_size(regime, needed):
    dev = proved(1, "dev")
    assert certified(dev + proved(needed), regime).certified
    short = certified(dev + proved(needed - 1), regime)
    assert (short.certified, short.thresholds, short.more_labelled) == (False, None, 1)
    assert "wrong on 0 of" in short.why_not


def test_the_sequence_stops_at_its_first_failure():
    weak_but_right = proved(500, weight=0.3)
    found = certified(proved(20) + weak_but_right)
    assert found.thresholds == (0, 0, -0.5)
    unsound_middle = proved(10, weight=0.6, rest=0.3, correct=False)
    found = certified(proved(20) + unsound_middle + proved(500, weight=0.5, rest=0.5))
    assert (found.thresholds, found.cal_accepted) == ((0, 0, 0.5), 20)


@pytest.mark.parametrize("unanimous", [0, 5, 25])
def test_the_sequence_starts_at_a_rule_that_accepts_enough(unanimous):
    few = proved(unanimous) + proved(min(1, unanimous), correct=False)
    found = certified(few + proved(291, weight=0.75) + proved(9, weight=0.75, correct=False))
    assert (found.votes.thresholds, found.votes.cal_accepted) == ((0,), 300 + len(few))
    assert certified(proved(5) + proved(100, weight=0.4, rest=0.3)).thresholds == (0, 0, -0.5)


def test_a_small_flawless_rule_is_not_passed_over_for_a_doubtful_one():
    found = certified(proved(20) + proved(200, weight=0.5, correct=False))
    assert (found.votes.certified, found.votes.cal_accepted) == (True, 20)


def test_with_all_labels_no_test_split_is_held_back():
    problems = proved(25, split=None)
    found = certified(problems, all_labels=True)
    assert (certified(problems).certified, found.cal_accepted, found.problems["test"]) == (False, 25, 0)


def test_more_labels_are_not_promised_when_the_error_rate_is_too_high():
    found = certified(proved(30) + proved(10, correct=False))
    assert found.more_labelled is None
    assert "not below" in found.why_not


@pytest.mark.parametrize("regime", REGIMES)
def test_a_problem_with_no_gold_never_enters_calibration(regime):
    unlabelled = [Observation(str(n), (AnswerClass("1", 1.0, "proved"),), "cal") for n in range(300)]
    found = certified(proved(1, "dev") + unlabelled, regime)
    assert not found.certified
    assert found.problems["unlabelled"] == 300
    assert "No problem has a gold" in certification_tables(certified(unlabelled, regime), full=True)[0].note


def test_samples_with_no_answer_keep_their_weight_and_are_never_chosen():
    silent = Observation("p", (AnswerClass(None, 0.7, "unformalized"), AnswerClass("5", 0.3, "proved")))
    assert (diagnose(silent).r_unres, diagnose(silent).margin, silent.favourite.answer) == (0.7, -0.4, "5")


def test_a_margin_of_tenths_meets_its_threshold():
    classes = (AnswerClass("1", 0.3, "proved"), AnswerClass("2", 0.2, "timeout"))
    assert diagnose(Observation("p", classes)).margin >= 0.1


@given(st.integers(0, 400), st.integers(0, 9))
def test_splits_cover_every_problem_once_in_any_order(count, seed):
    problems = [Observation(f"p{n}", ()) for n in range(count)]
    splits, backwards = split(problems, seed), split(problems[::-1], seed)
    assert all(sum(mask.astype(int) for mask in splits.values()) == 1)
    assert all(list(splits[name]) == list(backwards[name][::-1]) for name in splits)
    assert abs(splits["dev"].sum() - 0.2 * count) <= 1


def test_each_selector_is_calibrated_in_its_own_right():
    confident = [Observation(f"c{n}", (AnswerClass("1", 1.0, "illtyped", True),)) for n in range(200)]
    unsure = [Observation(f"u{n}", (AnswerClass("1", 0.45, "proved", False),)) for n in range(100)]
    found = certified(confident + unsure, reshuffles=3)
    rows = {row.selector: row for row in found.selectors}
    assert len(rows) == 9
    assert [name for name, row in rows.items() if row.certified] == ["confidence-only"]
    assert found.votes.thresholds == rows["confidence-only"].thresholds == (0.5,)
    assert (rows["COVCAL"].accepted, rows["proof-existence"].accepted_accuracy) == (0, 0)
    assert rows["COVCAL with fallback"].overall_accuracy == rows["self-consistency"].overall_accuracy
    assert [row.certified for row in found.reshuffles] == [0, 0, 0, 3, 3, 3]


def test_the_cliff_and_the_curve_honour_the_certified_rule():
    low = proved(10, weight=0.1, rest=0.9, correct=False)
    found = certified(proved(30) + low)
    assert [(b.winner.problems, b.winner.correct, b.covcal.problems) for b in found.cliff] == [
        (10, 0, 0),
        (0, 0, 0),
        (0, 0, 0),
        (30, 30, 30),
    ]
    assert [(b.proved.problems, b.unproved.problems) for b in found.equal_votes][-2:] == [(0, 10), (30, 0)]
    curve = found.curves[0]
    assert [(point.coverage, point.risk) for point in curve.points] == [(0.75, 0), (1, 0.25)]
    assert (curve.certified.coverage, curve.certified.risk) == (0.75, 0)


def test_abstentions_have_reasons_and_fallbacks_have_no_guarantee():
    certificate = certified(proved(30)).certificates["covcal"]
    one, two = AnswerClass("1", 0.1, "proved"), AnswerClass("2", 0.9, "proved")
    new = [(two,), (one, two), (one, replace(two, status="timeout")), (AnswerClass(None, 1, "unformalized"),)]
    evidence = Evidence("new", [Observation(str(n), classes) for n, classes in enumerate(new)])
    assert [
        (d.outcome, d.answer, d.guaranteed, d.reason) for d in decide(evidence, certificate, fallback=True)
    ] == [
        ("accepted", "2", True, ""),
        ("fallback", "2", False, "conflict: rival answers are proved"),
        ("fallback", "2", False, "the margin is too small"),
        ("abstained", None, False, "no sample gives an answer"),
    ]
    assert {decision.outcome for decision in decide(evidence, None)} == {"abstained"}


@pytest.mark.parametrize(
    "bad", [{"epsilon": 15}, {"delta": 0}, {"epsilon": float("nan")}, {"regime": "best"}]
)
def test_an_impossible_target_is_refused(bad):
    with pytest.raises(RefoldError):
        Target(**bad)


@pytest.mark.parametrize(
    ("recorded", "left_out"),
    [({}, {}), ({"distinct": 4}, {"repeated": 76}), ({"stuck": 9}, {"finished early": 70, "unfinished": 1})],
)
async def test_copies_and_problems_that_overtook_another_earn_no_certificate(tmp_path, recorded, left_out):
    await record_judged(tmp_path / "log.duckdb", 80, **recorded)
    with open_reader(tmp_path / "log.duckdb") as reader:
        found = certify(run_evidence(reader))
    assert found.certified == (not left_out)
    assert left_out.items() <= found.problems.items()
    assert sum(found.problems.values()) == 80


@pytest.mark.parametrize("level", [0.05, 1.6e-16, 1e-30])
def test_the_bound_is_exact_at_the_smallest_levels(level):
    assert upper_bound(0, 1000, level) == pytest.approx(1 - level ** (1 / 1000), rel=1e-9)


@pytest.mark.parametrize(("regime", "fewest"), [("sequence", 19), ("bonferroni", 49)])
def test_a_rule_that_accepts_nothing_is_told_how_many_it_takes(regime, fewest):
    assert f"takes {fewest} or more" in certified(proved(5, "test"), regime).why_not
