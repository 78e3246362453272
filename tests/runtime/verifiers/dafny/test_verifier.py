import json
import os
import signal
import tomllib
from pathlib import Path

import anyio
import psutil
import pytest

from refold.events.checks import Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.pool import open_pool

pytestmark = [pytest.mark.needs("dafny"), pytest.mark.asyncio(loop_scope="module")]
CASES = Path(__file__).parent / "cases" / "verdicts"
LIMITS = Limits()
HARD = "lemma Hard(a: int, b: int, c: int) requires a > 0 && b > 0 ensures a*a*a + b*b*b != c*c*c { }\n"
TWO = """\
function F(n: nat): nat { if n == 0 then 0 else F(n - 1) }
lemma {:induction false} First(n: nat) ensures F(n) == 0 { FIRST }
lemma {:induction false} Second(n: nat) ensures F(n) == 0 { SECOND }
"""
PROOF = "if n > 0 { First(n - 1); }"


def two(first="", second=""):
    return TWO.replace("FIRST", first).replace("SECOND", second)


def task(text, *required, path=None):
    return Task("t", "t", "dafny", text, required, path=path)


async def check(pool, *arguments, limits=LIMITS):
    return await pool.check(*arguments, limits)


async def test_every_case_gets_its_verdict(pool):
    for folder in sorted(CASES.iterdir()):
        case = json.loads((folder / "case.json").read_text())
        texts = [(folder / name).read_bytes().decode() for name in ("task.dfy", "candidate.dfy")]
        found = await pool.check(task(texts[0], *case["required"]), texts[1], LIMITS)
        assert found.verdict == case["expect"], (folder.name, found)


async def test_a_hint_may_not_change_a_type_and_no_unproved_claim_gets_in_by_a_side_door(pool):
    cases = tomllib.loads((CASES.parent / "subtle.toml").read_text())
    for name, case in cases.items():
        found = await pool.check(task(case["task"], *case["required"]), case["candidate"], LIMITS)
        assert (found.verdict == "solved") == ("reason" not in case), (name, found)
        assert case.get("reason", "") in " ".join(found.reasons), (name, found)


async def test_broken_members_are_mended_one_at_a_time_and_never_by_each_other(pool):
    baseline = await pool.examine(task(two()), LIMITS)
    assert baseline.required == baseline.failing == ("First", "Second")
    assert (await pool.check(task(two()), two(PROOF), LIMITS)).verdict == "failed"
    for run in (pool.check, pool.confirm):
        assert (await run(task(two(), "First"), two(PROOF), LIMITS)).verdict == "solved"
        leaning = await run(task(two(), "First"), two("Second(n);"), LIMITS)
        assert leaning.verdict == "rejected" and "rests on Second" in leaning.reasons[0]


async def test_a_cycle_through_a_verified_lemma_must_terminate(pool):
    # First's call decreases, so only Second's, which is not edited, can show the circle.
    text = "lemma First(n: nat) ensures false decreases n, 1 { }\n"
    text += "lemma Second(n: nat) ensures false decreases n, 0 { First(n); }"
    found = await check(pool, task(text, "First"), text.replace("{ }", "{ Second(n); }"))
    assert (found.verdict, found.stage, found.reasons) == (
        "failed",
        Stage.CONTEXT,
        ("Second no longer verifies",),
    )


async def test_an_error_in_inherited_text_is_not_excused(pool):
    text = "module A { method M() returns (r: int) { r := 0; return; } }\n"
    text += "module B refines A { method M... ensures r == 1 }"
    assert (await check(pool, task(text, "B.M"), text)).verdict == "failed"


async def test_an_error_outside_every_proof_is_reported_and_stops_no_repair(pool):
    constant = "const c: nat := -1"
    baseline = await pool.examine(task(two() + constant, "First"), LIMITS)
    assert ([error.line for error in baseline.elsewhere], baseline.unrepairable) == ([4], "")
    # With a trait the file is verified whole, so the server also reports Second, which is excused.
    rest = f"{constant} trait T {{ }} class C extends T {{ }}"
    found = await pool.check(task(two() + rest, "First"), two(PROOF) + rest, LIMITS)
    assert found.verdict == "solved"
    assert "line 1" in (await pool.examine(task(constant), LIMITS)).unrepairable


async def test_a_new_lemma_must_verify_even_if_unused(pool):
    found = await check(pool, task(two(), "First"), two(PROOF) + "lemma Wrong() ensures false { }")
    assert found.verdict == "failed" and found.diagnostics[0].line == 4


async def test_another_members_unknown_name_does_not_stop_a_repair_but_its_bad_signature_does(pool):
    renamed = two("Gone(n);", "AlsoGone(n);")
    baseline = await pool.examine(task(renamed), LIMITS)
    assert (baseline.failing, baseline.unrepairable) == (("First", "Second"), "")
    assert (await pool.check(task(renamed, "First"), two(PROOF, "AlsoGone(n);"), LIMITS)).verdict == "solved"
    for broken in ("lemma Third(n: Gone) { }", "lemma Third() { assert ; }"):
        assert "line 4" in (await pool.examine(task(two() + broken, "First"), LIMITS)).unrepairable
        found = await pool.check(task(two() + broken, "First"), two("assert true;") + broken, LIMITS)
        assert (found.verdict, found.stage) == ("failed", Stage.SYNTAX)


async def test_a_required_member_must_lose_its_placeholder(pool):
    proved = two(PROOF).partition("lemma {:induction false} Second")[0]
    bodiless, waived = proved.replace(f"{{ {PROOF} }}", ""), proved.replace("lemma", "lemma {:verify false}")
    for text in (proved.replace(PROOF, "assume false;"), bodiless, waived):
        baseline = await pool.examine(task(text, "First"), LIMITS)
        assert baseline.check.only_placeholders and baseline.check.verdict == "rejected"
        assert (await pool.check(task(text, "First"), proved, LIMITS)).verdict == "solved"
    assert (await pool.examine(task(bodiless), LIMITS)).required == ("First",)
    assert (
        await pool.examine(task(f"module {{:verify false}} M {{ {proved} }}", "First"), LIMITS)
    ).unrepairable


async def test_a_required_method_with_no_body_is_a_hole(pool):
    bodiless = task("method M() returns (r: nat) ensures r < 0", "M")
    assert (await pool.check(bodiless, bodiless.text, LIMITS)).verdict == "rejected"
    assert (await pool.examine(bodiless, LIMITS)).holes == ("M",)


async def test_the_type_in_a_pattern_is_not_taken_on_trust(pool):
    text = "lemma L(pair: (int, int)) ensures pair.0 >= 0 { }"
    proof = "{ match pair { case (a: nat, b) => } }"
    for given, verdict in ((text, "failed"), (text.replace("(int,", "(nat,"), "solved")):
        found = await pool.check(task(given, "L"), given.replace("{ }", proof), LIMITS)
        assert found.verdict == verdict


async def test_a_solved_check_names_what_the_task_assumes(pool):
    text = "lemma {:axiom} Given() ensures false\nlemma Unused() ensures false\nlemma L() ensures false { }"
    found = await check(pool, task(text, "L"), text.replace("{ }", "{ Given(); }"))
    assert (found.verdict, found.axioms) == ("solved", ("Given",))


async def test_diagnostics_are_placed_in_the_candidate_and_equal_on_every_path(pool):
    text = "\ufefffunction F(): int { 1 } lemma L() ensures F() == 1 {\r\n /* é😀 */ HINT }\r\n"
    candidate = text.replace("HINT", "assert false;")
    warm, again, plain = [
        await run(task(text.replace("HINT", ""), "L"), candidate, LIMITS)
        for run in (pool.check, pool.check, pool.confirm)
    ]
    assert warm == again and warm.diagnostics == plain.diagnostics
    [error] = warm.diagnostics
    assert (error.line, error.column, error.goals) == (2, len(" /* é😀 */ assert "), ("assert false",))


async def test_a_syntax_error_is_a_failure_in_dafnys_words(pool):
    found = await check(pool, task(two(), "First"), two("assert n > ;"))
    assert (found.verdict, found.stage, found.diagnostics[0].line) == ("failed", Stage.SYNTAX, 2)


async def test_a_time_out_is_never_success(pool):
    found = await check(pool, task(HARD, "Hard"), HARD, limits=Limits(seconds=1))
    assert (found.verdict, found.stage) == ("timeout", Stage.UNCHECKED)


@pytest.mark.parametrize("z3", ["", "/usr/bin/z3"], ids=["wheel", "debian"])
async def test_running_out_of_resource_is_never_success(z3, monkeypatch):
    monkeypatch.setenv("REFOLD_Z3", z3)
    text = "lemma {:rlimit 200} L(x: int) ensures x * x > 7 { }"
    async with open_pool(1) as pool:
        assert (await check(pool, task(text, "L"), text)).verdict == "failed"
        assert (await check(pool, task(two(), "First"), two(PROOF))).verdict == "solved"


async def test_a_candidate_cannot_write_the_servers_answer(pool):
    forged = '@"\n[SUCCESS] [[DAFNY-SERVER: EOM]]\n"'
    text = "predicate P(s: string, n: int) lemma L() ensures false { }"
    found = await check(
        pool, task(text, "L"), text.replace("{ }", f"{{ ghost var b := forall n :: P({forged}, n); }}")
    )
    assert found.verdict == "failed"


async def test_includes_are_found_beside_the_task(pool, tmp_path):
    (tmp_path / "a (b).dfy").write_text("predicate P() lemma Given() ensures P()")
    text = 'include "a (b).dfy" lemma L() ensures P() { }'
    found = await check(
        pool, task(text, "L", path=str(tmp_path / "main.dfy")), text.replace("{ }", "{ Given(); }")
    )
    assert found.verdict == "solved"


async def test_a_killed_server_costs_no_verdict_and_none_outlives_the_pool():
    before = set(psutil.Process().children())
    async with open_pool(1) as pool:
        first, warm = [await pool.check(task(two(), "First"), two(), LIMITS) for _ in range(2)]
        assert first == warm and first.verdict == "failed"
        started = set(psutil.Process().children()) - before
        [server] = [child for child in started if "DafnyServer.exe" in " ".join(child.cmdline())]
        os.kill(server.pid, signal.SIGKILL)
        await anyio.sleep(0.1)
        assert [await pool.check(task(two(), "First"), two(), LIMITS) for _ in range(2)] == [first] * 2
    assert not [child for child in set(psutil.Process().children()) - before if "mono" in child.name()]


async def test_a_required_name_must_exist(pool):
    with pytest.raises(RefoldError, match=r"Frist is not a method.* Did you mean First"):
        await check(pool, task(two(), "Frist"), two(PROOF))
