import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from planted import run_planted
from runs import count, run_toy

from refold.analysis.comparison import compare
from refold.analysis.logistic import fit_calibrated
from refold.analysis.prediction import predict
from refold.analysis.value_fitting import fit_value, learned_tables
from refold.events.errors import RefoldError
from refold.events.reader import open_reader
from refold.events.repair import Candidate, RepairSettings, Terms
from refold.events.value import ValueModel
from refold.projections.replay import replay
from refold.projections.rules import parse_rule
from refold.projections.selective import select
from refold.runtime.experiments.learning import learn

ARMS = ["creditfree", "promoted"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "refold.duckdb"


async def test_selective_learns_a_planted_value_and_wins_on_untouched_families(log, tmp_path):
    await run_planted(log, toy.toy_tasks(60), ARMS)
    learned = await learn(log, authority=1.0, out=tmp_path / "held-out.jsonl")
    assert learned.held_out.skill.auc > 0.8
    assert learned.held_out.brier < learned.held_out.constant_brier
    await run_planted(log, [tmp_path / "held-out.jsonl"], ["selective", *ARMS])
    with open_reader(log) as reader:
        assert reader.run().settings(RepairSettings).controllers[0].value == learned.model
        never, always = (compare(reader, "selective", other) for other in ARMS)
        assert (
            replay(reader, controllers=["selective"]).changed_selections == never.a.authority.overrides == 20
        )
    assert (never.families, always.difference) == (20, 0)
    assert never.sign_flip_p < 0.01 < never.difference


async def test_authority_stays_within_its_target_and_held_out_outcomes_cannot_move_the_model(tmp_path):
    def answer(brief):
        if brief.task.family in changed:
            return "qed" if brief.j > 2 else "hang"
        return "qed" if "errors 1" in brief.parent.text(brief.task) else toy.random_proof(brief)

    fits, changed = [], ()
    for log in (tmp_path / "first", tmp_path / "second"):
        await run_toy(log, toy.toy_tasks(90), toy.ToyModel(answer=answer), controllers=ARMS)
        with open_reader(log) as reader:
            fits.append(fit_value(reader, authority=0.2))
            assert fit_value(reader, authority=0).held_out.authority.overrides == 0
        changed = fits[0].split.held_out
    assert 0 < fits[0].development.authority.share <= 0.2
    assert fits[0].model == fits[1].model
    assert fits[0].held_out != fits[1].held_out
    assert ("authority target", 0.2, 0.2) in learned_tables(fits[0])[-1].rows


async def test_development_and_held_out_families_never_mix(log, refold):
    await run_planted(log, toy.toy_tasks(12), ARMS)
    first = refold("learn", "--json").json["split"]
    await run_planted(log, toy.toy_tasks(18), ARMS)
    with open_reader(log) as reader:
        predicted = predict(reader, seed=8, held_out=0.5).split
    assert predicted == (await learn(log, seed=8, held_out=0.5)).split
    assert set(first["development"]) < set(predicted.development)
    assert set(first["held_out"]) < set(predicted.held_out)
    with pytest.raises(RefoldError, match="learned from the development family"):
        await run_planted(log, toy.toy_tasks(12), ["selective"])
    assert count(log, "runs") == 2


async def test_there_is_no_selective_run_without_something_learned(log):
    with pytest.raises(RefoldError, match="needs a learned value"):
        await run_planted(log, toy.toy_tasks(3), ["selective"])
    await run_planted(log, toy.toy_tasks(6), ARMS, chances=(0, 0))
    with pytest.raises(RefoldError, match="too little to learn from"):
        await learn(log)
    assert count(log, "events WHERE kind = 'ValueLearned'") == 0


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.floats(-3, 3)), min_size=1, max_size=4))
def test_the_value_never_overrides_verification_or_integrity(members):
    pool = [
        Candidate(j, {"v": v and i, "i": i, "e": 1, "h": 0, "p": p}, terms=Terms(0, p, 0, 0, 0, 0, 0, 0))
        for j, (v, i, p) in enumerate(members)
    ]
    contrary = ValueModel(0.0, {"progress": -1.0, "integrity": -5.0}, 1.0, 0.0, ())
    default = parse_rule("v,i,p").choose(pool)
    chosen = select(contrary, pool, default, calls_left=2)
    assert (chosen.fields["v"], chosen.fields["i"]) == (default.fields["v"], default.fields["i"])


def test_the_fit_recovers_known_log_odds():
    random = np.random.default_rng(0)
    x = np.column_stack((random.normal(5, 2, 40_000), random.normal(size=40_000), np.ones(40_000)))
    y = random.random(40_000) < 1 / (1 + np.exp(3 - 0.5 * x[:, 0]))
    intercept, coefficients = fit_calibrated(x, y.astype(float), np.ones(40_000), np.arange(40_000) // 8)
    assert intercept == pytest.approx(-3, abs=0.2)
    assert coefficients == pytest.approx([0.5, 0, 0], abs=0.06)
