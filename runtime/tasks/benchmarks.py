"""Public benchmarks in the forms in which they are published. No reference proof is ever read."""

import re
from pathlib import Path

from refold.events.checks import Task
from refold.runtime.files.rows import Row

_ANSWER = re.compile(
    r"(?m)^(?:noncomputable )?(?P<head>abbrev \S+_solution\b[^\n]*:=) *sorry *(?P<eol>\r?\n)"
    r"\s*-- *(?P<answer>\S[^\r\n]*)(?:\r?\n|\Z)"
)
_IMPORT = re.compile(r"(?m)^import ")


def with_answers(text: str) -> str:
    """Move PutnamBench's official answers from their comments into their `abbrev`s.

    Left open, an answer could be defined as the question itself, and the theorem proved by `rfl`.
    """
    return _ANSWER.sub(r"noncomputable \g<head> \g<answer>\g<eol>", text)


def statement_task(row: Row, project: Path | None) -> Task:
    """A row of miniF2F, ProofNet and their kin, in the DeepSeek form or the Goedel form."""
    name = row.label("id", "name", "problem_id") or row.default_id
    text = row.text("lean4_code") or _assembled(row)
    return Task(
        id=name,
        family=row.label("family") or name,
        language="lean",
        text=with_answers(_with_placeholder(text)),
        project=str(project) if project else None,
    )


def dafnybench_task(row: Row) -> Task:
    if not row.has("hints_removed"):
        raise row.error("`hints_removed` is empty.")
    name = row.label("id", "test_file", "test_id").removesuffix(".dfy") or row.default_id
    return Task(id=name, family=name, language="dafny", text=row.text("hints_removed"))


def _assembled(row: Row) -> str:
    statement = row.text("formal_statement")
    if _IMPORT.search(statement):
        return statement
    parts = (row.text("header"), row.text("informal_prefix"), statement)
    return "".join(part if part.endswith("\n") else part + "\n" for part in parts if part)


def _with_placeholder(text: str) -> str:
    """Statements are published cut off after `:=` or `:= by`, for a model to continue."""
    text = text.rstrip()
    if text.endswith(":="):
        text += " by"
    if text.endswith("by") and text.removesuffix("by").rstrip().endswith(":="):
        text += "\n  sorry"
    return text + "\n"
