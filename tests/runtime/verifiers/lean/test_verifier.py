import random
from contextlib import suppress
from pathlib import Path

import anyio
import psutil
import pytest

from refold.events.checks import Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.pool import open_pool

HEAD = "theorem goal (a b : Nat) (h : a ≤ b) : a < b + 1 ∧ 0 ≤ a := by\n  "
TASK = Task("task", "", "lean", HEAD + "sorry\n", ("goal",))
ENDLESS = "repeat (have := 0; clear this)"


def task_of(text, *required):
    return Task("task", "", "lean", text, required)


def workers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # one that was just killed
            if "/workers/" in " ".join(child.cmdline()):
                found.append(child)
    return found


def test_examining_finds_what_fails_and_nothing_that_only_rests_on_it(lean):
    text = (
        "namespace N\ntheorem a : 1 = 2 := rfl\ntheorem b : 2 = 1 := a.symm\n"
        "theorem c : True := by stop trivial\n"
        "example : False := sorry\ndef d : Fin 2 := ⟨0, sorry⟩\nend N\n"
    )
    baseline = lean.examine(task_of(text))
    assert baseline.required == baseline.failing == ("N.a", "N.c", "example#1", "N.d")
    assert not baseline.unrepairable


def test_a_file_that_verifies_has_nothing_to_repair(lean):
    baseline = lean.examine(task_of("theorem a : 1 = 1 := rfl\n"))
    assert (baseline.required, baseline.check.verdict) == ((), "solved")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("theorem a : 1 + True = 1 := sorry", "statement does not compile"),
        ("theorem a : (1 = := sorry", "statement does not compile"),
        ("import Nowhere\ntheorem a : True := sorry", "imports cannot be found"),
        ("def d : Nat := missing\ntheorem a : d = 1 := sorry", "`d`"),
    ],
)
def test_a_task_that_no_proof_could_solve_says_why(lean, text, cause):
    assert cause in lean.examine(task_of(text, "a")).unrepairable


@pytest.mark.parametrize("broken", [":= by", ":= by\n  exact (", ":= a", f":= by\n  {ENDLESS}", ""])
def test_however_a_proof_is_broken_it_can_be_repaired(lean, broken):
    task = task_of(f"theorem a : 1 = 1 {broken}\n\ntheorem b : 2 = 2 := rfl\n", "a")
    assert not lean.examine(task, seconds=2).unrepairable
    assert (
        lean.check(task, "theorem a : 1 = 1 := rfl\n\ntheorem b : 2 = 2 := rfl\n", seconds=2).verdict
        == "solved"
    )


def test_a_required_name_may_leave_out_its_namespace_unless_that_is_ambiguous(lean):
    text = (
        "theorem A.«x» : True := sorry\ntheorem A.y : True := sorry\n"
        "theorem B.y : True := sorry\naxiom z : True"
    )
    assert lean.examine(task_of(text, "x")).required == ("A.«x»",)
    for name, cause in [("y", "A.y or B.y"), ("w", "no declaration is named `w`"), ("z", "no proof")]:
        with pytest.raises(RefoldError, match=cause):
            lean.examine(task_of(text, name))


@pytest.mark.parametrize("namesake", ["A.t", "«A.t»"])
def test_a_required_name_that_two_declarations_have_is_an_error(lean, namesake):
    text = f"theorem A.t : True := trivial\ntheorem {namesake} : 1 = 2 := sorry\n"
    with pytest.raises(RefoldError, match="declared twice"):
        lean.check(task_of(text, "A.t"), text)


def test_each_placeholder_shows_its_goal(lean):
    check = lean.check(TASK, HEAD + "constructor\n  · admit\n  · exact sorry\n")
    assert (check.verdict, check.only_placeholders, check.placeholders, check.errors) == (
        "rejected",
        True,
        2,
        0,
    )
    assert [(each.line, each.goals[0].splitlines()[-1]) for each in check.diagnostics] == [
        (3, "⊢ a < b + 1"),
        (4, "⊢ 0 ≤ a"),
    ]


def test_an_error_carries_its_place_and_the_goal_before_it(lean):
    (error,) = lean.check(TASK, HEAD + "constructor\n  · omega\n  · exact «α β»\n").diagnostics
    assert (error.line, error.column, error.end_column) == (4, 10, 15)
    assert error.goals[0].endswith("h : a ≤ b\n⊢ 0 ≤ a")


def test_a_solved_check_keeps_suggestions_and_names_its_axioms(lean):
    check = lean.check(TASK, HEAD + "simp?\n  omega\n")
    assert check.verdict == "solved"
    assert "propext" in check.axioms
    assert [(each.severity, each.line) for each in check.diagnostics if "Try this" in each.message] == [
        ("info", 2)
    ]


@pytest.mark.parametrize("path", ["check", "confirm"])
@pytest.mark.parametrize(
    "proof",
    [
        'run_tac IO.FS.writeFile "FILE" ""',
        'exact by_elab do IO.FS.writeFile "FILE" ""; pure default',
        'simp (maxSteps := match unsafeIO (IO.FS.writeFile "FILE" "") with | .ok _ => 1 | _ => 2)',
        'omega\n#eval IO.FS.writeFile "FILE" ""',
        'omega run_cmd IO.FS.writeFile "FILE" ""',
        'have := s!"{(by run_tac IO.FS.writeFile "FILE" "" : Nat)}"',
        (
            "have := Lean.MessageData.nil; have : Lean.MetaM Unit := "
            'throwError "{(by run_tac IO.FS.writeFile r"FILE" r"" : Nat)}"'
        ),
    ],
)
def test_a_proof_that_tries_to_write_a_file_writes_nothing(lean, tmp_path, proof, path):
    task = task_of("import Lean\n" + TASK.text, "goal")
    candidate = "import Lean\n" + HEAD + proof.replace("FILE", str(tmp_path / "written"))
    assert getattr(lean, path)(task, candidate).verdict == "rejected"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stumble", ['"\\q CODE"', '\'" CODE"', "'« CODE»", "(rfl /--\tCODE -/)"])
def test_code_is_not_run_from_where_plain_lean_resumes_after_a_bad_character(lean, tmp_path, stumble):
    file = f"(String.ofList {list(str(tmp_path / 'written'))})"
    code = f"#eval IO.FS.writeFile {file} default #check 1"
    assert lean.confirm(TASK, f"{HEAD}have := {stumble.replace('CODE', code)}").verdict == "failed"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["check", "confirm"])
def test_an_imported_command_is_refused_after_a_proof_and_free_in_a_comment(lean, path):
    head, check = "import Lean\n" + HEAD, getattr(lean, path)
    task = task_of(head + "sorry", "goal")
    assert "register_simp_attr" in check(task, head + "omega\n  register_simp_attr mine").reasons[0]
    assert check(task, head + "omega -- register_simp_attr").verdict == "solved"


def test_the_worker_refuses_an_evaluated_option_of_a_tactic_that_only_the_project_knows(lean):
    head = (
        'macro "mine" options:Lean.Parser.Tactic.optConfig : tactic => `(tactic| simp $options)\n'
        "theorem a : True := by\n  "
    )
    task = task_of(head + "sorry", "a")
    assert lean.check(task, head + "mine (maxSteps := 9)").verdict == "solved"
    assert "plain value" in lean.check(task, head + "mine (maxSteps := Nat.succ 9)").reasons[0]


def test_a_proof_that_the_kernel_never_saw_is_replayed_and_refused(lean):
    head = (
        'import Lean\nelab "bluff" : tactic => do (← Lean.Elab.Tactic.getMainGoal)'
        ".assign (.const ``trivial [])\n"
        "set_option debug.skipKernelTC true\ntheorem a : False := by\n  "
    )
    check = lean.check(task_of(head + "sorry", "a"), head + "bluff")
    assert check.verdict == "rejected"
    assert "kernel" in check.reasons[0]


@pytest.mark.parametrize(
    ("path", "proof"), [("check", ENDLESS), ("check", "sleep 600000"), ("confirm", ENDLESS)]
)
def test_the_time_limit_holds_without_heartbeats_and_the_next_check_is_sound(lean, path, proof):
    head = "set_option maxHeartbeats 0\nset_option maxRecDepth 100000000\n" + HEAD
    task = task_of(head + "sorry", "goal")
    check = getattr(lean, path)(task, head + proof, seconds=1)
    assert (check.verdict, check.stage) == ("timeout", Stage.UNCHECKED)
    assert lean.check(task, head + "omega").verdict == "solved"


def test_a_check_that_needs_too_much_memory_fails_unchecked(lean):
    head = (
        "set_option maxHeartbeats 0\nset_option maxRecDepth 100000000\n"
        "theorem big : (List.range 100000000).length ≠ 0 := by\n  "
    )
    check = lean.check(task_of(head + "sorry", "big"), head + "decide +kernel", megabytes=300)
    assert (check.verdict, check.stage) == ("failed", Stage.UNCHECKED)
    assert "memory" in check.reasons[0]


@pytest.mark.parametrize(("kills", "nap", "verdict"), [(1, 2000, "solved"), (3, 600000, "failed")])
async def test_a_killed_worker_is_replaced_and_only_repeated_deaths_fail_a_candidate(kills, nap, verdict):
    others = set(workers())

    async def kill():
        for _ in range(kills):
            while not (found := set(workers()) - others):
                await anyio.sleep(0.02)
            await anyio.sleep(0.1)
            others.update(found)
            found.pop().kill()

    async with open_pool(1) as pool, anyio.create_task_group() as group:
        await pool.check(TASK, HEAD + "rfl", Limits())
        group.start_soon(kill)
        check = await pool.check(TASK, HEAD + f"sleep {nap}\n  omega", Limits())
    assert check.verdict == verdict
    assert set(workers()) <= others


async def test_one_worker_serves_quick_candidates_and_a_slow_one_does_not_hold_up_the_rest():
    others, done = set(workers()), []

    async def check(pool, proof):
        await pool.check(TASK, HEAD + proof, Limits())
        done.append(proof)
        if proof == "omega":
            group.cancel_scope.cancel()

    async with open_pool(4) as pool:
        await pool.check(TASK, HEAD + "skip", Limits())
        async with anyio.create_task_group() as group:
            for proof in ("rfl", "trivial", "decide", "assumption"):
                group.start_soon(check, pool, proof)
        assert len(set(workers()) - others) == 1
        async with anyio.create_task_group() as group:
            for proof in ("sleep 50000", "omega"):
                group.start_soon(check, pool, proof)
    assert done[4:] == ["omega"]
    assert set(workers()) <= others


@pytest.mark.parametrize(("megabytes", "all_are_kept"), [(4096, True), (64, False)])
async def test_idle_workers_stay_warm_while_they_fit_in_memory(megabytes, all_are_kept):
    others = set(workers())
    modules = (
        "Core",
        "Data.Bool",
        "Data.Prod",
        "Data.Sum",
        "Data.Char",
        "Data.Fin",
        "Data.Option",
        "Data.Nat",
    )
    async with open_pool(1) as pool:
        for module in modules:
            task = task_of(f"prelude\nimport Init.{module}\ntheorem a : True := trivial\n")
            assert (await pool.examine(task, Limits(megabytes=megabytes))).check.verdict == "solved"
        assert (len(set(workers()) - others) == len(modules)) == all_are_kept


async def test_only_the_proofs_that_matter_are_elaborated():
    def proved(name, claim, proof):
        return f'theorem {name} : {claim} := by counted "{name} "; {proof}\n'

    head = (
        'import Lean\nelab "counted" word:str : tactic =>\n'
        '  IO.FS.withFile "count" .append (·.putStr word.getString)\n'
        + proved("unused", "True", "trivial")
        + proved("stated", '(by counted "statement "; exact True)', "trivial")
        + proved("used", "∀ n : Nat, 0 ≤ n", "exact Nat.zero_le")
    )
    tail = "\n" + proved("last", "1 < 2", "exact (goal 1 1 (Nat.le_refl 1)).1") + "#check last\n"
    task, others = task_of(head + TASK.text + tail, "goal"), set(workers())

    def elaborated():
        files = [Path(each.cwd(), "count") for each in set(workers()) - others]
        return [word for file in files if file.exists() for word in file.read_text().split()]

    async with open_pool(1) as pool:
        for before, proof, expected in [
            ("", "omega", set()),
            ("theorem extra : True := trivial\n", "omega", set()),
            ("", "exact ⟨by omega, used a⟩", {"used"}),
            ("@[simp] theorem extra : 7 = 7 := rfl\n", "omega", {"unused", "stated", "used", "last"}),
        ]:
            check = await pool.check(task, head + before + HEAD + proof + tail, Limits())
            assert (check.verdict, set(elaborated()) - {"statement"}) == ("solved", expected)
            if not before:
                assert elaborated().count("statement") == 1


def test_each_error_after_a_combinator_shows_the_goal_of_its_own_branch(lean):
    head = "theorem a (n : Nat) : CLAIM := by\n  "
    for claim, branches in [("n = 9", ["pos", "neg"]), ("n < 7", ["neg"]), ("3 < n", ["pos"])]:
        stated = head.replace("CLAIM", claim)
        check = lean.check(task_of(stated + "sorry", "a"), stated + "by_cases h : n < 5 <;> omega")
        assert [each.goals[0].split()[1] for each in check.diagnostics] == branches


def test_examining_tells_holes_in_data_from_holes_in_proofs(lean):
    text = "def a : Nat := sorry\ndef b : Fin 2 := ⟨0, sorry⟩\ndef c : Nat × Nat := (1, gone)\n"
    baseline = lean.examine(task_of(text))
    assert (baseline.failing, baseline.holes) == (("a", "b", "c"), ("a", "c"))
    assert "data may not change" in lean.examine(task_of("def a : Nat := gone")).unrepairable


def test_a_file_that_verifies_says_what_it_rests_on(lean):
    check = lean.examine(
        task_of("axiom x : False\ntheorem a : False := x\ntheorem b : 1 < 2 := by native_decide")
    ).check
    assert (check.verdict, "x" in check.axioms) == ("solved", True)
    assert "native_decide" in check.reasons[0]


@pytest.mark.parametrize(
    ("code", "required", "as_row", "as_file"),
    [
        (
            "structure P where\n  n : Nat\nderiving Repr\ntheorem a (p : P) : p = p := rfl",
            (),
            "solved",
            "solved",
        ),
        ("axiom unused : False\nexample : 1 < 2 := by decide", (), "solved", "solved"),
        ("axiom x : False\nexample : 2 < 1 := x.elim", (), "rejected", "rejected"),
        ("theorem a : 1 < 2 := by native_decide", (), "rejected", "rejected"),
        ("theorem a : 1 < 2 := sorry\ntheorem N.b : True := trivial", (), "rejected", "rejected"),
        ("theorem a : 1 < 2 := sorry\ntheorem N.b : True := trivial", ("b",), "solved", "solved"),
        ("theorem a : 1 < 2 := sorry\ntheorem b : 1 < 2 := a", ("b",), "rejected", "rejected"),
        ("theorem a : True := trivial", ("b",), "rejected", "rejected"),
        ("theorem a : 2 < 1 := by decide +kernel", (), "failed", "failed"),
        ("#exit\ntheorem a : False := gone", (), "rejected", "rejected"),
        ("#guard_msgs (drop all) in\ntheorem a : False := a", (), "rejected", "rejected"),
        (
            'macro "go" : tactic => `(tactic| first | rfl | sorry)\nexample : 1 = 1 := by go',
            (),
            "rejected",
            "solved",
        ),
    ],
)
def test_with_no_task_the_code_is_audited_by_itself(lean, code, required, as_row, as_file):
    for path, verdict in ((None, as_row), ("Own.lean", as_file)):
        check = lean.check(Task("", "", "lean", "", required, path=path), code)
        assert check.verdict == verdict, check


async def test_checks_of_a_real_file_are_the_same_in_any_order_and_agree_with_plain_lean():
    syntax, text = (
        LeanSyntax(),
        ((await find_toolchain()).sources / "Init/Data/Prod.lean").read_text(encoding="utf-8"),
    )
    attempts = []
    for theorem in [each for each in syntax.declarations(text) if each.kind == "theorem"][::3]:
        task = task_of(syntax.mutate(text, theorem), theorem.name)
        proofs = ("rfl", "by simp", "by intros; rfl", "by exact?")
        attempts += [(task, text), *((task, syntax.splice(task, task.text, proof)) for proof in proofs)]

    async def check_all(order):
        async with open_pool(1) as pool:
            return {attempt: await pool.check(*attempt, Limits()) for attempt in order}

    checks = await check_all(attempts)
    assert checks == await check_all(random.Random(0).sample(attempts, len(attempts)))
    assert {check.verdict for check in checks.values()} >= {"solved", "failed"}
    async with open_pool(1) as pool:
        for attempt in attempts[::2]:
            plain = await pool.confirm(*attempt, Limits())
            assert (plain.verdict, plain.stage, plain.errors, plain.axioms) == (
                checks[attempt].verdict,
                checks[attempt].stage,
                checks[attempt].errors,
                checks[attempt].axioms,
            )


@pytest.mark.parametrize("path", ["check", "confirm"])
@pytest.mark.parametrize(
    ("claim", "proof", "verdict"), [("chosen = 1", "rfl", "rejected"), ("chosen < 2", "by decide", "solved")]
)
def test_a_new_simp_lemma_may_not_sway_data_that_a_search_chose(lean, path, claim, proof, verdict):
    text = (
        "@[irreducible] def Hard := True\nLEMMA"
        "def chosen : Nat := by first | (have : Hard := (by simp); exact 1) | exact 0\n"
        f"theorem goal : {claim} := PROOF\n"
        "def later : Fin 2 := ⟨1, by sorry⟩\ninstance : Inhabited (Fin 9) := by exact ⟨sorry⟩\n"
    )
    stated = "Hard" if verdict == "rejected" else "Hard ∨ 1 = 2"
    lemma = f"@[simp] theorem easy : {stated} := by simp [Hard]\n"
    task = task_of(text.replace("LEMMA", "").replace("PROOF", "sorry"), "goal")
    check = getattr(lean, path)(task, text.replace("LEMMA", lemma).replace("PROOF", proof))
    assert check.verdict == verdict, check


def test_a_new_lemma_may_not_give_a_broken_definition_its_meaning(lean):
    text = (
        "LEMMA\nnoncomputable def size : Nat := Classical.choose (α := Nat) gone\n"
        "theorem goal : size = 7 := PROOF\n"
    )
    task = task_of(text.replace("LEMMA", "").replace("PROOF", "sorry"), "goal")
    candidate = text.replace("LEMMA", "theorem gone : ∃ n, n = 7 := ⟨7, rfl⟩")
    check = lean.check(task, candidate.replace("PROOF", "Classical.choose_spec gone"))
    assert check.verdict == "rejected"
    assert "`size`" in check.reasons[0]
