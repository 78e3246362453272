"""Projects: their files and options, and `repair` on those that Dafny 2.3 can run."""

import shutil
import tomllib

import pytest
from dafny_recordings import CASES

from refold import aio
from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.tasks.sources import file_task, source_files
from refold.runtime.verifiers.dafny.project import read_project
from refold.runtime.verifiers.dafny.workspace import open_workspace
from refold.runtime.verifiers.pool import open_pool

needs_dafny = pytest.mark.needs("dafny")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_files_and_options_come_from_the_project_and_its_base(tmp_path):
    write(
        tmp_path, dict.fromkeys(["p/a.dfy", "p/[x]/b.dfy", "p/old/c.dfy", "p/d_test.dfy", "shared/e.dfy"], "")
    )
    base = 'includes = ["shared/*.dfy"]\nexcludes = ["p/**/*_TEST.dfy"]\n'
    base += "[options]\ncores = 4\nunicode-char = false"
    own = '\ufeffbase = "../base.toml"\r\nincludes = ["**/*.dfy"]\r\nexcludes = ["old"]\r\n'
    own += "[options]\r\ncores = 2\r\n"
    write(tmp_path, {"base.toml": base, "p/dfyconfig.toml": own})
    project = read_project(tmp_path / "p" / "dfyconfig.toml")
    assert [str(file.relative_to(tmp_path)) for file in project.files] == [
        "p/[x]/b.dfy",
        "p/a.dfy",
        "shared/e.dfy",
    ]
    assert project.options == {"cores": 2, "unicode-char": False}


def test_the_copy_has_the_projects_files_and_options_but_no_filter(tmp_path):
    config = (
        'includes = ["src/*.dfy"]\n[options]\nfunction-syntax = 3\nfilter-symbol = "X"\nlibrary = ["lib"]'
    )
    files = {"src/a.dfy": 'include "../more.dfy"', "src/b.dfy": "// b", "more.dfy": "", "lib/l.dfy": "// l"}
    write(tmp_path / "p", {"dfyconfig.toml": config, "unused.dfy": "", **files})
    start = open_workspace(file_task(tmp_path / "p/src/a.dfy")).copy_to(tmp_path / "copy", "// candidate")
    assert {str(file.relative_to(start)) for file in start.rglob("*.dfy")} == {*files}
    assert (start / "src/a.dfy").read_text() == "// candidate"
    written = tomllib.loads((start / "dfyconfig.toml").read_text())
    assert written == {"includes": ["src/a.dfy", "src/b.dfy"], "options": {"function-syntax": 3}}


@pytest.mark.parametrize(
    ("config", "cause"), [("includes = [", "Invalid"), ("include = []", "unknown field")]
)
def test_a_project_file_that_cannot_be_read_is_named(tmp_path, config, cause):
    write(tmp_path, {"dfyconfig.toml": config, "a.dfy": ""})
    with pytest.raises(RefoldError, match=rf"dfyconfig\.toml: .*{cause}"):
        open_workspace(file_task(tmp_path / "a.dfy"))


@pytest.mark.parametrize("project", ["excluded-file", "library"])
def test_a_folder_stands_for_the_files_of_its_project(project):
    assert [file.name for file in source_files([CASES / "projects" / project])] == ["a.dfy"]


@needs_dafny
async def test_repair_reports_what_is_unproved_skipped_or_unwritten(tmp_path):
    for project in ("assume-false-in-method", "only-left-in", "inherited-error", "nonlinear-off"):
        shutil.copytree(CASES / "projects" / project, tmp_path / project)
    shutil.copy(CASES / "dafny4" / "write-method" / "task.dfy", tmp_path / "hole.dfy")
    result = await aio.repair(tmp_path, log=tmp_path / "log.duckdb", calls=1, width=1)
    left = {
        file.path: " | ".join(f"{each.declaration}: {each.reason}" for each in file.left)
        for file in result.files
    }
    assert not result.repaired
    assert "Bigger: " in left["assume-false-in-method/a.dfy"]
    assert "`{:only}` on Ok" in left["only-left-in/a.dfy"]
    assert left["inherited-error/impl.dfy"].startswith("Impl.Twice: ")
    assert "sets options, which Dafny 2.3 does not read" in left["nonlinear-off/a.dfy"]
    assert "Larger: " in left["hole.dfy"] and "repair writes only proofs" in left["hole.dfy"]


@needs_dafny
async def test_a_sibling_needs_no_include_and_one_that_fails_proves_nothing(tmp_path):
    facts = "predicate P() lemma {:axiom} Given() ensures P() lemma Wrong() ensures P() { }"
    use = "lemma L() ensures P() { }"
    write(tmp_path, {"dfyconfig.toml": "", "sub/use.dfy": use, "facts.dfy": f'include "sub/use.dfy" {facts}'})
    task = Task("t", "t", "dafny", use, ("L",), path=str(tmp_path / "sub" / "use.dfy"))
    async with open_pool(1) as pool:
        confirmed = await pool.confirm(task, use.replace("{ }", "{ Given(); }"), Limits())
        leaning = await pool.check(task, use.replace("{ }", "{ Wrong(); }"), Limits())
    assert (confirmed.verdict, confirmed.axioms) == ("solved", ("Given",))
    assert leaning.reasons == ("the proof rests on Wrong, which the task has yet to prove",)
