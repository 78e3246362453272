import os
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.lean import surveys
from refold.runtime.verifiers.lean.checking import Subject
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.pool import open_pool

LAKEFILES = {
    "lakefile.toml": 'name = "p"\n[[lean_lib]]\nname = "P"\nleanOptions = { autoImplicit = false }\n',
    "lakefile.lean": (
        "import Lake\nopen Lake DSL\npackage p\n"
        'lean_lib P where\n  moreLeanArgs := #["-DautoImplicit=false"]\n'
    ),
}
HEAD = "import P.Base\ntheorem goal : seven < 8 := "


def make_project(root, lakefile="lakefile.toml", build=True):
    (root / "P").mkdir(parents=True)
    (root / lakefile).write_text(LAKEFILES[lakefile], encoding="utf-8")
    (root / "P.lean").write_text("import P.Base\n")
    (root / "P/Base.lean").write_text("opaque seven : Nat\naxiom seven_eq : seven = 7\n")
    (root / "P/Task.lean").write_text(HEAD + "sorry\n")
    (root.parent / "candidate.lean").write_text(HEAD + "by rw [seven_eq]; decide\n")
    if build:
        lake_build(root, "P.Base")


def lake_build(root, *targets):
    toolchain = anyio.run(find_toolchain)
    command = [toolchain.program("lake"), "build", *targets]
    subprocess.run(command, cwd=root, env=os.environ | toolchain.environment, check=True, capture_output=True)


def built_case(name, folder, *targets):
    root = shutil.copytree(Path(__file__).parent / "cases/projects" / name, folder / name)
    lake_build(root, *targets)
    return root


def task_in(root, file, *required):
    return Task(
        file, "", "lean", (root / file).read_text(encoding="utf-8"), required, str(root), str(root / file)
    )


@pytest.mark.parametrize("lakefile", LAKEFILES)
def test_a_task_gets_its_projects_imports_axioms_and_options(refold, tmp_path, lakefile):
    make_project(tmp_path / "p", lakefile)
    for flags in ([], ["--plain"]):
        (check,) = refold("check", "p/P/Task.lean", "candidate.lean", "--json", *flags).json
        assert (check["verdict"], "seven_eq" in check["axioms"]) == ("solved", True)

        (tmp_path / "implicit.lean").write_text(
            HEAD + "by rw [seven_eq]; decide\ntheorem more : n = n + 0 := rfl\n"
        )
        (check,) = refold("check", "p/P/Task.lean", "implicit.lean", "--json", *flags, status=1).json
        assert "autoImplicit" in check["diagnostics"][0]["message"]


def test_a_file_from_elsewhere_can_borrow_a_project(refold, tmp_path):
    make_project(tmp_path / "p")
    (tmp_path / "Task.lean").write_text(HEAD + "sorry\n")
    assert "--project" in refold("check", "Task.lean", "candidate.lean", status=2).stderr
    refold("check", "Task.lean", "candidate.lean", "--project", "p")


def test_imports_that_are_not_built_are_named_with_the_remedy(refold, tmp_path):
    make_project(tmp_path / "p", build=False)
    assert "Run `lake build` in" in refold("check", "p/P/Task.lean", "candidate.lean", status=2).stderr


def test_a_project_that_lake_cannot_load_says_so(refold, tmp_path):
    make_project(tmp_path / "p", build=False)
    (tmp_path / "p/lakefile.toml").write_text("name = ")
    assert "Lake cannot load" in refold("check", "p/P/Task.lean", "candidate.lean", status=2).stderr


def test_a_toolchain_on_which_the_worker_does_not_build_gives_no_verdict(refold, tmp_path):
    real, other = anyio.run(find_toolchain), tmp_path / "other"
    (other / "bin").mkdir(parents=True)
    (other / "include").symlink_to(real.prefix / "include")
    (other / "bin/lean").write_text('#!/bin/sh\necho "$1:1:0: error: unknown constant"; exit 1\n')
    (other / "bin/lean").chmod(0o755)
    for name, proof in {"Task": "sorry", "right": "rfl"}.items():
        (tmp_path / f"{name}.lean").write_text(f"theorem goal : 1 = 1 := {proof}\n")
    env = {
        "PATH": f"{other / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    assert "does not build on Lean" in refold("check", "Task.lean", "right.lean", env=env, status=2).stderr


def test_a_librarys_commands_are_kept_whole_and_the_proofs_before_them_are_not_run(lean, tmp_path):
    root = built_case("library-commands", tmp_path)
    task = task_in(root, "Scoped.lean", "t")
    spliced = LeanSyntax().splice(task, task.text, "omega")
    assert spliced == (root / "Scoped.right.lean").read_text(encoding="utf-8")
    assert lean.check(task, spliced).verdict == lean.confirm(task, spliced).verdict == "solved"
    assert lean.check(task, spliced.replace("scoped[Topo] ", "")).verdict == "rejected"

    task = task_in(root, "Alias.lean", "t")
    task = replace(task, text=task.text.replace("sleep 250", "sleep 600000"))
    assert lean.check(task, task.text.replace("exact no_such_lemma", "omega")).verdict == "solved"


def test_a_linter_that_talks_changes_no_verdict(lean, tmp_path):
    root = built_case("chatty-linter", tmp_path)
    task, right = task_in(root, "T.lean"), (root / "T.right.lean").read_text(encoding="utf-8")
    assert lean.check(task, right).verdict == lean.confirm(task, right).verdict == "solved"


def test_an_import_that_was_edited_is_refused_until_it_is_built_and_then_read_again(lean, tmp_path):
    root = built_case("stale-import", tmp_path)
    task = task_in(root, "P/B.lean", "four")
    assert lean.check(task, task.text).verdict == "solved"

    (root / "P/A.lean").write_text((root / "P/A.lean").read_text().replace("double_eq", "double_is"))
    assert "out of date (P.A)" in lean.examine(task).unrepairable
    with pytest.raises(RefoldError, match="lake build"):
        lean.check(task, task.text)

    lake_build(root, "P.A")
    assert lean.check(task, task.text).verdict == "failed"
    assert lean.check(task, task.text.replace("double_eq", "double_is")).verdict == "solved"


async def test_what_fails_in_a_file_is_kept_between_commands_until_an_import_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(surveys, "WORTH_KEEPING_SECONDS", 0)
    monkeypatch.setattr(surveys, "cache_folder", lambda: tmp_path)
    root = await anyio.to_thread.run_sync(built_case, "stale-import", tmp_path)

    async def failing():
        async with open_pool(1) as pool:
            return (await pool.examine(task_in(root, "P/B.lean"), Limits())).failing

    assert await failing() == ()
    with monkeypatch.context() as without_lean:
        without_lean.delattr(Subject, "survey")
        assert await failing() == ()
    (root / "P/A.lean").write_text("def double (n : Nat) := n + n\n")
    await anyio.to_thread.run_sync(lake_build, root, "P.A")
    assert await failing() == ("four",)


def test_a_dependency_is_never_fetched_or_moved_and_another_pinned_lean_is_said(lean, tmp_path, caplog):
    def git(folder, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout

    root, origin, clone = tmp_path / "p", tmp_path / "origin", tmp_path / "p/.lake/packages/dep"
    make_project(root, build=False)
    origin.mkdir()
    (origin / "lakefile.toml").write_text('name = "dep"\n')
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(origin, *arguments)
    with (root / "lakefile.toml").open("a") as file:
        file.write(f'[[require]]\nname = "dep"\ngit = "{origin}"\nrev = "HEAD"\n')
    task = task_in(root, "P/Task.lean")
    with pytest.raises(RefoldError, match="never fetches"):
        lean.examine(task)
    assert not clone.exists()

    lake_build(root, "P.Base")
    git(clone, "checkout", "-b", "mine")
    git(clone, "commit", "--allow-empty", "-m", "mine")
    (root / "lean-toolchain").write_text("leanprover/lean4:v4.20.0\n")
    assert lean.examine(task).required == ("goal",)
    assert git(clone, "branch", "--show-current") == "mine\n"
    assert "asks for leanprover/lean4:v4.20.0" in caplog.text


def test_a_precompiled_library_is_loaded(lean, tmp_path):
    (tmp_path / "lakefile.toml").write_text(
        'name = "p"\n[[lean_lib]]\nname = "P"\nprecompileModules = true\n'
    )
    # Only its compiled code can run this: the interpreter looks for a symbol of that name.
    (tmp_path / "P.lean").write_text(
        '@[extern c inline "41"] opaque code : Unit → UInt8\ndef seven := code ()\n'
    )
    (tmp_path / "T.lean").write_text("import P\n#guard seven == 41\ntheorem t : True := sorry\n")
    lake_build(tmp_path, "P:shared")
    task = task_in(tmp_path, "T.lean")
    assert lean.examine(task).elsewhere == ()
    assert lean.confirm(task, task.text.replace("sorry", "trivial")).verdict == "solved"
