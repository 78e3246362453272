import csv
import json
import shutil
from functools import partial
from pathlib import Path

import anyio
import msgspec
import pytest
from commands import refold_in_process  # noqa: F401
from loopback import Loopback

from refold.certifying import certify
from refold.cli.demonstration import print_judging
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings
from refold.judging import judge
from refold.reading import Log
from refold.runtime.judge.demo import SAMPLER, generate_problems, judge_demo

pytestmark = pytest.mark.xdist_group("judged")

SPARSE = Path(__file__).parents[1] / "analysis/judging/cases/sparse"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    log = tmp_path_factory.mktemp("demo") / "refold.duckdb"
    found, _ = anyio.run(judge_demo, log, 60)
    return log, found


@pytest.fixture
def judged(demo, tmp_path):
    shutil.copy(demo[0], tmp_path)
    return demo[1]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_demo_goes_from_problems_to_a_certificate(refold, judged):
    assert judged.certified
    assert judged.coverage.selected.correct == judged.coverage.proved > 30
    assert {each.subject for each in judged.subjects if not each.typed} == {"word problems"}
    printed = refold("certify", "--tables", "--reshuffles", 2).stdout
    assert all(part in printed for part in ("simulated", "votes alone", "coverage cliff", "equal vote share"))
    refolded = refold("sql", "SELECT max(rank) AS most FROM answer_classes_with(max_samples := 1)", "--json")
    assert refolded.json == [{"most": 1}]
    assert len(refold("resume", "--json").json["decisions"]) == 60
    status = refold("status", "--json").json
    assert (status["unit"], status["finished"], status["solved"]) == ("problems", 60, judged.coverage.proved)


def test_the_demos_screen_says_what_was_accepted_and_what_that_promises(demo, capsys):
    log, found = demo
    print_judging(found, log)
    printed = " ".join(capsys.readouterr().out.split())
    assert f"(COVCAL) yes {found.test_accepted} of 24 0" in printed
    assert "at most 15% of the answers" in printed and f"report --log {log}" in printed


def test_a_stored_certificate_decides_new_problems_and_refuses_other_settings(refold, judged, tmp_path):
    refold("certify", "--save", "certificate.json")
    new = generate_problems(10, seed=1)
    unlabelled = (msgspec.structs.asdict(problem) | {"answer": None} for problem in new)
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, unlabelled)))
    command = ("judge", "new.jsonl", "--certificate", "certificate.json")
    assert "sampled_by" in refold(*command, status=2).stderr
    assert "classes = 4" in refold(*command, "--sampled-by", SAMPLER, "--classes", 2, status=2).stderr
    found = refold(*command, "--sampled-by", SAMPLER, "--fallback", "--out", "answers.csv", "--json").json
    assert found["source"] == "r2"
    accepted = {each["id"]: each["answer"] for each in found["decisions"] if each["guaranteed"]}
    assert len(accepted) >= 5
    assert {row["outcome"] for row in read_csv(tmp_path / "answers.csv")} == {"accepted", "fallback"}
    again = ("certify", "--certificate", "certificate.json")
    assert refold(*again, "--fallback", "--json").json == found
    assert "holds for" in refold(*again, "--samples", 4, status=2).stderr
    assert "is fixed" in refold(*again, "--epsilon", 0.01, status=2).stderr
    assert (
        Log(tmp_path / "refold.duckdb").decide(tmp_path / "certificate.json").abstentions
        == found["abstentions"]
    )
    log = Log(tmp_path / "refold.duckdb")
    recorded = log.sql("SELECT problem, answer FROM decisions WHERE outcome = 'accepted'")
    assert {row["problem"]: row["answer"] for row in recorded} == accepted
    log.report(tmp_path / "page.html")
    assert f"{len(accepted)} of 10 accepted under the stored" in (tmp_path / "page.html").read_text()
    assert "only to runs" in refold(*again, SPARSE / "observations.jsonl", status=2).stderr


def test_stopping_early_is_certified_by_a_refold_and_then_saves_samples(refold, judged, tmp_path):
    log = tmp_path / "refold.duckdb"
    stopped = refold("certify", "--stop-early", "--save", "stopped.json", "--json").json
    assert stopped["samples_per_problem"] < 8 < stopped["unstopped"]["samples_per_problem"] == 16
    certify(log=log, save=tmp_path / "full.json")
    problems, settings = generate_problems(60)[:12], JudgeSettings(sampled_by=SAMPLER, stop_early=True)
    with pytest.raises(RefoldError, match="stop_early = False"):
        anyio.run(partial(judge, problems, settings, certificate=tmp_path / "full.json", log=log))
    (tmp_path / "p.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(problems))
    live = refold("judge", "p.jsonl", "--sampled-by", SAMPLER, "--certificate", "stopped.json", "--json").json
    assert live["samples_per_problem"] < 10
    assert live["decisions"] == stopped["decisions"][:12]
    assert live["diagnostics"].items() <= stopped["diagnostics"].items()


def test_labels_on_an_audit_sheet_are_read_back(refold, judged, tmp_path):
    refold("label", "--out", "sheet.csv", "--size", 5)
    sheet = read_csv(tmp_path / "sheet.csv")
    assert len(sheet) == 5
    assert all(row["problem"] and row["statement"] for row in sheet)

    def fill(*labels):
        lines = (f"{row['key']};{label}" for row, label in zip(sheet, labels, strict=True))
        (tmp_path / "sheet.csv").write_text("\r\n".join(["My audit", "Key;Faithful", *lines]))

    fill("yes", "maybe", "", "", "")
    assert "sheet.csv:4" in refold("label", "sheet.csv", status=2).stderr
    assert "it exists" in refold("label", "--out", "sheet.csv", status=2).stderr
    fill("", "Yes", "TRUE", "y", "no")
    found = refold("label", "sheet.csv", "--json").json
    assert [(each["labelled"], each["faithful"]) for each in found["strata"]] == [(4, 3)]
    assert found["estimate"] == 0.75


def test_an_observations_file_is_certified_or_told_why_not(refold, tmp_path):
    expected = json.loads((SPARSE / "expected.json").read_text())
    found = refold("certify", SPARSE / "observations.jsonl", "--regime", "dev-then-cal", "--json").json
    for key, value in expected["dev_then_cal"].items():
        assert found[key] == pytest.approx(value)
    refused = refold(
        "certify", SPARSE / "observations.jsonl", "--regime", "bonferroni", "--save", "c.json", status=2
    )
    assert "more labelled problems" in refused.stdout
    assert not (tmp_path / "c.json").exists()


def test_the_advice_on_an_unknown_price_makes_a_cap_in_dollars_work(refold, tmp_path, monkeypatch):
    (tmp_path / "p.jsonl").write_text('{"problem": "A riddle"}')
    command = ("judge", "p.jsonl", "--model", "openai/mine", "--samples", 2, "--max-dollars", 1)
    with Loopback(r"\boxed{4}").patch(monkeypatch):
        advice = refold(*command, status=2).stderr.splitlines()[-1]
        (tmp_path / "options.toml").write_text(advice)
        refold(*command, "--options", "options.toml")
    assert Log(tmp_path / "refold.duckdb").status().dollars > 0
