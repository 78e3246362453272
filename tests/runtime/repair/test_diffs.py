import subprocess

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from refold.runtime.repair.diffs import diff_root, unified

TEXTS = st.lists(st.sampled_from(["a", "b", "\n", "\r\n", "\r", "\ufeff", "--", "++", "\\", " ", "\x0c"]))
NAMES = st.sampled_from(["A.lean", "a b.lean", 'q"uote.lean', "tab\t.lean", "ℕ.lean", "back\\slash.lean"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NAMES, TEXTS.map("".join), TEXTS.map("".join))
def test_git_applies_every_diff_exactly(tmp_path, name, old, new):
    old, new = "x" + old, "y" + new
    (tmp_path / name).write_bytes(old.encode())
    diff = unified(name, old, new).encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff, cwd=tmp_path, check=True)
    assert (tmp_path / name).read_bytes() == new.encode()


def test_files_outside_the_working_folder_are_named_from_their_repository(tmp_path, monkeypatch):
    for folder in ("repository/.git", "repository/src", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    file = tmp_path / "repository" / "src" / "A.lean"
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert diff_root([file]) == tmp_path / "repository"
    monkeypatch.chdir(tmp_path)
    assert diff_root([file]) == tmp_path
