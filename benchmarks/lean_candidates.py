"""What the Lean benchmarks share: the toolchain, real files, and candidates of every quality for them."""

import json
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.lean.self_test import tested_worker
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax
from refold.runtime.verifiers.lean.toolchain import Toolchain, find_toolchain

SYNTAX = LeanSyntax()
OPENINGS = (
    "",
    "intros; ",
    "constructor <;> ",
    "apply Classical.byContradiction; intro contrary; ",
    "symm; ",
    "ext; ",
)
CLOSINGS = (
    "simp",
    "omega",
    "rfl",
    "simp_all",
    "decide",
    "exact unknown_lemma",
    "assumption",
    "rw [Nat.add_comm]",
)
GUESSES = [opening + closing for opening in OPENINGS for closing in CLOSINGS]


@cache
def toolchain() -> Toolchain:
    """With its worker built, which happens once on a machine and is no part of any figure."""
    found = anyio.run(find_toolchain)
    anyio.run(tested_worker, found)
    return found


def source(name: str) -> Path:
    return toolchain().sources / "Init" / "Data" / f"{name}.lean"


def tactic_theorems(text: str) -> list[Declaration]:
    theorems = (each for each in SYNTAX.declarations(text) if each.kind == "theorem")
    return [each for each in theorems if text.startswith(":= by\n  ", each.body)]


def with_tactics(text: str, theorem: Declaration, tactics: str) -> str:
    return f"{text[: theorem.body]}:= by\n  {tactics}{text[theorem.end :]}"


def own_tactics(text: str, theorem: Declaration) -> str:
    return text[theorem.body : theorem.end].removeprefix(":= by\n  ")


def right_proofs(text: str, theorem: Declaration) -> Iterator[str]:
    """The file's own proof, each time after another idle step."""
    for number in range(1000):
        yield f"have _idle : {number} = {number} := rfl\n  clear _idle\n  {own_tactics(text, theorem)}"


def cold_errors(lean: Toolchain, text: str) -> list[tuple[int, int, str]]:
    """The errors of a fresh `lean`, run as a user runs it."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "Candidate.lean")
        file.write_text(text, encoding="utf-8")
        done = subprocess.run(
            [lean.program("lean"), "--json", file], capture_output=True, text=True, check=False
        )
    messages = [json.loads(line) for line in done.stdout.split("\n") if line]
    errors = [
        (each["pos"]["line"], each["pos"]["column"], each["data"])
        for each in messages
        if each["severity"] == "error"
    ]
    if bool(errors) != bool(done.returncode):
        raise RuntimeError(f"lean ended with status {done.returncode}: {done.stderr}")
    return errors
