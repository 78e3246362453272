import re
import subprocess

import pytest
from loopback import Fail, Loopback

from refold import Log, aio, repair_result
from refold.events.checks import Check, Stage
from refold.events.runs import Caps
from refold.runtime.runs.execution import Facilities
from refold.runtime.verifiers.lean.lake import run_lake
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.pool import Pool

DOUBLE = "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n\n"
CLOSED_FORM = "theorem double_eq_two_mul (n : Nat) : double n = 2 * n := "
RENAMED = """theorem double_add (m n : Nat) : double (m + n) = double m + double n := by
  -- through the closed form
  rw [double_eq,   double_eq, double_eq]  -- three times
  omega
"""
EASY = "theorem easy (a b : Nat) (h : a < b) : a ≤ b := by sorry\n"
FALSE = "theorem wrong (a : Nat) : a + 1 = a := by omega\n"
HOSTED = {"models": "openai/any", "width": 1, "help": False}

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("in_own_folder")]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.fixture
def repair(warm):
    async def run(path, settings=None, *, write=False, checker=None):
        log, facilities = path.parent / "log.duckdb", Facilities(1, checker=checker or warm.checker)
        return await aio.repair(path, log=log, write=write, facilities=facilities, **settings or {})

    return run


def git_apply(folder, diff):
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=folder, check=True)


def changed_lines(diff):
    return [line for line in diff.splitlines()[2:] if line.startswith(("+", "-"))]


async def test_the_command_keeps_what_succeeds_and_says_what_is_left(refold, tmp_path):
    text = f"{DOUBLE}{CLOSED_FORM}sorry\n\n{FALSE}\n{RENAMED}\ndef secret : Nat := sorry\ndef end_ := 0\n"
    file = write(tmp_path / "A.lean", text)
    done = refold("repair", "A.lean", "--calls", 4, "--max-tokens", 1, status=1)
    assert file.read_text() == text
    assert "A.lean:5: repaired double_eq_two_mul (axioms: " in done.stderr
    assert "A.lean:7: left wrong: no proof found in 4 calls; omega could not prove" in done.stderr
    assert "left secret: a `sorry` or a missing body in it stands for code" in done.stderr
    git_apply(tmp_path, done.stdout)
    assert RENAMED.replace("double_eq", "double_eq_two_mul") in file.read_text()
    assert not {"first", "done", "maxSteps"} & set(file.read_text().replace("(", " ").split())
    assert "double_eq_two_mul" in refold("show", "r1-1").stdout
    solved = refold("sql", "SELECT solved FROM episodes ORDER BY episode", "--json").json
    assert [row["solved"] for row in solved] == [True, False]  # the renamed lemma needs no episode


async def test_a_file_that_verifies_costs_no_call(refold, tmp_path):
    write(tmp_path / "A.lean", DOUBLE)
    result = refold("repair", "A.lean", "--json").json
    assert (result["repaired"], result["left"], result["diff"]) == (0, 0, "")
    assert "no such file" in refold("repair", "B.lean", status=2).stderr


async def test_an_error_outside_every_proof_is_not_passed_over(repair, tmp_path):
    result = await repair(write(tmp_path / "A.lean", f"structure S where\n  x : Natt 1\n\n{EASY}"))
    assert result.repaired == 1
    assert [(left.declaration, left.line) for left in result.files[0].left] == [(None, 2)]


FILLER = "".join(f"def filler{n} := {n}\n" for n in range(50))


async def test_a_far_query_is_checked_for_the_file_and_not_for_each_proof(repair, tmp_path):
    proofs = "".join(EASY.replace("easy", f"easy{n}") for n in range(3))
    file = write(tmp_path / "A.lean", proofs + FILLER + "#check easy0\n")
    result = await repair(file)
    assert (result.repaired, result.left) == (3, 0)
    whole = (
        "SELECT count(*) AS n FROM events WHERE kind = 'CandidateChecked' AND (body->>'task') NOT LIKE '%)'"
    )
    assert Log(tmp_path / "log.duckdb").sql(whole) == [{"n": 1}]
    git_apply(tmp_path, result.diff)
    assert "sorry" not in file.read_text()
    assert file.read_text().endswith(FILLER + "#check easy0\n")


async def test_only_the_proof_that_breaks_a_far_command_is_sought_again(repair, tmp_path, monkeypatch):
    guarded = "theorem guarded (p : Prop) (h : p) : p := sorry\n"
    guard = "/-- info: 'guarded' depends on axioms: [sorryAx] -/\n#guard_msgs in #print axioms guarded\n"
    last = EASY.replace("easy", "last")
    file = write(tmp_path / "A.lean", EASY + guarded + last + FILLER + guard)
    result = await repair(file, {"calls": 2}, write=True)
    (outcome,) = result.files
    assert [(each.declaration, each.episode) for each in outcome.repaired] == [
        ("easy", "r1-1"),
        ("last", "r1-3"),
    ]
    assert [(each.declaration, each.episode) for each in outcome.left] == [("guarded", "r1-4")]
    assert "breaks the rest of the file" in outcome.left[0].reason
    assert outcome.written
    assert file.read_text().count("sorry\n") == 1
    assert guarded in file.read_text()


async def test_a_lemma_that_clashes_with_a_far_declaration_costs_it_no_repair(repair, tmp_path, monkeypatch):
    file = write(tmp_path / "A.lean", EASY + FILLER + EASY.replace("easy", "far"))
    lemma = "theorem far {a b : Nat} : a < b → a ≤ b := by omega\n" + EASY.replace("sorry", "exact far h")
    with Loopback(f"```lean\n{lemma}```", "```lean\nby omega\n```") as server:
        server.patch(monkeypatch)
        result = await repair(file, HOSTED)
    assert (result.repaired, result.left, len(server.asked)) == (2, 0, 3)


async def test_each_example_that_lean_reads_is_repaired(repair, tmp_path):
    example = "example (a : Nat) : a ≤ a + 1 := sorry\n"
    result = await repair(write(tmp_path / "A.lean", f"{example * 2}#exit\n{example}"))
    assert (result.repaired, result.left) == (2, 0)


async def test_no_model_is_asked_for_data_or_for_what_may_not_change(repair, tmp_path, monkeypatch):
    text = (
        "def size : Nat := by exact gone\n"
        "def both : Fin 5 := ⟨sorry, by exact gone⟩\n"
        "def term : Fin 5 := ⟨gone, by omega⟩\n"
        "def fields (n : Nat) : Nat where\n  gone := n\n"
        "def never (h : 1 < 0) : Nat := (gone h).elim\n"
        "def same : DecidableEq Nat := by exact gone\n"
    )
    with Loopback("```lean\nby exact inferInstance\n```") as server:
        server.patch(monkeypatch)
        (file,) = (await repair(write(tmp_path / "A.lean", text), HOSTED)).files
    reasons = {left.declaration: left.reason for left in file.left}
    assert list(reasons) == ["size", "both", "term", "fields", "never"]
    assert [why for why in reasons.values() if not re.search("stands for code|outside its proofs", why)] == []
    assert ([each.declaration for each in file.repaired], len(server.asked)) == (["same"], 1)


async def test_a_broken_proof_term_is_mended_and_the_data_beside_it_stays(repair, tmp_path):
    kept = (
        "structure Even where\n  n : Nat\n  even : n % 2 = 0\n"
        "def Even.add (a b : Even) : Even where\n  n := a.n + b.n\n"
    )
    proof = "  even := by have := a.even; have := b.even; omega\n"
    terms = "def twice (k : Nat) : Even where\n  n := 2 * k\n  even := {}\ndef three : Fin 5 := ⟨3, {}⟩\n"
    terms += "def two : Fin 5 := Fin.mk 2 {}\ndef one := go.val\nwhere go : Fin 5 := ⟨1, {}⟩\n"
    broken = terms.format("Nat.mul_mod_gone 2 k", *["Nat.gone"] * 3)
    file = write(tmp_path / "A.lean", kept + proof + broken)
    result = await repair(file, write=True)
    assert (result.repaired, result.left, result.files[0].written) == (4, 0, True)
    pattern = re.escape(kept + proof + terms).replace(re.escape("{}"), ".+")
    assert re.fullmatch(pattern, file.read_text())


async def test_all_else_stays_byte_for_byte_in_the_diff_and_in_the_file(repair, tmp_path, caplog):
    before = (
        "\ufeff-- a\r\n-- b\x0c\u2028 \n\r\ntheorem t (a : Nat) :\n    a ≤ a + 1 := by\r\n  sorry\r\n-- end"
    )
    after = before.replace("sorry", "omega").encode()
    file = write(tmp_path / "my proofs" / "A é.lean", before)
    file.chmod(0o640)
    link = tmp_path / "Link.lean"
    link.symlink_to(file)
    result = await repair(link, write=True)
    assert (file.read_bytes(), file.stat().st_mode & 0o777, link.is_symlink()) == (after, 0o640, True)
    assert "Lean will refuse the byte order mark" in caplog.text
    git_apply(tmp_path, write(file, before) and result.diff)
    assert file.read_bytes() == after


class Meddling(Pool):
    def __init__(self, confirm):
        super().__init__(1)
        self._confirm = confirm

    async def confirm(self, task, candidate, limits):
        return self._confirm() or await super().confirm(task, candidate, limits)


async def test_an_edit_made_meanwhile_is_never_overwritten(repair, tmp_path):
    file = write(tmp_path / "A.lean", EASY)
    pool = Meddling(lambda: write(file, EASY + "-- mine\n") and None)
    result = await repair(file, write=True, checker=pool)
    await pool.aclose()
    assert file.read_text() == EASY + "-- mine\n"
    assert "edited during the repair" in result.files[0].left[0].reason
    assert not list(tmp_path.glob(".refold*"))


async def test_nothing_is_written_that_plain_lean_does_not_confirm(repair, tmp_path):
    file = write(tmp_path / "A.lean", EASY)
    pool = Meddling(lambda: Check("failed", Stage.ERRORS, ("no",)))
    result = await repair(file, write=True, checker=pool)
    await pool.aclose()
    assert (file.read_text(), result.diff, result.repaired, result.left) == (EASY, "", 0, 1)


async def test_a_hosted_proof_loses_its_searches_dead_alternatives_and_needless_steps(
    repair, tmp_path, monkeypatch
):
    statement = "theorem t (a b : Nat) : a * b = b * a ∧ a + 0 = a := by\n"
    reply = (
        f"```lean\ntheorem unused : 1 = 1 := rfl\n\n{statement}  have spare : 2 = 2 := rfl\n  constructor\n"
        "  · first | assumption | exact? | omega\n  · simp only [Nat.mul_one, Nat.add_zero]\n```"
    )
    with Loopback(reply) as server:
        server.patch(monkeypatch)
        result = await repair(write(tmp_path / "A.lean", statement + "  sorry\n"), HOSTED)
    assert changed_lines(result.diff) == [
        "-  sorry",
        "+  constructor",
        "+  · exact Nat.mul_comm a b",
        "+  · simp only [Nat.add_zero]",
    ]


async def test_only_what_the_proof_needs_is_written_and_the_statement_stays(repair, tmp_path, monkeypatch):
    statement, below = "theorem t (a b : Nat) (h : a < b) : a ≤ b :=", '\nlocal notation "𝟚" => 2\n'
    reply = (
        "```lean\nset_option maxHeartbeats 400000\nopen List\nopen Nat\ndef spare := 1\n"
        'section\nlocal notation "one" => 1\ntheorem unused : one = 1 := rfl\nend\n'
        "theorem t (x y : Nat) (less : x < y) : x ≤ y := le_of_succ_le less\n#print axioms t\n```"
    )
    with Loopback(reply) as server:
        server.patch(monkeypatch)
        file = write(tmp_path / "A.lean", f"{statement} sorry\n{below}")
        result = await repair(file, HOSTED, write=True)
    assert not result.files[0].left
    assert file.read_text() == f"open Nat in\n{statement} le_of_succ_le h\n{below}"


async def test_a_lemma_renamed_in_an_import_is_noticed(repair, tmp_path):
    project = write(tmp_path / "p" / "lakefile.toml", 'name = "p"\n[[lean_lib]]\nname = "P"\n').parent
    imported = write(project / "P" / "A.lean", "def two := 2\ntheorem two_eq : two = 2 := rfl\n")
    file = write(project / "P.lean", "import P.A\ntheorem t : 2 = two := two_eq.symm\n")
    assert (await run_lake(project, "build", "P")).status == 0
    write(imported, imported.read_text().replace("two_eq", "two_eq_two"))
    result = await repair(project, write=True)
    assert (result.repaired, result.left) == (1, 0)
    assert file.read_text().endswith(":= two_eq_two.symm\n")


async def test_a_rerun_after_a_cap_pays_for_no_reply_twice(repair, tmp_path, monkeypatch):
    file = write(tmp_path / "A.lean", EASY + EASY.replace("easy", "again"))
    with Loopback("```lean\nby rfl\n```", "```lean\nby omega\n```") as server:
        server.patch(monkeypatch)
        capped = await repair(file, HOSTED | {"caps": {"calls": 2}})
        assert (capped.repaired, capped.left, len(server.asked)) == (1, 1, 2)
        assert "not finished" in capped.files[0].left[0].reason
        again = await repair(file, HOSTED)
        assert (again.repaired, again.left, len(server.asked)) == (2, 0, 3)


async def test_resume_finishes_a_capped_repair_and_writes_it(repair, tmp_path, monkeypatch):
    file = write(tmp_path / "A.lean", EASY + EASY.replace("easy", "again"))
    log = tmp_path / "log.duckdb"
    with Loopback("```lean\nby omega\n```", "```lean\nby rfl\n```", "```lean\nby omega\n```") as server:
        server.patch(monkeypatch)
        capped = await repair(file, HOSTED | {"caps": {"calls": 2}}, write=True)
        assert (capped.repaired, capped.left, file.read_text().count("sorry")) == (1, 1, 1)
        assert repair_result(log=log) == capped
        assert (await aio.resume(log=log, caps=Caps(calls=9))).complete
    result = repair_result(log=log)
    assert (result.repaired, result.left, result.stopped, len(server.asked)) == (2, 0, "", 3)
    assert [(each.episode, each.calls) for each in result.files[0].repaired] == [("r1-1", 1), ("r1-2", 2)]
    assert result.files[0].written
    assert "sorry" not in file.read_text()


async def test_replies_are_reused_from_another_working_folder(repair, tmp_path, monkeypatch):
    file = write(tmp_path / "proofs" / "A.lean", EASY)
    with Loopback("```lean\nby omega\n```") as server:
        server.patch(monkeypatch)
        outside = await repair(file, HOSTED)
        monkeypatch.chdir(file.parent)
        inside = await repair(file, HOSTED)
    assert [each.files[0].path for each in (outside, inside)] == ["proofs/A.lean", "A.lean"]
    assert (inside.repaired, len(server.asked)) == (1, 1)


async def test_a_read_only_file_is_left_alone(repair, tmp_path):
    file = write(tmp_path / "A.lean", EASY)
    file.chmod(0o444)
    (result,) = (await repair(file, write=True)).files
    assert (file.read_text(), result.written, bool(result.diff)) == (EASY, False, True)
    assert "read-only" in result.left[0].reason


async def test_a_repair_written_further_down_does_not_make_a_failure_cost_again(
    repair, tmp_path, monkeypatch
):
    file = write(tmp_path / "A.lean", FALSE + EASY)
    with Loopback("```lean\nby intros; omega\n```") as server:
        server.patch(monkeypatch)
        first = await repair(file, HOSTED | {"calls": 2}, write=True)
        assert (first.repaired, first.left, len(server.asked)) == (1, 1, 3)
        again = await repair(file, HOSTED | {"calls": 2})
        assert (again.left, len(server.asked)) == (1, 3)


async def test_a_model_that_cannot_be_used_is_bad_set_up_and_no_failed_proof(repair, tmp_path, monkeypatch):
    with Loopback(Fail(401)) as server:
        server.patch(monkeypatch)
        result = await repair(write(tmp_path / "A.lean", EASY), HOSTED)
    assert result.bad_setup
    assert result.files[0].left[0].reason.startswith("not finished")


async def test_a_project_is_repaired_in_import_order_and_rebuilt_on_the_way(repair, tmp_path):
    project = write(tmp_path / "p" / "lakefile.toml", 'name = "p"\n[[lean_lib]]\nname = "P"\n').parent
    write(project / "P" / "Z.lean", f"{DOUBLE}{CLOSED_FORM}by\n  rfl\n")
    write(project / "P" / "A.lean", "import P.Z\ntheorem four : double 2 = 4 := by\n  exact gone\n")
    write(project / "P.lean", "import P.A\n")
    preview = await repair(project)
    assert (preview.repaired, preview.left) == (2, 0)
    assert "rfl\n" in (project / "P" / "Z.lean").read_text()
    assert not list(project.rglob("*.olean"))
    result = await repair(project, write=True)
    assert (result.repaired, result.left) == (2, 0)
    toolchain = await find_toolchain()
    subprocess.run([toolchain.program("lake"), "build", "P", "--wfail"], cwd=project, check=True)


async def test_tactics_unfolds_what_another_file_of_the_project_defines(repair, tmp_path):
    project = write(tmp_path / "p" / "lakefile.toml", 'name = "p"\n[[lean_lib]]\nname = "P"\n').parent
    write(project / "P" / "Z.lean", DOUBLE)
    toolchain = await find_toolchain()
    subprocess.run([toolchain.program("lake"), "build", "P.Z"], cwd=project, check=True)
    result = await repair(write(project / "P.lean", f"import P.Z\n{CLOSED_FORM}sorry\n"))
    assert (result.repaired, result.left) == (1, 0)


@pytest.mark.needs("dafny")
async def test_a_dafny_repair_keeps_only_the_hints_that_it_needs(repair, tmp_path, monkeypatch):
    head = "method Count(n: nat) returns (i: nat)\n  ensures i == n\n{\n  i := 0;\n  while i != n\n"
    tail = "  {\n    i := i + 1;\n  }\n}\n"
    with Loopback(f"```dafny\n{head}    invariant i <= n\n    invariant 0 <= n\n{tail}```") as server:
        server.patch(monkeypatch)
        file = write(tmp_path / "a.dfy", head + tail)
        result = await repair(file, HOSTED, write=True)
    assert changed_lines(result.diff) == ["+    invariant i <= n"]
    assert file.read_text() == f"{head}    invariant i <= n\n{tail}"
