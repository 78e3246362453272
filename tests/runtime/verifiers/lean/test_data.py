"""A required definition's proofs and placeholders may change, and its data may not."""

import tomllib
from pathlib import Path

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.checks import Task
from refold.runtime.verifiers.lean.definitions import Bodies, new_clauses
from refold.runtime.verifiers.lean.text.outline import read_commands

CASES = tomllib.loads((Path(__file__).parent / "cases" / "definitions.toml").read_text(encoding="utf-8"))
PIECES = "by ( ) ⟨ ⟩ , ; := => | · x 1 + let rec where if else termination_by decreasing_by deriving /--d-/"
bodies = st.lists(st.sampled_from([*PIECES.split(), "sorry", "\n", "\n  "]), max_size=14).map(" ".join)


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


@given(bodies, bodies, st.booleans())
def test_any_two_bodies_are_read_to_the_end_and_the_parts_asked_about_are_in_order(was, now, answer):
    old, new = (read_commands(text, 0, len(text))[0] for text in (f"def f := {was}", f"def f := {now}"))

    async def holds(parts):
        offsets = [offset for part in parts for offset in (part.start, part.end)]
        assert offsets == sorted(offsets)
        return answer and parts[-1].kind != "body"

    assert all(part.start < part.end for part in new_clauses(old, new))
    anyio.run(Bodies(old, new, ()).first_change, holds)
    assert anyio.run(Bodies(new, new, ()).first_change, holds) is None
