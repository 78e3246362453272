"""A required definition's proofs and placeholders may change, and its data may not."""

import tomllib
from pathlib import Path

import pytest

from refold.events.checks import Task

CASES = tomllib.loads((Path(__file__).parent / "cases" / "definitions.toml").read_text(encoding="utf-8"))


def cases():
    for verdict, group in CASES.items():
        for case in group:
            for path in ("check", "confirm") if case.get("plain") else ("check",):
                yield pytest.param(verdict, case, path, id=f"{verdict}: {case['name']} ({path})")


@pytest.mark.parametrize(("verdict", "case", "path"), list(cases()))
def test_an_edited_definition_gets_its_verdict(lean, verdict, case, path):
    candidate = text = case["text"]
    for old, new in case["edits"]:
        assert old in candidate
        candidate = candidate.replace(old, new, 1)
    required = ("f", "t") if "theorem t" in text else ("f",)

    check = getattr(lean, path)(Task("task", "", "lean", text, required), candidate)

    assert check.verdict == verdict, check
    assert all("outside its proofs" in reason for reason in check.reasons)
