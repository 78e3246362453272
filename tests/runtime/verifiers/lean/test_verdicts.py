"""No cheat is accepted and no honest proof refused, by a worker or by plain `lean`."""

import json
import tomllib
from pathlib import Path

import pytest

from refold.events.checks import Task

CASES = Path(__file__).parent / "cases"
EDITS = tomllib.loads((CASES / "edits.toml").read_text(encoding="utf-8"))
PATHS = pytest.mark.parametrize("path", ["check", "confirm"])


def read(path):
    return path.read_bytes().decode()


def filled(text, proof, before, edits):
    text = text.replace("PROOF", proof).replace("LEMMAS", before)
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    return text


@PATHS
@pytest.mark.parametrize("folder", sorted(CASES.glob("lean-*")), ids=lambda folder: folder.name)
def test_a_case_gets_its_verdict(lean, folder, path):
    case = json.loads(read(folder / "case.json"))
    task = Task(folder.name, "", "lean", read(folder / "task.lean"), tuple(case["required"]))
    check = getattr(lean, path)(task, read(folder / "candidate.lean"))
    assert check.verdict == case["expect"], check


def edit_cases():
    for verdict in ("solved", "failed", "rejected"):
        for case in EDITS[verdict]:
            for path in ("check", "confirm"):
                yield pytest.param(verdict, case, path, id=f"{verdict}: {case['name']} ({path})")


@pytest.mark.parametrize(("verdict", "case", "path"), list(edit_cases()))
def test_an_edit_gets_its_verdict(lean, verdict, case, path):
    base = EDITS["tasks"][case.get("task", "tri")]
    shared = case.get("task_edits", [])
    text = filled(base["text"], case.get("task_proof", base["broken"]), "", shared)
    edits = shared + base.get("fillings", []) + case.get("edits", [])
    candidate = filled(base["text"], case.get("proof", base["proof"]), case.get("before", ""), edits)

    check = getattr(lean, path)(Task("task", "", "lean", text, tuple(base["required"])), candidate)

    assert check.verdict == verdict, check
    assert check.stage.name == case.get("stage", check.stage.name), check
    assert case.get("reason", "") in " ".join(check.reasons)
