import tomllib
from pathlib import Path

import pytest

from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program


def contract_cases():
    for path in sorted((Path(__file__).parent / "cases" / "contract").glob("*.toml")):
        cases = tomllib.loads(path.read_text())
        for name, case in cases["case"].items():
            candidate = cases["task"]
            for old, new in zip(case["edits"][::2], case["edits"][1::2], strict=True):
                assert candidate.count(old) == 1, (name, old)
                candidate = candidate.replace(old, new)
            yield pytest.param(cases["task"], candidate, case.get("reason"), id=f"{path.stem}-{name}")


@pytest.mark.parametrize(("task", "candidate", "reason"), list(contract_cases()))
def test_proof_may_be_added_and_nothing_else_may_change(task, candidate, reason):
    found = review(Program(task), Program(candidate))
    if reason:
        assert reason in "\n".join(found.reasons)
    else:
        assert (found.reasons, found.unreadable) == ([], [])


def test_a_call_into_a_library_must_be_to_a_lemma():
    task = Program("method M() { }")
    library = Program("lemma Proves() returns (x: int) { } method Acts() returns (x: int) { }")

    def reasons(call):
        return review(
            task, Program(f"method M() {{ ghost var x := {call}(); }}"), libraries=[library]
        ).reasons

    assert not reasons("Proves")
    assert reasons("Acts")


def test_a_hint_cannot_add_to_inferred_preconditions():
    task = "function Never(): int requires false { 0 } function {:autoReq} F(): int { 1 }"
    assert review(Program(task), Program(task.replace("{ 1 }", "{ assert Never() == 0; 1 }"))).reasons
