import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict
from scipy.special import betainc

from refold.events.judging import ProblemJudged, ProblemListed, ProofProbed, ProofTried, StatementChecked
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.events.runs import RunStarted
from refold.projections.coverage import diagnose
from refold.projections.judging import (
    ProblemState,
    Refold,
    fold_problems,
    observe,
    stops_alike,
)
from refold.projections.stopping import samples_wanting, settled_after
from refold.runtime.judge.problem_judge import class_samples


def stated(place, status="typechecked", repaired=False):
    return StatementChecked(*place, repaired, ": True", status)


def tried(place, verdict, elapsed):
    return ProofTried(*place, "omega", verdict, 1.0, elapsed)


@st.composite
def drafts(draw, place):
    events = [
        stated(place, draw(st.sampled_from(["typechecked", "typechecked", "illtyped", "unformalized"])))
    ]
    if events[0].status == "illtyped":
        events.append(stated(place, draw(st.sampled_from(["typechecked", "illtyped", "unformalized"])), True))
    if events[-1].status == "typechecked":
        verdicts = draw(st.lists(st.sampled_from(["failed", "timeout", "rejected"]), max_size=2))
        verdicts += draw(st.sampled_from([["solved"], []]))
        events += [tried(place, verdict, 2.0 * n) for n, verdict in enumerate(verdicts, 1)]
        if "solved" not in verdicts and draw(st.booleans()):
            verdict = draw(st.sampled_from(["failed", "timeout"]))
            refuted = verdict == "failed" and draw(st.booleans())
            events.append(ProofTried(*place, "omega", verdict, 1.0, 3.0, refuted, negated=True))
        if "solved" in verdicts:
            probe = draw(st.sampled_from(["vacuous", "rival", "trivial"]))
            events.append(ProofProbed(*place, probe, ": True", draw(st.booleans())))
    return events


@st.composite
def problems(draw):
    samples = draw(st.lists(st.sampled_from(["1", "2", "10", "é", "Z", ""]), max_size=10))
    classed = class_samples(samples, draw(st.sampled_from(["1", None])))
    events = [ProblemListed("", None, "", ()), classed]
    for index, label in enumerate(classed.classes):
        for number in range(draw(st.integers(0, 2)) if label.answer else 0):
            events += draw(drafts((index, number + 1)))
    return events + draw(st.sampled_from([[ProblemJudged()]] * 5 + [[]]))


def maybe(values):
    return st.none() | st.sampled_from(values)


refolds = st.builds(Refold, maybe([1, 3, 7]), maybe([1, 2]), maybe([1.0, 4.0]), st.booleans())


@settings(max_examples=12)
@given(st.lists(problems(), min_size=15, max_size=15), refolds)
def test_the_views_equal_the_fold(tmp_path_factory, recorded, refold):
    path = tmp_path_factory.mktemp("fold") / "log.duckdb"

    async def write():
        async with open_log(path) as log:
            entries = [(f"p{n:02}", event) for n, events in enumerate(recorded) for event in events]
            await log.start_run(RunStarted("judge", "0"), entries)

    anyio.run(write)
    knobs = """_with(
        max_samples := $samples, max_classes := $classes,
        max_seconds := $seconds, keep_flagged := $keep_flagged
    )"""
    settings_of = {name: value for name, value in asdict(refold).items() if name != "stop_early"}
    with open_reader(path) as reader:
        for wanted, suffix, parameters in ((Refold(), "", None), (refold, knobs, settings_of)):
            folded = observe(fold_problems(reader, "r1").items(), wanted)
            classes = reader.rows(f"FROM answer_classes{suffix} ORDER BY problem, rank", parameters)
            expected = [asdict(answer) for each in folded for answer in each.classes]
            assert [{key: row[key] for key in expected[0]} for row in classes] == expected
            coverage = reader.rows(f"FROM coverage{suffix} ORDER BY problem", parameters)
            for row, each in zip(coverage, folded, strict=True):
                seen = asdict(diagnose(each)) | {"problem": each.id, "conflict": len(each.proved) > 1}
                seen["top_answer"] = each.favourite and each.favourite.answer
                assert {key: row[key] for key in seen} == pytest.approx(seen, abs=1e-11)


@pytest.mark.parametrize(
    ("refold", "expected"),
    [
        (Refold(), [("2", 0.6, "typechecked"), ("1", 0.4, "proved")]),
        (Refold(keep_flagged=True), [("2", 0.6, "proved"), ("1", 0.4, "proved")]),
        (Refold(seconds=4), [("2", 0.6, "typechecked"), ("1", 0.4, "timeout")]),
        (Refold(classes=1), [("2", 0.6, "typechecked"), ("1", 0.4, "unformalized")]),
        (Refold(samples=2), [("1", 1.0, "proved")]),
    ],
)
def test_a_run_is_refolded_with_less(refold, expected):
    state = ProblemState(ProblemListed("", None, "", ()))
    slow = [stated((0, 1)), tried((0, 1), "failed", 3), tried((0, 1), "solved", 5)]
    vacuous = [stated((1, 1)), tried((1, 1), "solved", 1), ProofProbed(1, 1, "vacuous", ": False", True)]
    for event in (class_samples(["1", "1", "2", "2", "2"], None), *slow, *vacuous, ProblemJudged()):
        state.apply(event)
    [observation] = observe([("p", state)], refold)
    assert [(each.answer, each.weight, each.status) for each in observation.classes] == expected


@given(st.lists(st.sampled_from(["1", "1", "1", "2", "3", ""]), max_size=40))
def test_sampling_stops_where_the_beta_rule_says_whether_drawn_singly_or_in_batches(samples):
    def is_settled(drawn):
        leader, rival, *_ = sorted((drawn.count(answer) for answer in "123"), reverse=True)
        return betainc(leader + 1, rival + 1, 0.5) <= 0.05

    first = next((n for n in range(len(samples) + 1) if is_settled(samples[:n])), None)
    assert settled_after(class_samples(samples, None)) == first
    drawn = 0
    while drawn <= len(samples) and (wanting := samples_wanting(class_samples(samples[:drawn], None))):
        drawn += wanting
    assert drawn == first if first else drawn > len(samples)


@pytest.mark.parametrize(
    ("samples", "proved", "alike"),
    [
        ("1111222", [0], True),
        ("1111222", [0, 1], False),
        ("3111111222", [0], False),
        ("2111111222", [0], True),
    ],
)
def test_a_refold_knows_when_a_stopped_run_would_have_asked_lean_something_else(samples, proved, alike):
    state = ProblemState(ProblemListed("", None, "", ()))
    blind = [
        StatementChecked(index, 1, False, ": True", "typechecked", template=": True") for index in proved
    ]
    for event in (
        class_samples(samples, None),
        *blind,
        *(tried((index, 1), "solved", 1) for index in proved),
    ):
        state.apply(event)
    assert stops_alike(state, most_classes=2) == alike
