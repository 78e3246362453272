"""What a row asks to have checked: its code, and the task that it is an attempt at, if it has one."""

import re
import textwrap
from pathlib import Path

from msgspec.structs import replace

from refold.events.checks import Task
from refold.runtime.files.rows import Row
from refold.runtime.service.submissions import Submission
from refold.runtime.tasks import reading
from refold.runtime.tasks.native import described_task, refuse_misspelt_keys, required_names
from refold.runtime.tasks.vericoding import vericoding_file
from refold.runtime.verifiers.languages import language

_CODE = ("code", "full_code", "full_proof", "proof")
_IDS = ("id", "custom_id", "name", "problem_id")
COLUMNS = tuple(dict.fromkeys(("id", *_CODE, "task", *reading.COLUMNS)))

_IMPORT = re.compile(r"(?m)^(?:public )?import ")
_OPEN_PROOF = re.compile(r":=\s*by\s*\Z")
_OWN_OPENING = re.compile(r"\s*(?::=|by\b)")


def read_submission(row: Row, project: Path | None) -> Submission:
    given = [key for key in _CODE if key in row.values]
    if not given and "vc_code" in row.values:  # its own `vc-helpers` and `vc-code` are the attempt
        return Submission(_task(row, project), vericoding_file(row))
    if not given:
        raise row.error("a row to check needs `code`, `full_code` or `proof`.")
    key = next(filter(row.has, given), given[0])  # an empty reply is a wrong proof, not a bad row
    task, code = _task(row, project), row.text(key)
    if key == "proof" and task.text and not _IMPORT.search(code):
        code = _completed(row, task, code)
    elif (header := row.text("header")) and not _IMPORT.search(code) and not code.startswith(header):
        code = f"{header.rstrip()}\n\n{code}"
    return Submission(task, code)


def _task(row: Row, project: Path | None) -> Task:
    refuse_misspelt_keys(row, ("task", "required"))
    if row.has("task"):
        task = described_task(row, row.text("task"), project, usual_language="lean")
    elif reading.states_task(row):
        task = reading.row_task(row, project)
    else:
        task = described_task(row, "", project, usual_language="lean")
    name = row.label(*_IDS) or task.id
    return replace(task, id=name, family=name, required=task.required or required_names(row))


def _completed(row: Row, task: Task, proof: str) -> str:
    """The task with a proof that continues its statement, or with a declaration or bare proof spliced in."""
    syntax = language(task.language).syntax
    statement = row.text("lean4_code") or row.text("formal_statement")
    if _OPEN_PROOF.search(statement) and not _OWN_OPENING.match(proof) and not syntax.declarations(proof):
        return f"{task.text.rstrip().removesuffix('sorry').rstrip()}\n{_as_block(proof)}\n"
    return (syntax.splice(task, task.text, proof) if proof.strip() else None) or proof


def _as_block(tactics: str) -> str:
    """Indented tactics. In a reply that was stripped, the first line is further left than the rest."""
    first, _, rest = tactics.rstrip().partition("\n")
    is_stripped = not first.startswith(" ") and not first.endswith((" by", " with", "=>"))
    block = f"{first}\n{textwrap.dedent(rest)}" if is_stripped else textwrap.dedent(tactics)
    return textwrap.indent(block.strip("\n"), "  ")
