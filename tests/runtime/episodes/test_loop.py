import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import ALL_FOUR, ask, count, run_toy
from toy import ToyModel, toy_tasks

from refold.events.reader import open_reader
from refold.events.repair import EpisodeFinished, RoundCommitted, Weights
from refold.projections.episode import fold
from refold.runtime.episodes.loop import Episode
from refold.runtime.models.base import PromptTooLong, Reply
from refold.runtime.runs.jobs import resume
from refold.runtime.verifiers.edits import smallest_edit


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.duckdb"


async def script(log, *proofs, **design):
    """One episode whose j-th call gives the j-th proof. Returns the briefs that the model saw, by j."""
    briefs = {}

    def answer(brief):
        briefs[brief.j] = brief
        return proofs[brief.j - 1]

    await run_toy(log, toy_tasks(1), ToyModel(answer=answer), **{"calls": len(proofs), **design})
    return briefs


def parent_proof(brief):
    return brief.parent.text(brief.task).splitlines()[1]


async def test_siblings_differ_in_strategy_and_the_winner_is_the_next_parent(log):
    briefs = await script(log, "errors 3 goals 0", "errors 1 goals 1", "hang", "qed")
    assert briefs[1].strategy != briefs[2].strategy
    assert parent_proof(briefs[3]) == "errors 1 goals 1"
    assert len(briefs[3].tried) == 2
    assert ask(log, "SELECT round, j FROM commitments ORDER BY round") == [(1, 2), (2, 4)]
    result = "SELECT solved, calls, text FROM episodes JOIN candidate_files ON candidate = result"
    assert ask(log, result) == [(True, 4, "theorem t0\nqed\n")]


async def test_credit_changes_a_later_strategy_within_six_calls(log):
    proofs = ["errors 1 goals 1", "hang", *["errors 3 goals 0"] * 4]
    credited = await script(log, *proofs)
    blind = await script(log, *proofs, weights=dict.fromkeys(Weights.__struct_fields__, 0))
    assert credited[1].strategy == blind[1].strategy
    assert credited[1].strategy in (credited[3].strategy, credited[4].strategy)
    assert len({brief.strategy for brief in blind.values()}) == 6


async def test_a_call_without_a_candidate_spends_budget_and_stays_out_of_the_pool(log):
    cut = Reply("```toy\nqed\n```", "length")
    briefs = await script(
        log, Reply(""), cut, "errors 1 goals 0", "errors 1 goals 0", Reply("No.", "refused")
    )
    misses = [miss for (miss,) in ask(log, "SELECT miss FROM charges ORDER BY j")]
    assert misses == ["empty", "truncated", None, "duplicate", "refused"]
    assert briefs[3].parent.id is None
    assert ask(log, "SELECT j FROM candidates") == [(3,)]
    assert ask(log, "SELECT solved, calls FROM episodes") == [(False, 5)]


async def test_a_cheat_is_committed_but_never_built_on_and_a_placeholder_is(log):
    briefs = await script(log, "cheat", "sorry", "errors 1 goals 0", width=1)
    assert ask(log, "SELECT adopted FROM commitments ORDER BY round") == [(False,), (True,), (True,)]
    assert briefs[2].parent.id is None
    assert parent_proof(briefs[3]) == "sorry"


async def test_a_solve_is_kept_and_the_first_one_is_the_result(log):
    briefs = await script(log, "qed first", "errors 1 goals 0", "qed second", width=1)
    assert parent_proof(briefs[3]) == "qed first"
    assert "first" in ask(log, "SELECT text FROM episodes JOIN candidate_files ON candidate = result")[0][0]


async def test_stop_solved_ends_at_the_first_solved_round(log):
    assert sorted(await script(log, "hang", "qed", "qed", "qed", stop="solved")) == [1, 2]


async def test_a_timeout_never_looks_like_fewer_errors(log):
    await script(log, "hang", "errors 3 goals 0", controllers="v,i,-e")
    assert ask(log, "SELECT j FROM commitments") == [(2,)]


async def test_novelty_and_repeats_count_earlier_rounds_only(log):
    await script(log, *(f"errors 1 goals 0 {word}" for word in "abc"), "errors 2 goals 2")
    assert ask(log, "SELECT n, r FROM candidates ORDER BY j") == [(1, 0), (1, 0), (0, 2), (1, 0)]


async def test_verifierguided_returns_to_its_best_state(log):
    briefs = await script(
        log, "errors 1 goals 1", "errors 3 goals 0", "hang", "qed", controllers="verifierguided"
    )
    assert [parent_proof(briefs[j]) for j in (2, 3, 4)] == ["errors 1 goals 1"] * 3
    assert count(log, "commitments WHERE pool_size = 1") == 4


async def test_a_prompt_that_is_too_long_leaves_its_own_episode_out_until_it_fits(log):
    def answer(brief):
        if brief.task.id == "t0":
            raise PromptTooLong("too many tokens")
        return "qed"

    model = ToyModel(answer=answer)
    assert "no room" in (await run_toy(log, toy_tasks(2), model)).reason
    outcomes = "SELECT status, solved, calls FROM episodes ORDER BY task"
    assert ask(log, outcomes) == [("interrupted", None, None), ("finished", True, 6)]
    model.answer = lambda brief: "qed"
    assert (await resume(log)).complete
    assert ask(log, outcomes) == [("finished", True, 6)] * 2


async def test_a_prompt_that_outgrows_the_model_spends_its_call(log):
    def answer(brief):
        if brief.tried:
            raise PromptTooLong("too many tokens")
        return f"errors {brief.j} goals 1"

    assert (await run_toy(log, toy_tasks(1), ToyModel(answer=answer))).complete
    assert count(log, "charges WHERE miss = 'too_long'") == 4


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 7), st.sampled_from(["budget", "solved"]))
def test_the_live_state_equals_the_fold_of_the_log(tmp_path_factory, seed, calls, width, stop):
    log, live, run = tmp_path_factory.mktemp("fold") / "log.duckdb", {}, Episode.run

    async def spy(episode, state):
        live[episode._name] = await run(episode, state)
        return live[episode._name]

    design = {"controllers": ALL_FOUR, "seeds": seed, "calls": calls, "width": width, "stop": stop}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Episode, "run", spy)
        anyio.run(lambda: run_toy(log, toy_tasks(3), **design))
    assert len(live) == 12
    with open_reader(log) as reader:
        recorded = list(reader.events("r1", RoundCommitted, EpisodeFinished))
    for episode, state in live.items():
        *rounds, end = (at.event for at in recorded if at.episode == episode)
        assert fold(rounds) == state
        assert end == EpisodeFinished(state.result is not None, state.calls, state.result)
        assert state.calls == calls or (stop == "solved" and state.result and state.calls < calls)


@given(st.text("ab∀\n", max_size=12), st.text("ab∀\n", max_size=12))
def test_an_edit_rebuilds_the_candidate_and_holds_nothing_needless(old, new):
    start, end, text = smallest_edit(old, new)
    assert old[:start] + text + old[end:] == new
    assert not (text and start < end and (text[0] == old[start] or text[-1] == old[end - 1]))
