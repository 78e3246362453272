import os
import subprocess

import anyio
import pytest

from refold.runtime.verifiers.lean.toolchain import find_toolchain

LAKEFILES = {
    "lakefile.toml": 'name = "p"\n[[lean_lib]]\nname = "P"\nleanOptions = { autoImplicit = false }\n',
    "lakefile.lean": (
        "import Lake\nopen Lake DSL\npackage p\n"
        "lean_lib P where\n  leanOptions := #[⟨`autoImplicit, false⟩]\n"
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
        toolchain = anyio.run(find_toolchain)
        command = [toolchain.program("lake"), "build", "P.Base"]
        subprocess.run(
            command, cwd=root, env=os.environ | toolchain.environment, check=True, capture_output=True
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
