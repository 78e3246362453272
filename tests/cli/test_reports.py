import json
import shutil
from pathlib import Path

import anyio
import pytest
from commands import refold_in_process  # noqa: F401
from reported import MARKUP, run_hostile


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / "refold.duckdb"
    anyio.run(run_hostile, path)
    return path


@pytest.fixture
def log(hostile, tmp_path):
    return Path(shutil.copy(hostile, tmp_path))


def test_show_prints_markup_as_text_and_no_terminal_code(log, refold):
    shown = refold("show", "r1-1", "--full").stdout
    assert all(f"{what} {MARKUP}" in shown for what in ("task0", "model", "reply", "diagnostic"))
    assert not {"\x1b", "\x07", "\x9b"} & set(shown)
    assert "Round 2  decided by v (verified)" in shown
    assert refold("show", "r1-1", "--json").json["rounds"][1]["decided_by"] == "v"
    assert "no episode or problem 'r1-3'" in refold("show", "r1-3", status=2).stderr


def test_report_writes_the_page_and_its_figures_and_never_over_the_log(log, refold, tmp_path):
    written = refold("report", "--out", "page.html", "--figures", "paper/figures", "--json").json
    assert written["conclusion"] == "1 of 2 episodes was solved."
    assert written["conclusion"] in (tmp_path / "page.html").read_text()
    assert sorted(written["figures"]) == sorted(
        str(path.relative_to(tmp_path)) for path in tmp_path.glob("paper/*/*")
    )
    assert (tmp_path / "paper/figures/r1-funnel.pdf").read_bytes().startswith(b"%PDF")
    assert "a log is never overwritten" in refold("report", "--out", log, status=2).stderr


def test_export_writes_json_lines_and_keeps_the_old_file_when_it_fails(log, refold, tmp_path):
    out = tmp_path / "rows.jsonl"
    assert refold("export", "repairs", "--out", out, "--json").json["rows"] == 1
    assert json.loads(out.read_text())["repaired"] == "theorem t\nqed\n"
    refold("export", "pairs", "--out", out, "--run", "r9", status=2)
    assert "repaired" in out.read_text()
    piped = refold("export", "pairs", "--out", "/dev/stdout", env={}).stdout
    assert [json.loads(line)["decided_by"] for line in piped.splitlines()] == ["v"]
