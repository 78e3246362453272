import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from loopback import Loopback

from refold import aio, repair_result
from refold.events.checks import Task
from refold.events.runs import Caps
from refold.runtime.repair.mending.successors import REMOVED
from refold.runtime.verifiers.lean.lake import run_lake
from refold.runtime.verifiers.lean.library import library_of

CASES = Path(__file__).parent / "cases" / "upgrades"
LAKEFILE = 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\nglobs = ["P.+"]\n'
NO_PROOF = "```lean\nby exact?_is_no_tactic\n```"

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("in_own_folder")]


@pytest.fixture
def model(monkeypatch):
    """One that never helps, so that only the small edits are tested."""
    with Loopback(NO_PROOF) as server:
        server.patch(monkeypatch)
        yield server


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.fixture
def upgrade(warm):
    return partial(aio.upgrade, ".", facilities=warm, models="openai/any", calls=1, help=False)


def names(items):
    return [each.declaration for each in items]


async def test_each_kind_of_breakage_gets_its_minimal_fix_with_no_call(upgrade, tmp_path, model):
    for case in CASES.iterdir():
        if not case.name.endswith(".fixed.lean"):
            shutil.copy(case, tmp_path)
    result = await upgrade()
    subprocess.run(["git", "apply"], input=result.diff.encode(), check=True)
    for file in result.files:
        assert Path(file.path).read_text() == (CASES / file.path).with_suffix(".fixed.lean").read_text()
    assert (len(result.files), result.left, model.asked) == (15, 0, [])
    assert {file.path.removesuffix(".lean"): names(file.review) for file in result.files if file.review} == {
        "argument_order": ["award"],
        "attribute_rename": ["attribute"],
        "definition_rename": ["lookupSeat"],
        "import_moved": ["import"],
        "instance_signature": ["instance#1"],
        "language": [
            *("keyword", "Point", "chosen", "pieces", "twice", "bounded", "numbered", "loose", "shout"),
            *("Array.min?", "lowest", "last"),
        ],
        "macro_rename": ["macro"],
        "statement_rename": ["skip", "skip_zero", "le_skip"],
        "upstreamed": ["List.sum_reverse"],
    }
    assert repair_result() == result


async def test_a_guess_stands_only_if_what_depends_on_it_checks(upgrade, model):
    library = (
        "def List.largestOf (xs : List Nat) := xs.length\ndef List.largestOfAll (xs : List Nat) := xs.sum\n"
    )
    right = "def top := [2, 3].largest\ntheorem top_eq : top = 5 := rfl\n"
    wrong = "def low := [2, 3].largest\ntheorem low_eq : low = 3 := rfl\n"
    write({"A.lean": library + right + wrong})
    (file,) = (await upgrade(write=True)).files
    assert Path("A.lean").read_text() == library + right.replace("largest", "largestOfAll") + wrong
    assert (names(file.review), names(file.left)) == (["top"], ["low", "low_eq"])
    assert "A guess was withdrawn" in file.left[0].reason
    assert "low_eq does not check with it" in file.left[0].reason
    assert file.left[1].reason == "it rests on `low`, which is left broken"


async def test_nothing_is_weakened_or_deleted_to_get_a_file_through(upgrade, model):
    kept = (
        "theorem needs (α : Type) : Nonempty α := ⟨default⟩\r\n"
        "theorem open_ (n : Nat) : n < n + 1 := sorry\r\n"
    )
    other = (
        "theorem Nat.add_comm (n : Nat) : n + 0 = n := rfl\r\n"
        "theorem uses : 1 + 0 = 1 := Nat.add_comm 1\r\n"
        "def List.length (xs : List Nat) : Bool := match xs with | [] => true | _ :: t => length t\r\n"
    )
    marked = "@[simp] theorem Nat.mul_comm (a b : Nat) : b * a = a * b := gone\r\n"
    write({"A.lean": kept + other + marked})
    (file,) = (await upgrade(write=True)).files
    apart = other.replace("add_comm", "add_comm'").replace("length", "length'")
    assert Path("A.lean").read_bytes().decode() == kept + apart + "attribute [simp] Nat.mul_comm\r\n"
    assert names(file.left) == ["needs"]
    assert file.left[0].reason.startswith("failed to synthesize")


async def test_a_project_builds_after_one_upgrade_and_only_write_changes_it(upgrade, model):
    files = {
        "lakefile.toml": LAKEFILE,
        "P/Base.lean": "import Init.Data.Gone\n\n"
        'macro "lengths" : tactic => `(tactic| simp only [List.length_eq_zero])\n'
        "def table : Std.HashMap Nat Nat := {}\n"
        "def yes := let it := inferInstanceAs (Decidable True); it.decide\n"
        "def now (b : Bool) : IO (Option Nat) := do\n"
        "  let mut t := none\n  if b then\n    t ← IO.monoMsNow\n  return t\n"
        "def rest (s : String) : String := s.drop 1\n",
        "P/Fine.lean": "import P.Base\ndef same := table\n",
        "P/Use.lean": "import P.Fine\ntheorem t (xs : List Nat) : xs.length = 0 ↔ xs = [] := by lengths\n",
    }
    write(files)
    result = await upgrade(write=True)
    assert [(file.path, file.written) for file in result.files] == [
        ("P/Base.lean", True),
        ("P/Fine.lean", False),
        ("P/Use.lean", False),
    ]
    assert (result.left, model.asked) == (0, [])
    assert Path("P/Base.lean").read_text().startswith("import Std.Data.HashMap.Basic\n\nmacro")
    assert (await run_lake(Path.cwd(), "build", "--wfail")).status == 0


async def test_another_file_can_refute_a_guess_and_resume_writes_the_rest(upgrade, model):
    base = "def size_of_all (xs : List Nat) := xs.length\ndef size_of_them_all (xs : List Nat) := xs.sum\n"
    files = {
        "lakefile.toml": LAKEFILE,
        "P/A.lean": base + "def total := size_of [2, 3]\n",
        "P/B.lean": "import P.A\ntheorem total_eq : total = 5 := rfl\n",
    }
    write(files)
    capped = await upgrade(write=True, caps={"calls": 0})
    assert capped.stopped
    assert "+def total := size_of_all [2, 3]" in capped.diff
    assert Path("P/A.lean").read_text() == files["P/A.lean"]
    assert (await aio.resume(caps=Caps(calls=5))).complete
    assert Path("P/A.lean").read_text().endswith("def total := size_of_them_all [2, 3]\n")
    assert repair_result().left == 0


async def test_a_name_that_clashes_only_in_a_later_file_is_given_up_where_it_is_declared(upgrade, model):
    own, use = (
        "def ByteSlice := Nat\n",
        "import Std.Data.ByteSlice\nimport P.A\ndef n : ByteSlice := Nat.zero\n",
    )
    write({"lakefile.toml": LAKEFILE, "P/A.lean": own, "P/B.lean": use})
    result = await upgrade()
    subprocess.run(["git", "apply"], input=result.diff.encode(), check=True)
    assert (result.left, result.bad_setup) == (0, False)
    assert Path("P/A.lean").read_text() == "import Std.Data.ByteSlice\n\ndef ByteSlice' := Nat\n"
    assert Path("P/B.lean").read_text() == use.replace(": ByteSlice", ": ByteSlice'")


async def test_a_stop_prints_the_diff_so_far_and_writes_nothing(tmp_path):
    def interrupt(asked):
        process.send_signal(signal.SIGINT)
        assert any("Stopping once" in line for line in process.stderr)
        return NO_PROOF

    text = "def first (xs : List Nat) := xs.get? 0\ntheorem hard : False := ⟨⟩\n"
    write({"A.lean": text})
    command = [sys.executable, "-P", "-m", "refold.cli", "upgrade", "A.lean", "--write", "--without-help"]
    with Loopback(interrupt) as server:
        command += ["--model", "openai/any", "--width", "1"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | server.env, **pipes) as process:
            diff, said = process.stdout.read(), process.stderr.read()
    assert (process.returncode, Path("A.lean").read_text()) == (1, text)
    assert "Go on with: refold resume --run r1" in said
    subprocess.run(["git", "apply"], input=diff.encode(), check=True)
    assert Path("A.lean").read_text() == text.replace(".get? 0", "[0]?")


async def test_a_missing_dependency_is_not_mended_by_dropping_its_import():
    write({"A.lean": "import Mathlib.Logic.Basic\ndef one := 1\n"})
    result = await aio.upgrade("A.lean")
    assert (result.bad_setup, result.diff) == (True, "")
    assert "there is no package Mathlib" in result.files[0].left[0].reason


async def test_repair_mends_names_in_proofs_and_nothing_else(tmp_path, model, warm):
    for name in ("two_renames_before_cases", "definition_rename"):
        shutil.copy(CASES / f"{name}.lean", tmp_path)
    result = await aio.repair(".", models="openai/any", calls=1, write=True, facilities=warm)
    assert [file.written for file in result.files] == [False, True]
    assert (
        Path(result.files[1].path).read_text() == (CASES / "two_renames_before_cases.fixed.lean").read_text()
    )
    assert model.asked == []


async def test_every_removed_definition_is_gone_and_its_replacement_is_there():
    library = await library_of(Task("t", "t", "lean", "import Lean\n"))
    for old, new in REMOVED["definitions"].items():
        assert (found := library.get(old)) is None or found.deprecated, old
        assert "{" in new or library.get(new), new


async def test_the_files_that_import_a_broken_one_are_upgraded_all_the_same(upgrade, model):
    base = (
        "theorem hard : 1 = 2 := by no_such_tactic\n/-- Gone. -/\ndef lost : Nat := qqq\n"
        'def unreadable := (\ndef fine := 1\nsyntax "trace_it" : tactic\n'
    )
    use = "import P.A\ndef u := [fine].get? 0\ntheorem v : 2 = 1 := hard.symm\ntheorem w : lost = 1 := rfl\n"
    use += "theorem x : True := by trace_it; trivial\n"
    write({"lakefile.toml": LAKEFILE, "P/A.lean": base, "P/B.lean": use})
    first, second = (await upgrade(write=True)).files
    assert names(first.left) == ["hard", "lost", "unreadable"]
    assert [(each.declaration, each.reason.partition(":")[0]) for each in second.left] == [
        ("w", "it rests on `lost`, which is left broken"),
        ("x", "it uses syntax whose implementation is broken"),
    ]
    assert Path("P/A.lean").read_text() == base
    assert Path("P/B.lean").read_text() == use.replace(".get? 0", "[0]?")
    assert not list(Path().rglob("A.olean"))
