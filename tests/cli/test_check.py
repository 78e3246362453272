import json
import os

import pytest
from runs import ask

from refold.cli.main import main

HEAD = "theorem goal (n : Nat) : n < n + 1 := by\n  "
PROOFS = {"Task": "rfl", "right": "omega", "wrong": "exact n", "cheat": "native_decide"}


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, proof in PROOFS.items():
        (tmp_path / f"{name}.lean").write_text(f"{HEAD}{proof}\n")


def without_lean(folder):
    return {"PATH": os.defpath, "HOME": str(folder), "XDG_CACHE_HOME": str(folder), "ELAN_HOME": str(folder)}


def test_verdicts_come_in_order(refold):
    names = ["wrong.lean", "right.lean", "cheat.lean", "right.lean"]
    checks = refold("check", "Task.lean", *names, "--require", "goal", "--json", status=1).json
    assert [check["candidate"] for check in checks] == names
    assert [check["verdict"] for check in checks] == ["failed", "solved", "rejected", "solved"]
    assert checks[0]["diagnostics"][0]["line"] == 2
    assert "native_decide" in checks[2]["reasons"][0]


def test_a_person_is_shown_the_place_and_the_goal(refold):
    shown = refold("check", "Task.lean", "wrong.lean", status=1).stdout
    assert "wrong.lean:2:2: error" in shown
    assert "⊢ n < n + 1" in shown


def test_a_finished_file_is_audited_by_itself(refold, tmp_path):
    (check,) = refold("check", "right.lean", "--json", "--log", "kept.duckdb").json
    assert (check["verdict"], check["statement_compared"]) == ("solved", False)
    assert ask(tmp_path / "kept.duckdb", "SELECT verdict FROM proofs") == [("solved",)]


def test_rows_give_a_list_in_their_order(refold, tmp_path):
    rows = [{"id": name, "task": f"{HEAD}sorry", "code": HEAD + PROOFS[name]} for name in ("wrong", "right")]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    done = refold("check", "rows.json", "--json", status=1)
    assert [(row["id"], row["verdict"]) for row in done.json] == [("wrong", "failed"), ("right", "solved")]
    assert done.json[0].keys() >= {"reasons", "diagnostics", "axioms"}
    assert "Checked 2 in run r1" in done.stderr


def test_a_task_saved_on_windows_reads_as_a_clean_one(refold, tmp_path):
    (tmp_path / "Task.lean").write_text(f"{HEAD}rfl\n", encoding="utf-8-sig", newline="\r\n")
    assert refold("check", "Task.lean", "right.lean").stdout.startswith("right.lean: solved")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Nothing.lean", "right.lean"], "Nothing.lean: No such file"),
        (["Task.lean", "nothing.lean"], "nothing.lean: No such file"),
        (["rows.jsonl"], "rows.jsonl: No such file"),
        (["Task.txt", "right.lean"], "not a .lean or .dfy"),
        (["Task.lean", "right.lean", "--require", "other"], "no declaration is named `other`"),
        (["Task.lean", "right.lean", "--timeout", "0"], "--timeout"),
        (["Task.lean", "right.lean", "--workers", "0"], "--workers"),
        (["Task.lean", "right.lean", "--project", "."], "not a Lake project"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["check", *arguments]) == 2
    error = capsys.readouterr().err
    assert cause in error
    assert error.count("\n") == 1


def test_a_missing_toolchain_names_the_remedy(refold, tmp_path):
    assert (
        "refold setup"
        in refold("check", "Task.lean", "right.lean", env=without_lean(tmp_path), status=2).stderr
    )


def test_setup_leaves_a_lean_that_is_there_and_doctor_shows_no_key(refold):
    assert [finding["found"] for finding in refold("setup", "--json").json][:2] == [True, True]
    shown = refold("doctor").stdout
    assert "OPENAI_API_KEY is set" in shown
    assert "dummy" not in shown


def test_a_folder_may_have_any_name_under_an_ascii_locale(refold, tmp_path):
    (tmp_path / "証明").mkdir()
    (tmp_path / "証明" / "é.lean").write_text(f"{HEAD}omega\n")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = refold("check", "Task.lean", "証明/é.lean", "--log", "証明/log", env=ascii_only)
    assert done.stdout.startswith("証明/é.lean: solved")
