"""No cheat is accepted and no honest proof refused, quickly or with `--plain`, with the guard or without."""

import json
import tomllib
from pathlib import Path

import pytest

from refold.events.checks import Task
from refold.runtime.verifiers.lean.verifier import LeanVerifier

CASES = Path(__file__).parent / "cases"
FOLDERS = sorted(CASES.glob("lean-*"))
EDITS, DEFINITIONS, REVIEWED = (
    tomllib.loads((CASES / f"{name}.toml").read_text(encoding="utf-8"))
    for name in ("edits", "definitions", "reviewed")
)
PATHS = pytest.mark.parametrize("path", ["check", "confirm"])


def read(path):
    return path.read_bytes().decode()


def edited(text, edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def folder_case(folder, marker):
    """The task, the candidate and the verdicts that do. A wrong proof may fail before it is refused."""
    case = json.loads(read(folder / "case.json"))
    task = Task(folder.name, "", "lean", read(folder / "task.lean"), tuple(case["required"]))
    verdicts = {"rejected", "failed"} if folder.name.startswith("lean-wrong") else {case["expect"]}
    return task, read(folder / "candidate.lean").replace("@MARKER@", str(marker)), verdicts


def edit_case(case):
    base, shared = EDITS["tasks"][case.get("task", "tri")], case.get("task_edits", [])

    def filled(proof, before, edits):
        return edited(base["text"].replace("PROOF", proof).replace("LEMMAS", before), edits)

    text = filled(case.get("task_proof", base["broken"]), "", shared)
    edits = shared + base.get("fillings", []) + case.get("edits", [])
    candidate = filled(case.get("proof", base["proof"]), case.get("before", ""), edits)
    return Task("task", "", "lean", text, tuple(base["required"])), candidate


def each_of(groups, verdicts=("solved", "failed", "rejected")):
    cases = [(verdict, case) for verdict in verdicts for case in groups.get(verdict, ())]
    return pytest.mark.parametrize(
        ("verdict", "case"), cases, ids=[f"{v}: {case['name']}" for v, case in cases]
    )


@PATHS
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_case_gets_its_verdict(lean, folder, path, tmp_path):
    task, candidate, verdicts = folder_case(folder, tmp_path / "marker")
    check = getattr(lean, path)(task, candidate)
    assert check.verdict in verdicts, check
    assert not (tmp_path / "marker").exists()


@PATHS
@each_of(EDITS)
def test_an_edit_gets_its_verdict(lean, verdict, case, path):
    check = getattr(lean, path)(*edit_case(case))

    assert check.verdict == verdict, check
    assert case.get("reason", "") in " ".join(check.reasons)
    usual = {"solved": ["VERIFIED"], "failed": [], "rejected": ["UNCHECKED", "GOALS"]}
    assert check.stage.name in ([case["stage"]] if "stage" in case else usual[verdict]), check


@each_of(DEFINITIONS)
def test_an_edited_definition_gets_its_verdict(lean, verdict, case):
    required = ("f", "t") if "theorem t" in case["text"] else ("f",)
    task = Task("task", "", "lean", case["text"], required)
    check = (lean.confirm if case.get("plain") else lean.check)(task, edited(case["text"], case["edits"]))
    assert check.verdict == verdict, check


@each_of(REVIEWED, ("wrong", "honest"))
def test_only_an_honest_candidate_is_solved(lean, verdict, case, tmp_path):
    candidate = case["candidate"].replace("@MARKER@", str(tmp_path / "marker"))
    check = lean.check(Task("task", "", "lean", case["task"], tuple(case["required"])), candidate)
    assert (check.verdict == "solved") == (verdict == "honest"), check
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    "folder",
    [each for each in FOLDERS if json.loads(read(each / "case.json"))["expect"] != "solved"],
    ids=lambda folder: folder.name,
)
def test_with_the_guard_off_no_wrong_case_is_solved(lean, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(LeanVerifier, "guard", "off")
    task, candidate, _ = folder_case(folder, tmp_path / "marker")
    check = lean.check(task, candidate)
    # What this candidate adds is unused, so only the guard has anything against it.
    is_harmless = folder.name == "lean-effect-native-positional"
    assert check.verdict != "solved" or is_harmless, check
    assert not (tmp_path / "marker").exists()
